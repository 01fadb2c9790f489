"""The paper's four steps on plain tensors [B, C, H, W], with gradients. See docs/python.md."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..basics.checks import DEFAULT_MODEL, checked_size, integer
from ..basics.errors import WCTError
from ..engine.engine import exact
from ..engine.fields import Field, Size, Stored
from ..engine.kernels import kernels
from ..engine.layers import Grain, through
from ..images.picture import as_float, in_colour
from ..looks.settings import Settings
from ..model.architecture import stride
from ..model.model import Model
from ..model.sources import ModelLike, load_model
from ..steps.pixels import check_pairing
from ..transform.methods import method_name
from ..transform.moments import Moments
from ..transform.transfer import Affine, transfer, whitening_map
from .inputs import PictureLike, picture_of


def encode(picture: PictureLike, level: int, *, model: ModelLike = DEFAULT_MODEL) -> Tensor:
    """The features [B, k, h, w] at `level`, of RGB [B, 3, H, W] in 0..1, in its dtype and on its device.

    Level 0 is the picture. Each level after 1 halves the sides, rounding up. A path or a Pillow image is read first.
    """
    loaded = load_model(model)
    if not isinstance(picture, Tensor):
        picture = as_float(in_colour(picture_of(picture, "picture").pixels)[..., :3]).movedim(-1, 1)
    _check(picture, "picture", 3)
    level = integer(f"The level of the model {loaded.name!r}", level, 0, loaded.depth)
    return _routed(picture, 0, level, loaded, (picture.shape[2], picture.shape[3]))


def decode(
    features: Tensor,
    level: int,
    *,
    model: ModelLike = DEFAULT_MODEL,
    size: Sequence[int] | None = None,
    grain: float = 0,
    seed: int = Settings.seed,
) -> Tensor:
    """RGB [B, 3, H, W], not yet clamped to 0..1, from the features [B, k, h, w] at `level`.

    `size` is the (H, W) of the picture that was encoded; without it, the sides are multiples of the level's stride.
    `grain` lets `compact` add brushwork, as it does in `stylize` at 1.
    """
    loaded, settings = load_model(model), Settings(grain=grain, seed=seed)
    loaded.check_decoder(level)
    level = int(level)
    _check(features, f"features at level {level} of the model {loaded.name!r}", loaded.architecture.channels(level))
    step, (rows, columns) = stride(level), features.shape[2:]
    height, width = (rows * step, columns * step) if size is None else checked_size(*size)
    if (-(-height // step), -(-width // step)) != (rows, columns):
        raise WCTError(f"The size {(height, width)} does not go with these features. Give the picture's (H, W).")
    noise = Grain(torch.ones(1), settings.grain, settings.seed) if settings.grain else None
    return _routed(features, level, 0, loaded, (height, width), noise)


def whiten(features: Tensor, method: str = Settings.method) -> Tensor:
    """Features [B, k, h, w] with a mean of 0 and the identity as covariance, each entry of the batch by itself."""
    _check(features, "features")
    # Centred first, or the great gain of a flat picture's whitening would amplify rounding.
    centred = features - features.mean((2, 3), keepdim=True)
    return _mapped(centred, whitening_map(_moments(centred), method_name(method)))


def color(features: Tensor, style_features: Tensor, method: str = Settings.method) -> Tensor:
    """Whitened features [B, k, h, w] with the mean and covariance of `style_features` [B or 1, k, h', w'].

    `optimal` whitens by itself. Give it the features as they were encoded, since it moves them as little as it can.
    """
    _check(features, "features")
    _check(style_features, "style_features", features.shape[1])
    check_pairing(len(features), len(style_features), "styles")
    method, style = method_name(method), _moments(style_features)
    if method == "optimal":
        return _mapped(features, transfer(_moments(features), style, method))
    return _mapped(features, whitening_map(style, method).inverse())


def _check(tensor: Tensor, name: str, channels: int | None = None) -> None:
    is_float = isinstance(tensor, Tensor) and tensor.is_floating_point()
    if not (is_float and tensor.ndim == 4 and tensor.numel() and channels in (None, tensor.shape[1])):
        found = f"{tensor.dtype} {list(tensor.shape)}" if isinstance(tensor, Tensor) else f"a {type(tensor).__name__}"
        raise WCTError(f"The {name} must be a tensor of floats [B, {channels or 'C'}, H, W], not {found}.")
    if not tensor.isfinite().all():
        raise WCTError(f"There is NaN or infinity in the {name}. Remove such values first.")


def _routed(tensor: Tensor, level: int, to: int, model: Model, size: Size, grain: Grain | None = None) -> Tensor:
    values: Field = Stored(tensor, tensor.device, tensor.dtype)
    for start, end in model.route(level, to):
        values = through(values, kernels(model, start, end, tensor.device, tensor.dtype), size, stride(start), grain)
    with exact(tensor.device):
        return values.read_all()


def _moments(features: Tensor) -> Moments:
    with exact(features.device):
        return Moments.of(features.flatten(2).mT).cpu()


def _mapped(features: Tensor, affine: Affine) -> Tensor:
    samples = features.flatten(2).mT.to(torch.promote_types(features.dtype, torch.float32))
    with exact(features.device):
        return affine(samples).mT.reshape(features.shape).to(features.dtype)
