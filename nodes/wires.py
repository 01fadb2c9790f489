"""What travels on the wires, and its conversion to and from the host's tensors."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

from torch import Tensor

from ..wct_core.api.genre import genre_of
from ..wct_core.api.inputs import mask_of
from ..wct_core.api.pipelines import style_once
from ..wct_core.basics.errors import WCTError
from ..wct_core.engine.engine import Engine
from ..wct_core.images.picture import Picture, as_float
from ..wct_core.images.xmp import goes_round
from ..wct_core.model.model import Model
from ..wct_core.model.sources import load_model
from ..wct_core.steps.features import Features, Whitening
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.names import Named
from ..wct_core.styles.style import Style
from ..wct_core.transform.moments import Moments
from . import host

T = TypeVar("T")
StyleWire = Style | Named | Tensor  # a Named is a painter or a medium, whose work depends on the photo
EMPTY_MASK = (64, 64)  # all zeros at this size is how Load Image says that a picture has no mask


@dataclass(frozen=True)
class ModelWire:
    """WCT_MODEL: a model, and how to run it."""

    model: Model
    precision: str = "auto"
    max_memory: int | None = None

    def engine(self, pixels: Pixels | None = None) -> Engine:
        return host.current().engine(self.precision, self.max_memory, pixels.tensor[..., 0].numel() if pixels else 0)

    def style(self, style: StyleWire, engine: Engine, originals: bool = False, photo: Pixels | None = None) -> Style:
        """A batch of pictures is pooled. A painter or a medium gives the work that suits the `photo`."""
        chosen = (
            self.suited(style, [photo] if photo else [], originals) if isinstance(style, Named) else style_in(style)
        )
        return style_once(Named.of(chosen), self.model, engine.quiet(), originals=originals)

    def suited(self, style: StyleWire, photos: Sequence[Pixels], pieces: bool) -> Named:
        """A download has a progress bar of its own."""
        if not (named := Named.of(style_in(style))).choice:
            return named
        engine = self.engine()
        return named.settled(pieces, partial(genre_of, photos, engine), engine.progress.listener)


def style_in(style: StyleWire) -> StyleWire:
    return pixels_in(style, "style").tensor if isinstance(style, Tensor) else style


def model_in(wire: ModelWire | None) -> ModelWire:
    return wire or ModelWire(load_model())


@dataclass(frozen=True)
class FeatureWire:
    """WCT_FEATURES: features, with the picture that Decode needs to finish the job."""

    features: Features
    model: ModelWire
    pixels: Pixels

    def engine(self) -> Engine:
        return self.model.engine(self.pixels)

    def holding(self, features: Features) -> tuple[FeatureWire]:
        return (replace(self, features=features),)

    def target(self, style: StyleWire | FeatureWire) -> Moments:
        """The moments that `style` asks of these features."""
        own = self.features
        if not isinstance(style, FeatureWire):
            return self.model.style(style, self.engine(), photo=self.pixels).moments[own.level]
        other = style.features
        if other.model.fingerprint != own.model.fingerprint:
            raise WCTError(
                f"The content was encoded by the model {own.model.name!r} and the style by another, "
                f"{other.model.name!r}. "
                "Connect the same Load Model to both Encode nodes."
            )
        if other.level != own.level:
            raise WCTError(
                f"The content's features are at level {own.level} and the style's at level {other.level}. "
                f"Set the style's Encode to level {own.level}, or connect a style, which holds every level."
            )
        if isinstance(other.last, Whitening) and not isinstance(own.last, Whitening):
            raise WCTError("The two inputs are swapped. Connect Whiten to features, and the style's Encode to style.")
        if isinstance(other.last, Whitening):
            raise WCTError(
                "The style's features are whitened, which removes their style. Connect them straight from Encode."
            )
        if not other.canvas.colours.count.all():
            raise WCTError(
                "Nothing of the style is left: it is all transparent or masked out. Check its Encode's mask."
            )
        return other.moments


@dataclass(frozen=True)
class PhotoWire:
    """WCT_PHOTO: a file's `name` within its folder, and its `picture` with all but the pixels, which have no rows.
    `folder` has the names of all the photos there, loaded or not, since a result's name depends on them.
    """

    name: str
    picture: Picture
    folder: tuple[str, ...] = ()

    @staticmethod
    def of(name: str, picture: Picture, folder: tuple[str, ...] = ()) -> PhotoWire:
        return PhotoWire(name, replace(picture, pixels=picture.pixels[:, :0].clone()), folder)


def needed(value: T | None, name: str) -> T:
    """An input that only a painting can do without."""
    if value is None:
        raise WCTError(f"Connect the input {name}. Only a painting from a Sketch node brings its own.")
    return value


def pixels_in(image: Tensor | None, name: str = "image") -> Pixels:
    if image is None:
        raise WCTError("That `painting` output is empty, since it did not begin at a Sketch node. Connect `image`.")
    return Pixels.of(image.float() if image.is_floating_point() else image, name)


def mask_in(mask: Tensor | None, name: str = "mask") -> Tensor | None:
    if mask is not None and not mask.any():
        if mask.shape[-2:] == EMPTY_MASK:
            return None
        # It is no error, since a node that looks for something gives this when the picture has none.
        warnings.warn(f"The {name} is empty, so it selects nothing.", stacklevel=2)
    return cast(Tensor | None, mask_of(mask))


def photo_out(picture: Picture) -> Tensor:
    """The host hands the same tensor to the next node, so it can carry word that its edges meet."""
    image = image_out(picture.pixels)
    vars(image)["goes_round"] = goes_round(picture.metadata.xmp)
    return image


def is_panorama(image: Tensor) -> bool:
    return bool(vars(image).get("goes_round"))


def print_out(image: Tensor, dpi: int) -> Tensor:
    """It carries its resolution to Save Folder in the same way."""
    vars(image)["dpi"] = int(dpi)
    return image


def dpi_of(image: Tensor) -> int | None:
    return vars(image).get("dpi")


def image_out(pixels: Tensor) -> Tensor:
    return as_float(pixels).to(host.current().result_device())
