"""The works, and the names that they go by. weights/works/README.md describes the table."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SHIPPED = Path(__file__).resolve().parents[2] / "weights" / "works"
# For each subject of a photo, the subjects of works that suit it, best first.
SUITED = {
    "portrait": ("portrait", "figures", "still-life", "landscape", "animal", "abstract"),
    "figures": ("figures", "portrait", "landscape", "animal", "still-life", "abstract"),
    "animal": ("animal", "figures", "landscape", "still-life", "abstract", "portrait"),
    "still-life": ("still-life", "landscape", "abstract", "figures", "animal", "portrait"),
    "landscape": ("landscape", "still-life", "abstract", "figures", "animal", "portrait"),
}
_ALSO = {
    "van-gogh": "gogh, vincent",
    "leonardo": "da vinci, vinci",
    "durer": "duerer, albrecht duerer",
    "toulouse-lautrec": "lautrec",
    "quentin-de-la-tour": "la tour, de la tour",
    "rembrandt": "rembrandt harmenszoon van rijn",
    "vermeer": "jan vermeer",
    "turner": "william turner, joseph mallord william turner",
    "velazquez": "velasquez",
    "kandinsky": "kandinski, vasily kandinsky",
    "mucha": "alfons mucha",
    "great-wave": "great wave off kanagawa",
    "oil": "oil paint, oil on canvas",
    "watercolor": "aquarelle",
    "pencil": "pencil sketch, pencil drawing, sketch, graphite",
    "chalk": "sanguine, chalk drawing",
    "ink": "pen and ink, ink drawing",
    "ink-wash": "sumi-e",
    "woodblock": "ukiyo-e, woodcut, japanese print",
    "lithograph": "lithography",
    "art-nouveau": "jugendstil",
}


@dataclass(frozen=True)
class Work:
    """A row of the catalogue. One that is shipped has no title on `commons`."""

    name: str
    painter: str
    title: str
    year: str
    medium: str
    subject: str
    painter_name: str
    kinds: str
    margin: str
    commons: str

    @property
    def credit(self) -> str:
        return f"{self.painter}, {self.title} ({self.year})"


@dataclass(frozen=True)
class Choice:
    """What a `name` stands for. Its `kind` is work, painter or medium, which takes in schools too."""

    name: str
    kind: str
    works: tuple[Work, ...]

    def suited(self, subject: str) -> Work:
        """Of those that suit a photo equally well, the first in the catalogue."""
        return min(self.works, key=lambda work: SUITED[subject].index(work.subject))


@cache
def works() -> dict[str, Work]:
    with open(SHIPPED / "catalogue.tsv", encoding="utf-8", newline="") as lines:
        return {row["name"]: Work(**row) for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)}


@cache
def choices() -> dict[str, Choice]:
    """Painters, media and works, by their names."""
    found: dict[str, Choice] = {}
    for work in works().values():
        for kind, names in (("painter", work.painter_name), ("medium", work.kinds)):
            for name in names.split():
                found[name] = Choice(name, kind, (*(found[name].works if name in found else ()), work))
    return found | {name: Choice(name, "work", (work,)) for name, work in works().items()}


@cache
def spellings() -> dict[str, str]:
    """The name that each spelling means, by its `key`. A title counts if no other work has it."""
    titles = [re.sub(r" \(.*", "", work.title) for work in works().values()]
    pairs = [(title, name) for title, name in zip(titles, works(), strict=True) if titles.count(title) == 1]
    pairs += [(work.painter, work.painter_name) for work in works().values() if work.painter_name]
    pairs += [(other, name) for name, others in _ALSO.items() for other in others.split(", ")]
    return {key(text): name for text, name in (*pairs, *((name, name) for name in choices()))}


def key(text: str) -> str:
    """What the usual spellings of a name have in common."""
    words = re.sub(r"^the | (painting|print|style)s?$", "", " ".join(plain_words(text)))
    return re.sub(r"ist$", "ism", words.replace(" ", "").removesuffix("s"))


def plain_words(text: str) -> Sequence[str]:
    """Without case, accents and punctuation, and in American spelling."""
    letters = "".join(
        each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each)
    )
    return re.findall(r"[^\W_]+", letters.replace("colour", "color"))
