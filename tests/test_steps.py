"""`encode`, `whiten`, `color` and `decode`, and `stylize` against the same mathematics written out plainly."""

import pytest
import torch
from helpers import EXACT, EXAMPLES, decibels, example, gap, noise, random_vgg
from hypothesis import given
from hypothesis import strategies as st

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, color, decode, encode, load_model, stylize, whiten
from comfy_wct.wct_core.model.architecture import Architecture, Decoder, Layer
from comfy_wct.wct_core.model.model import Model
from comfy_wct.wct_core.model.network import Network

FIVE = "zca", "pca", "zca-std", "pca-std", "cholesky"
PHOTO, PAINTING = example("coffee", (150, 101)), example("brushwork", (160, 160))


def mixed(seed, batch=1, channels=5, size=(9, 8)):
    """Float64 features with correlated channels."""
    mix = noise(channels, channels, seed=seed) / 4 + torch.eye(channels)
    return (torch.einsum("ij,bjhw->bihw", mix, noise(batch, channels, *size, seed=seed + 1)) + seed % 3).double()


def moments(features):
    return features.mean((1, 2)), features.flatten(1).cov(correction=0)


@given(st.integers(0, 999), st.sampled_from([*FIVE, "optimal"]))
def test_whitening_gives_the_identity_and_colouring_the_styles_moments(seed, method):
    content, style = mixed(seed, batch=2), mixed(seed + 7, size=(7, 11))
    white = whiten(content, method)
    for each, coloured in zip(white, color(white, style, method), strict=True):
        torch.testing.assert_close(moments(each), (torch.zeros(5).double(), torch.eye(5).double()))
        torch.testing.assert_close(moments(coloured), moments(style[0]))


@given(st.integers(0, 999), st.sampled_from(FIVE))
def test_a_picture_is_its_own_fixed_point_and_optimal_moves_least(seed, method):
    content, style = mixed(seed), mixed(seed + 7)
    assert gap(color(whiten(content, method), content, method), content) < 1e-6
    moved, least = color(whiten(content, method), style, method), color(content, style, "optimal")
    assert (least - content).norm() < (moved - content).norm()


@pytest.mark.parametrize("method", [*FIVE, "optimal", "adain"])
def test_gradients_are_right_and_stay_finite_with_dead_channels(method):
    def transform(content, style):
        return color(whiten(content, method), style, method)

    small = [mixed(seed, channels=3, size=(3, 3)).requires_grad_() for seed in (1, 4)]
    assert torch.autograd.gradcheck(transform, small, fast_mode=True)
    dead = [(mixed(seed) * torch.tensor([1, 1, 0, 0, 0]).view(5, 1, 1)).float().requires_grad_() for seed in (1, 4)]
    assert all(each.isfinite().all() for each in torch.autograd.grad(transform(*dead).pow(3).sum(), dead))


@pytest.mark.parametrize("model", [load_model(), random_vgg((3,), transposed=True)], ids=["compact", "vgg"])
def test_encoding_and_decoding_equal_the_network_with_its_gradient(model):
    with torch.inference_mode():  # as in ComfyUI, which may be the first to use a model
        encode(PHOTO.movedim(-1, 1).double(), 3, model=model)
    picture = PHOTO[:, :24, :32].movedim(-1, 1).requires_grad_()
    ours = decode(encode(picture.double(), 3, model=model), 3, model=model)
    theirs = model.network.decode(model.network.encode(picture, 3)[3], 3)
    assert gap(ours.detach(), theirs.detach()) < 1e-4
    first, second = (torch.autograd.grad(each.square().sum(), picture)[0] for each in (ours, theirs))
    assert gap(first, second) < 1e-3 * second.abs().max()


