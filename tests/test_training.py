"""`wct train`: it learns, it resumes, and it writes a model that loads."""

import re

import pytest
import torch
from helpers import EXAMPLES, example, noise, random_vgg, save

from comfy_wct import load_model, stylize
from comfy_wct.wct_core.model import vgg
from comfy_wct.wct_core.model.architecture import Architecture, compact
from comfy_wct.wct_core.model.folder import save_model
from comfy_wct.wct_core.model.model import Model
from comfy_wct.wct_core.model.network import Network
from comfy_wct.wct_core.training import blockwise, loop
from comfy_wct.wct_core.training.losses import Target, halo
from comfy_wct.wct_core.training.revival import revive


def weights(folder):
    return torch.cat([tensor.flatten() for tensor in load_model(folder).network.parameters()])


def test_the_papers_recipe_converges_and_resumes_exactly(wct, tmp_path):
    save_model(random_vgg(), tmp_path / "encoder")

    def train(name, steps, seed=0):
        options = [
            "--encoder",
            tmp_path / "encoder",
            "--levels",
            1,
            "--resize",
            32,
            "--crop",
            16,
            "--batch",
            2,
            "--rate",
            1e-3,
        ]
        return wct(
            "train", EXAMPLES, "--recipe", "paper", *options, "--steps", steps, "--seed", seed, "-o", tmp_path / name
        )

    first, second = (float(re.findall(r"dB (\S+)", train("resumed", steps).err)[-1]) for steps in (4, 60))
    assert second > first + 2
    assert [train("whole", 60).status, train("other", 60, seed=1).status] == [0, 0]
    assert weights(tmp_path / "resumed").equal(weights(tmp_path / "whole"))
    assert not weights(tmp_path / "other").equal(weights(tmp_path / "whole"))
    assert (tmp_path / "whole/samples.png").exists()
    assert "no checkpoint" in train("encoder", 1).err
    (tmp_path / "whole" / loop.CHECKPOINT).write_bytes(b"junk")
    assert "Cannot resume" in train("whole", 70).err


def test_the_blockwise_recipe_learns_to_reconstruct_and_then_to_stylize(wct, tmp_path, monkeypatch):
    for name, value in {"PAIRS": 2, "PHOTO_SIDE": 48, "STYLE_SIDE": 32, "CROP_SIDE": 32}.items():
        monkeypatch.setattr(blockwise, name, value)
    monkeypatch.setattr("comfy_wct.wct_core.training.runs.SAMPLE_SIDE", 16)
    network = Network(Architecture("reflect", vgg.encoder([(8,), (8, 12)]), {}))
    torch.manual_seed(0)
    network.initialise(network)
    save_model(Model("narrow", network), tmp_path / "encoder")
    save(example("cat", (64, 48)), tmp_path / "data/photos/a.png")
    save(example("brushwork", (64, 64)), tmp_path / "data/paintings/b.png")

    def train(name, blocks, joint):
        options = "--encoder", tmp_path / "encoder", "--levels", 2, "--block-steps", blocks, "--joint-steps", joint
        log = wct("train", tmp_path / "data", "--recipe", "blockwise", *options, "-o", tmp_path / name).err
        return [float(value) for value in dict(re.findall(r"(unexplained|gap2) (\S+)", log)).values()]

    (little, _), (more, before) = train("brief", 4, 1), train("run", 80, 1)
    assert more < 0.7 * little
    assert train("run", 80, 160)[-1] < 0.8 * before
    assert [each.to for each in load_model(tmp_path / "run").architecture.decoders.values()] == [0, 1]


@pytest.mark.parametrize("deep", [False, True])
def test_the_compact_recipe(wct, shared, photo, tmp_path, deep):
    save(example("cat"), tmp_path / "data/photos/a.jpg")
    save(example("brushwork"), tmp_path / "data/paintings/b.jpg")
    teachers = [
        "--teacher",
        shared / "models/li-vgg19",
        *["--deep-teacher", shared / "models/collab-distill/encoder4.pth"] * deep,
    ]
    result = wct("train", tmp_path / "data", *teachers, "--distil-steps", 2, "--paint-steps", 1, "-o", tmp_path / "run")
    assert result.status == 0
    assert re.search(r"paint 1/1 .*gap4 \d", result.err)
    assert load_model(tmp_path / "run").architecture == load_model().architecture
    assert stylize(photo, 1 - photo, model=tmp_path / "run").std() > 0.1


def test_the_style_loss_has_the_gradient_of_its_value():
    target, x = Target.of(2 * noise(1, 8, 10, 10) + 1), noise(1, 8, 10, 10, seed=1).requires_grad_()
    step = 0.01 * (x.detach() + noise(1, 8, 10, 10, seed=2))
    slope = (torch.autograd.grad(target.distance(x), x)[0] * step).sum()
    assert float(slope) == pytest.approx(
        float(target.distance(x.detach() + step) - target.distance(x.detach() - step)) / 2, rel=0.02
    )
    assert float(target.distance(2 * noise(1, 8, 10, 10) + 1)) < 1e-3


def test_the_halo_loss_sees_a_glow_but_not_a_recolouring():
    edge = (torch.arange(96) >= 48).float().expand(1, 3, 96, 96)
    glow = edge * (1 + (-(torch.arange(96) - 48).abs() / 10).exp())
    assert halo(edge, 1 - edge) < 1e-9 < 0.01 < halo(edge, glow)


def test_revival_wakes_dead_units_and_leaves_the_output_alone():
    torch.manual_seed(0)
    network, x = Network(compact()).requires_grad_(False), noise(1, 3, 64, 64).sigmoid()
    network.initialise(network)
    unit = network.encoder["2"][1]
    unit.bias[10:20] = -100
    before = network.encode(x, 2)
    revive(network, lambda: network.decode(network.encode(x, 4)[4], 4))
    assert unit(network.encoder["2"][0](before[1]))[:, 10:20].flatten(2).std(2).min() > 0
    assert (network.encode(x, 2)[2] - before[2]).abs().mean() < 1e-3
