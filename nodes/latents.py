"""Whitening and colouring of a diffusion model's latents."""

from typing import Any

from torch import Tensor

from ..wct_core.basics.errors import WCTError
from ..wct_core.looks.settings import Settings
from ..wct_core.transform.channels import recoloured
from ..wct_core.transform.methods import METHODS
from . import base
from .base import Inputs, Node

Latent = dict[str, Any]
DEFAULT_METHOD = "adain"


class WCTColorLatent(Node):
    TITLE, SEARCH_ALIASES = "Color Latent", ("latent color match", "adain")
    DESCRIPTION = "Gives a latent the palette and contrast of another, by the statistics of its channels."
    OUTPUTS = (
        ("LATENT", "latent", "For a sampler or VAE Decode. Its noise mask and other entries are kept."),
        ("FLOAT", "score", "The paper's score for this method at full strength. 0 for adain, which has none."),
        ("FLOAT", "share", "The score over the highest that any whitening can reach. 0 for adain."),
    )

    @classmethod
    def required(cls) -> Inputs:
        return {
            "latent": base.socket("LATENT", "Of pictures or of a video, whose frames are measured together."),
            "reference": base.socket("LATENT", "From the same VAE, of any size. A batch is paired, or else pooled."),
            **base.widgets("strength", fold=False),
            "method": base.combo(
                METHODS,
                "adain matches each channel's mean and spread, and keeps faces clean. The others also mix the "
                "channels: more of the palette, but a VAE decodes that with distortions.",
                DEFAULT_METHOD,
            ),
        }

    def run(self, latent: Latent, reference: Latent, method: str = DEFAULT_METHOD, **values: Any) -> dict[str, Any]:
        settings = Settings(method=method, **values)
        own, other = _samples(latent, "latent"), _samples(reference, "reference")
        if own.shape[1] != other.shape[1]:
            raise WCTError(
                f"The latent has {own.shape[1]} channels and the reference {other.shape[1]}. Encode both with one VAE."
            )
        samples, found = recoloured(own, other, settings.method, settings.strength)
        text = f"score {found.score:.4g}\n{found.share:.0%} of the optimum" if found.score else "adain has no score"
        return {
            "ui": {"text": [text]},
            "result": (latent | {"samples": samples}, found.score or 0.0, found.share or 0.0),
        }


def _samples(latent: Latent, name: str) -> Tensor:
    samples = latent.get("samples")
    if not isinstance(samples, Tensor) or samples.ndim < 3 or not samples.numel():
        raise WCTError(
            f"The {name} must hold one tensor [batch, channels, ...]. If it holds sound too, split it first."
        )
    if not samples.isfinite().all():
        raise WCTError(f"The {name} holds NaN or infinity. Run the VAE or the sampler in a higher precision.")
    return samples