@pytest.mark.parametrize("method", ["zca", "cholesky", "adain"])
def test_the_steps_give_the_picture_of_the_nodes(method):
    def node(name, **inputs):
        return NODE_CLASS_MAPPINGS[f"WCT{name}"]().run(**inputs)[0]

    model = node("LoadModel", precision="float32")
    content, style = (node("Encode", image=x, level=2, model=model) for x in (PHOTO, PAINTING))
    white = node("Whiten", features=content, method=method)
    wired = node("Decode", features=node("Color", features=white, style=style))
    content, style = (encode(x.movedim(-1, 1), 2) for x in (PHOTO, PAINTING))
    picture = decode(color(whiten(content, method), style, method), 2, size=(101, 150), grain=1)
    assert decibels(picture.clamp(0, 1).movedim(1, -1), wired) > 45


def plain_zca(content, style):
    def root(features, exponent):
        values, vectors = torch.linalg.eigh(moments(features[0].double())[1])
        return vectors * values**exponent @ vectors.T

    centred = (content - content.mean((2, 3), keepdim=True))[0].flatten(1).double()
    return (root(style, 0.5) @ root(content, -0.5) @ centred).view_as(content).float() + style.mean((2, 3), True)


@pytest.mark.parametrize("chain", ["single-pass", "cascade"])
def test_stylize_is_the_papers_algorithm(chain):
    """With a model without grain whose features have no flat direction, so that no numerical rule comes in."""
    model = narrow_autoencoder()
    network, photo = model.network, noise(1, 3, 64, 48).sigmoid()
    style = network.encode(PAINTING.movedim(-1, 1).lerp(noise(1, 3, 160, 160, seed=1).sigmoid(), 0.5), 3)
    x = network.encode(photo, 3)[3]
    for level in (3, 2, 1):
        x = x.lerp(plain_zca(x, style[level]), 0.7)
        if chain == "cascade" and level > 1:
            x = network.encode(network.decode(x, level).clamp(0, 1), level - 1)[-1]
        else:
            x = network.decoder[str(level)](x)
    assert ((x > 0) & (x < 1)).float().mean() > 0.1
    assert gap(stylize(photo, style[0], model=model, chain=chain, strength=0.7, **EXACT), x.clamp(0, 1)) < 1e-3


def narrow_autoencoder():
    def block(*ops):
        return tuple(Layer(op, 0 if op == "max-pool" else 3, relu=False) for op in ops)

    encoder = block("conv"), block("max-pool", "conv"), block("max-pool", "conv")
    decoders = {n + 1: Decoder(n, block("upsample-conv" if n else "conv")) for n in range(3)}
    network = Network(Architecture("reflect", encoder, decoders, max_gain=1e6)).requires_grad_(False)
    torch.manual_seed(0)
    network.initialise(network, pass_picture=True)
    for parameter in network.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    return Model("narrow", network)


def test_a_flat_picture_stays_flat_and_files_are_read():
    flat, style = encode(torch.full((1, 3, 40, 40), 0.3), 3), encode(EXAMPLES / "wct-cat.png", 3)
    assert decode(color(whiten(flat), style), 3).std((2, 3)).max() < 0.02


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: encode(PHOTO, 1), r"\[B, 3, H, W\], not torch.float32 \[1, 101, 150, 3\]"),
        (lambda: encode(torch.ones(1, 3, 8, 8), 5), "from 0 to 4"),
        (lambda: decode(torch.ones(1, 64, 8, 8), 2), r"at level 2 .* \[B, 32, H, W\]"),
        (lambda: decode(torch.ones(1, 32, 8, 8), 2, size=(20, 16)), "does not go with"),
        (lambda: whiten(torch.full((1, 3, 8, 8), torch.nan)), "NaN"),
        (lambda: whiten(mixed(0), "lda"), "zca"),
        (lambda: color(mixed(0), mixed(0, channels=4)), r"style_features .* \[B, 5, H, W\]"),
        (lambda: color(mixed(0, batch=3), mixed(0, batch=2)), "styles"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(WCTError, match=words):
        call()
