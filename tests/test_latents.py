"""Color Latent, through Stable Diffusion's real VAE."""

from pathlib import Path

import huggingface_hub
import pytest
import torch
import torch.nn.functional as F
from helpers import EXAMPLES, example, tensor
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS

VAE, WEIGHTS, SIDE = "stabilityai/sd-vae-ft-mse", "diffusion_pytorch_model.safetensors", 128


@pytest.fixture
def vae():
    try:
        folder = Path(huggingface_hub.hf_hub_download(VAE, WEIGHTS)).parent
        huggingface_hub.hf_hub_download(VAE, "config.json", revision=folder.name)
    except OSError as error:
        pytest.skip(f"needs the real Hub: {error}")
    from diffusers import AutoencoderKL

    with torch.no_grad():
        yield AutoencoderKL.from_pretrained(folder)


def detail(picture):
    light = picture.mean(1, keepdim=True)
    return (light - F.avg_pool2d(light, 9, 1, 4, count_include_pad=False)).flatten()


def test_the_default_takes_the_palette_and_keeps_a_face_clean(vae):
    face = Image.open(EXAMPLES / "wct-astronaut.png").convert("RGB").resize((SIDE, SIDE), box=(130, 20, 320, 210))
    face, painting = (2 * each.movedim(-1, 1) - 1 for each in (tensor(face), example("brushwork", (SIDE, SIDE))))
    latent, reference = ({"samples": vae.encode(each).latent_dist.mode()} for each in (face, painting))
    node = NODE_CLASS_MAPPINGS["WCTColorLatent"]
    defaults = {name: spec[1]["default"] for name, spec in node.required().items() if "default" in spec[1]}
    result = vae.decode(node().run(latent, reference, **defaults)["result"][0]["samples"]).sample.clamp(-1, 1)
    before, after = ((each - painting).mean((2, 3)).norm() for each in (face, result))
    assert after < before / 3
    assert torch.corrcoef(torch.stack([detail(result), detail(face)]))[0, 1] > 0.6
