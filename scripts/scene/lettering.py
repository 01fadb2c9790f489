"""Draws signatures, captions, columns of characters, seals and cartouches on a picture, which gives exact labels.

Needs Debian's fonts-{dancingscript,kristi,breip,kaushanscript,dkg-handwriting,sjfonts,joscelyn,ebgaramond,liberation,
arphic-ukai,kouzan-mouhitsu,aoyagi-soseki}.
"""

import string
from functools import cache
from pathlib import Path
from random import choice, choices, randint, random, uniform

import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = {
    "latin": "Dancing Kristi Breip Kaushan dkg Delphine SteveHand Joscelyn "
    "EBGaramond12-R EBGaramond12-I LiberationSerif-[RI]",
    "eastern": "ukai kouzan-mouhitsu KouzanBrush aoyagi-soseki",
}
CHARACTERS = (
    "山水春秋風月花鳥江戸名所百景東海道之内冨嶽三十六北斎広重画筆"
    "歌麿當時美人國橋雪夜雨松竹梅雲書印為前諸奇覧のしるかなをにて"
)
Colour = tuple[int, ...]


@cache
def fonts(script: str) -> list[ImageFont.FreeTypeFont]:
    paths = (min(Path("/usr/share/fonts").rglob(f"{name}*.[ot]t[fc]")) for name in FONTS[script].split())
    return [ImageFont.truetype(path, 32) for path in paths]


def word() -> str:
    if random() < 0.2:
        return str(randint(1500, 1930))
    letters = "".join(choice("bcdfghlmnprstv") + choice("aeiou") for _ in range(randint(1, 4)))
    return choice((letters, letters.title(), letters.title(), letters.upper(), choice(string.ascii_uppercase) + "."))


def line() -> Image.Image:
    text = "\n".join(" ".join(word() for _ in range(randint(1, 3))) for _ in range(choice((1, 1, 1, 2, 3))))
    ink = Image.new("L", (700, 170))
    ImageDraw.Draw(ink).text((20, 10), text, 255, choice(fonts("latin")), stroke_width=choice((0, 0, 1)))
    return ink.crop(ink.getbbox())


def columns(across: int, down: int, pitch: int = 36, weight: int = 0) -> Image.Image:
    ink, font = Image.new("L", (pitch * across + 8, 32 * down + 8)), choice(fonts("eastern"))
    for x in range(across):
        for y, character in enumerate(choices(CHARACTERS, k=down if x == 0 or weight else randint(down // 2, down))):
            ImageDraw.Draw(ink).text((4 + pitch * x, 4 + 32 * y), character, 255, font, stroke_width=weight)
    return ink


def near(colour: Colour, spread: int = 25) -> Colour:
    return tuple(min(max(each + randint(-spread, spread), 0), 255) for each in colour)


def framed(ink: Image.Image, margin: int) -> Image.Image:
    whole = Image.new("L", (ink.width + 2 * margin, ink.height + 2 * margin))
    whole.paste(ink, (margin, margin))
    box = 0, 0, whole.width - 1, whole.height - 1
    ImageDraw.Draw(whole).rounded_rectangle(box, choice((0, 0, 6, 30)), outline=255, width=randint(2, 4))
    return whole


def lettered(picture: Image.Image, count: int) -> tuple[Image.Image, Image.Image]:
    """The picture with so many marks on it, and the mask of their boxes."""
    picture, mask = picture.copy(), Image.new("L", picture.size)
    for kind in choices(("line", "columns", "seal", "cartouche"), (4, 3, 2, 2), k=count):
        colour, ground, zoom = None, None, 0.2 * 2.6 ** random()
        if kind == "line":
            ink, zoom = line(), 1.3 * zoom
        elif kind == "columns":
            ink = columns(choice((1, 1, 2, 3, 6)), randint(3, 9), randint(34, 50))
        elif kind == "seal":
            ink, colour = framed(columns(randint(1, 3), randint(1, 3), 30, 1), 2), near((170, 60, 50))
            ink = ink.point(lambda x: 255 - x) if random() < 0.4 else ink
        else:
            ink, colour = framed(columns(choice((1, 1, 2, 3)), randint(3, 8)), randint(3, 12)), near((40, 40, 50), 15)
            ground = near(choice(((225, 210, 170), (225, 215, 190), (190, 65, 55), (220, 190, 100), (215, 150, 140))))
        zoom = min(zoom, 0.6 * picture.width / ink.width, 0.6 * picture.height / ink.height)
        size, angle = (round(ink.width * zoom) + 1, round(ink.height * zoom) + 1), uniform(-9, 9) * (kind == "line")
        ink, box = (
            each.rotate(angle, Image.Resampling.BICUBIC, expand=True)
            for each in (ink.resize(size, Image.Resampling.LANCZOS), Image.new("L", size, 255))
        )
        x, y = randint(0, max(picture.width - ink.width, 0)), randint(0, max(picture.height - ink.height, 0))
        under = np.array(picture.crop((x, y, x + ink.width, y + ink.height)))
        if colour is None:
            dark = under.mean() < 90
            colour = near(choice(((210, 200, 170), (190, 90, 60)) if dark else ((25, 25, 25),) * 3 + ((110, 40, 30),)))
        if ground:
            picture.paste(ground, (x, y), box)
        elif np.abs(under.mean((0, 1)) - colour).max() < 25 + 1.5 * under.std((0, 1)).mean():
            continue  # it would be lost in the picture
        worn = (
            np.array(ink)
            * uniform(0.6, 1.2)
            * np.random.default_rng(randint(0, 10**9)).uniform(0.7, 1, size=ink.size[::-1])
        )
        picture.paste(colour, (x, y), Image.fromarray(worn.clip(0, 255).astype(np.uint8)))
        for dx, dy in ((-2, -2), (2, -2), (-2, 2), (2, 2)):
            mask.paste(255, (x + dx, y + dy), box)
    return picture, mask
