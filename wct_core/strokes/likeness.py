"""What makes a painted face someone's own: its features, and the colour of its skin."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Stored, Window, pooled, product
from ..engine.local import Local, blurred, softened, stretched
from ..images.picture import luma
from ..scene.scene import Scene
from ..scene.subject import areas_of, between
from ..steps.canvas import Canvas
from ..transform.moments import Moments
from ..transform.spectral import trace
from . import brush_tuning as tuning
from .atlas import GREY, Atlas
from .guide import Guide
from .sketch import Sketch
from .traits import STRIDE


@dataclass(frozen=True, eq=False)
class Likeness:
    """Maps in 0..1 of half the `photo`'s size, each as strong as its dial. `features` are eyes, nose and mouth.
    They and `small` fall as a face grows, since a large one bears the strokes that would wipe out a small one.
    """

    photo: Field
    faces: Field
    small: Field
    features: Field
    skin: Field

    @staticmethod
    def of(canvas: Canvas, faces: float, skin: float, engine: Engine) -> Likeness | None:
        """None if there is no one to keep."""
        if not faces and not skin:
            return None
        scene, photo = Scene.of(canvas.working, engine), pooled(canvas.working, 2)
        face, bare = (scene.found(name) for name in ("faces", "skin"))
        both = torch.cat([face, bare], 1).cpu()
        if (faces * both[:, 0] + skin * both[:, 1]).max() < tuning.FAINTEST:
            return None
        width = (areas_of(both[:, :1]) * math.prod(canvas.working.size)).sqrt()
        small = (tuning.SMALL_FACE / width.clamp(min=tuning.SMALL_FACE)).pow(tuning.SMALLNESS).to(engine.device)
        face = between(face, tuning.FACE_EDGE) * faces
        features = between(scene.chance("features"), tuning.FEATURE_EDGE) * face * small
        maps = torch.cat([face, face * small**2, features, _around(bare, scene)], 1)
        maps = F.interpolate(maps, photo.size, mode="bilinear")
        wide, narrow, marks, around = (Stored(each, engine.device) for each in maps.split(1, 1))
        share = 1 - (1 - skin) ** 2  # a little blue already greys skin
        own = Pointwise(lambda _, mask, near: share * mask.maximum(near), scene.mask(bare, photo, 2), around)
        return Likeness(canvas.working, wide, narrow, marks, engine.keep(own))

    def guided(self, guide: Guide, atlas: Atlas, engine: Engine) -> Guide:
        """Faces keep to the photo, their features get all care, and skin gets calm pieces: a busy motif is a rash."""

        on_skin = tuning.SKIN_CALM * _coloured(atlas.colours, tuning.COLOURLESS)  # line art needs hatching for shade
        maps = self.faces, self.small, self.features, self.skin
        faces, small, features, skin = (pooled(each, STRIDE // 2) for each in maps)

        def care(_: Window, usual: Tensor, small: Tensor, features: Tensor) -> Tensor:
            return usual.maximum(tuning.FACE_CARE * small).maximum(tuning.FEATURE_CARE * features)

        def calm(_: Window, usual: Tensor, small: Tensor, skin: Tensor) -> Tensor:
            return usual.minimum(-tuning.FACE_CALM * small).minimum(-on_skin * skin)

        hold = Pointwise(lambda _, usual, a, b: usual.maximum(tuning.FACE_HOLD * (a + b)), guide.hold, faces, small)
        cared, calmed = Pointwise(care, guide.care, small, features), Pointwise(calm, guide.calm, small, skin)
        return Guide(*map(engine.keep, (hold, cared, calmed)))

    def sketched(self, sketch: Sketch, atlas: Atlas, engine: Engine) -> Sketch:
        """With each person's own skin, in the style's light. It then counts for little in the painting's moments, or
        all else would have to make up for it.
        """
        coloured = _coloured(atlas.colours, tuning.COLOURLESS)
        grey = 1 - _coloured(sketch.canvas.colours, tuning.GREY_PHOTO)
        mean = atlas.colours.mean[0]
        paper = (mean - mean.mean()) / (mean.mean() + 0.05)
        tint = paper * tuning.HARMONY / paper.norm().clamp(min=0.2) + max(grey, tuning.WARMTH) * torch.tensor(
            tuning.FLESH
        )
        tints = paper.lerp(tint, coloured).tolist()

        def lights(_: Window, rgb: Tensor, photo: Tensor) -> Tensor:
            had, has = luma(photo), luma(rgb).clamp_(min=0)
            # Light skin may brighten with a pale style, beside which it would look muddy. Dark skin may not.
            share = tuning.STYLE_LIGHT + tuning.LIFT * between(had, tuning.LIGHT_SKIN) * (has > had)
            return torch.cat([had.lerp(has, share), has], 1)

        def own(_: Window, rgb: Tensor, photo: Tensor, broad: Tensor, skin: Tensor) -> Tensor:
            had, (wanted, usual) = luma(photo), broad.split(1, 1)
            light = (luma(rgb) + wanted - usual).lerp(had, tuning.SHADING).clamp_(0, 1)  # more would be a photo
            hue = (photo - had) * (coloured * (light + 0.1) / (had + 0.1))
            return rgb.lerp(torch.cat([light * (1 + each) for each in tints], 1) + hue, skin)

        size, halves = self.photo.size, (pooled(each, 2) for each in (sketch.picture, self.photo))
        broad = stretched(self._broad(Pointwise(lights, *halves, channels=2), engine), 2 * tuning.COMPLEXION, size)
        skin = stretched(self.skin, 2, size)
        skinned = Pointwise(own, sketch.picture, self.photo, broad, skin)
        working = engine.store(Pointwise(lambda _, a, b: a + b, skinned, stretched(self._dim(engine), 2, size)))
        weights = product(Pointwise(lambda _, tile: 1 - tuning.UNCOUNTED * tile, skin), sketch.canvas.weights)
        return replace(sketch, canvas=replace(sketch.canvas, working=working, weights=engine.store(weights)))

    def wiped(self, picture: Field, sketch: Field, reduction: int, engine: Engine) -> Field:
        """A coat's `picture` without the strokes that are too broad for a face."""
        if reduction not in tuning.WIPED:
            return picture
        maps = (pooled(each, reduction // 2) for each in (self.faces, self.small, self.features))

        def wipe(_: Window, own: Tensor, wanted: Tensor, *maps: Tensor) -> Tensor:
            share = reduce(torch.maximum, map(torch.mul, maps, tuning.WIPED[reduction]))
            return own.lerp(wanted, share.clamp_(max=1))

        return engine.keep(Pointwise(wipe, picture, pooled(sketch, reduction), *maps))

    def restored(self, painting: Field, sketch: Field, engine: Engine) -> Field:
        """The sketch's broad colour goes back under the skin's strokes, and its forms under those of the features.
        The finest detail stays the painting's.
        """

        def lost(_: Window, change: Tensor, broad: Tensor, face: Tensor, features: Tensor, skin: Tensor) -> Tensor:
            rest = (change - broad * skin).contiguous()
            forms = (tuning.FACE_FORMS * face).maximum(tuning.FEATURE_FORMS * features).clamp_(max=1)
            hues, (in_strokes, in_patches) = rest - luma(rest), tuning.SKIN_HUES
            hues = in_strokes * hues + (in_patches - in_strokes) * reduce(softened, tuning.FORMS, hues * skin)
            return skin * broad + forms * rest + (1 - forms) * skin * hues

        change = engine.keep(Pointwise(lambda _, a, b: a - b, pooled(sketch, 2), pooled(painting, 2)))
        broad = stretched(self._broad(change, engine), tuning.COMPLEXION, change.size)
        maps = self.small, self.features, self.skin
        change = engine.keep(Local(lost, change, broad, *maps, channels=3, reach=sum(tuning.FORMS), footprint=20))
        return Pointwise(lambda _, a, b: a + b, painting, stretched(change, 2, painting.size))

    def _dim(self, engine: Engine) -> Field:
        """The contrast that a dark face lacks beside a light one, in which strokes would drown its features."""

        def lacking(_: Window, rgb: Tensor, face: Tensor) -> Tensor:
            logs = (luma(rgb).clamp_(min=0) + tuning.DARK).log_()
            broad = reduce(softened, tuning.FEATURE_SIZES, logs)
            return (softened(logs) - broad).clamp_(-1, 1) * (tuning.DIM - broad.exp()).clamp_(min=0) * face

        sources = pooled(self.photo, 2), self.faces
        return engine.keep(Local(lacking, *sources, channels=1, reach=sum(tuning.FEATURE_SIZES), footprint=8))

    def _broad(self, half: Field, engine: Engine) -> Field:
        """Reduced by COMPLEXION and blurred, from the skin alone: what lies beside it would make its edge glow."""

        def weighted(_: Window, tile: Tensor, skin: Tensor) -> Tensor:
            return torch.cat([tile * (weight := skin.square() + 1e-4), weight], 1)

        sums = pooled(Pointwise(weighted, half, self.skin, channels=half.channels + 1), tuning.COMPLEXION)
        sums = blurred(engine.keep(sums), 3)
        return engine.keep(Pointwise(lambda _, tile: tile[:, :-1] / tile[:, -1:], sums, channels=half.channels))


def _around(skin: Tensor, scene: Scene) -> Tensor:
    """Near skin, a person fades into the palette, so that a patch which the model missed shows no edge. That stops at
    any colour which is not between grey and that skin's.
    """
    logs = (F.avg_pool2d(scene.seen, scene.seen.shape[-1] // skin.shape[-1]) + tuning.CARE_DARK).log()
    hues, sure = logs - logs.mean(1, keepdim=True), between(skin, tuning.FACE_EDGE)
    usual, near = reduce(softened, tuning.FADE, torch.cat([hues * sure, sure], 1)).split(3, 1)
    usual = usual / (near + 1e-4)
    along = ((hues * usual).sum(1, keepdim=True) / (usual.square().sum(1, keepdim=True) + 1e-4)).clamp(0, 1.3)
    unlike = between((hues - along * usual).square().sum(1, keepdim=True).sqrt(), tuning.UNLIKE)
    return torch.mul((2.5 * near).clamp(max=1), 1 - unlike) * between(scene.chance("people"), (0.5, 1))


def _coloured(colours: Moments, ends: tuple[float, float]) -> float:
    """From 0 to 1, by the distance from grey. A tint of the whole, such as old paper has, counts for half."""
    chroma = torch.eye(3, dtype=GREY.dtype) - GREY
    square = trace(colours.covariance @ chroma) + (colours.mean @ chroma[0] / 2).square().sum()
    return float(between(square.clamp(min=0).sqrt(), ends))
