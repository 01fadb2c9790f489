"""The VGG networks (Simonyan and Zisserman, 2015) as encoders, and the decoders that mirror them."""

from collections.abc import Sequence

from .architecture import PICTURE_CHANNELS, Decoder, Layer

Encoder = tuple[tuple[Layer, ...], ...]
VGG19 = ((64,), (64, 128), (128, 256), (256, 256, 256, 512), (512, 512, 512, 512))


def encoder(widths: Sequence[Sequence[int]]) -> Encoder:
    """Level N is reluN_1. `widths` are those of the convolutions from each level to the next.

    A pool comes before the last of them. The first level has a pointwise layer instead, for the preprocessing.
    """
    first = Layer("pointwise", PICTURE_CHANNELS, relu=False)
    return tuple(
        (*(Layer("conv", n) for n in each[:-1]), Layer("max-pool") if index else first, Layer("conv", each[-1]))
        for index, each in enumerate(widths)
    )


def decoder(encoder: Encoder, level: int, transposed: bool, to: int = 0) -> Decoder:
    """The encoder's mirror. Each pool becomes a transposed convolution (Chiu) or an upsampling (Li et al.)."""
    layers: list[Layer] = []
    for n in range(level, max(to, 1), -1):
        first, *rest = (layer.channels for layer in (*encoder[n - 1][-3::-1], encoder[n - 2][-1]))
        second, *rest = rest or [first]
        layers.append(Layer("conv", first))
        if transposed:
            layers += [Layer("transposed-conv", first, relu=False), Layer("conv", second)]
        else:
            layers.append(Layer("upsample-conv", second))
        layers += [Layer("conv", width) for width in rest]
    return Decoder(to, (*layers, *[Layer("conv", PICTURE_CHANNELS, relu=False)] * (not to)))


def blocks(encoder: Encoder, transposed: bool) -> dict[int, Decoder]:
    """A decoder from each level to the one below. The mirror of level 1 is linear, so it gets a hidden layer."""
    last = Decoder(0, (Layer("pointwise", encoder[0][-1].channels), *decoder(encoder, 1, transposed).layers))
    return {1: last} | {level: decoder(encoder, level, transposed, level - 1) for level in range(2, len(encoder) + 1)}
