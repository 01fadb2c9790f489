"""The model card that goes to the Hub."""

from pathlib import Path

from ..basics.storage import read_bytes
from .folder import CARD
from .model import Model

_FRONT_MATTER = (
    "---\nlibrary_name: comfy-wct\npipeline_tag: image-to-image\ntags: [style-transfer, wct, comfyui]\n---\n\n"
)


def model_card(model: Model, folder: Path, repository: str) -> str:
    """The folder's own README.md, if it has one, followed by the model's facts and how to use it."""
    own = read_bytes(folder / CARD).decode("utf-8-sig", "replace") if (folder / CARD).exists() else f"# {model.name}\n"
    own = own.partition("\n## Use with comfy-wct")[0]
    widths = ", ".join(f"{level} ({model.architecture.channels(level)} channels)" for level in model.levels)
    origin = (
        f"\n- Encoder: read from `{model.borrowed.repository}` at `{model.borrowed.revision}`" if model.borrowed else ""
    )
    kind, way = ("An autoencoder", "stylize") if model.architecture.decoders else ("An encoder", "brush")
    return (
        f"{'' if own.startswith('---') else _FRONT_MATTER}{own}\n## Use with comfy-wct\n\n"
        f"{kind} for whitening-and-colouring style transfer.\n\n"
        f"```sh\nwct {way} photo.jpg --style painting.jpg --model {repository} -o result.jpg\n```\n\n"
        f"- Levels: {widths}\n"
        f"- Parameters: {sum(tensor.numel() for tensor in model.network.parameters()):,}\n"
        f"- Encoder fingerprint: `{model.fingerprint}`{origin}\n"
    )
