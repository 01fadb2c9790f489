"""The functions and every node on pretend GPUs, and the choice of device and precision."""

import pretend
import pytest
import torch
from helpers import EXACT, FLOAT16, decibels, example, gap, likeness, noise, save

import comfy_wct
from comfy_wct import NODE_CLASS_MAPPINGS, brush, paint, stylize
from comfy_wct.nodes import host
from comfy_wct.wct_core.basics import memory
from comfy_wct.wct_core.engine import devices
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.engine.fields import pool
from comfy_wct.wct_core.engine.local import softened
from comfy_wct.wct_core.painter import loop
from comfy_wct.wct_core.painter.schedules import QUICK

PHOTO, STYLE = example("coffee", (224, 176)), example("brushwork", (96, 96))
NO_NETWORK = "WCTLoadModel WCTLoadStyle WCTSaveStyle WCTWhiten WCTColor WCTColorLatent WCTViewFeatures WCTScore"
NO_NETWORK += " WCTEvenSides WCTLoadFolder WCTSaveFolder"
RAMP = torch.linspace(0, 1, 14).expand(1, 11, 14)


@pytest.fixture(params=["cuda", "mps", "xpu"])
def gpu(request, monkeypatch):
    pretend.install_cuda(monkeypatch)
    with pretend.Gpu(request.param) as mode:
        yield mode


def test_the_pretence_has_teeth(gpu):
    there = torch.ones(2, device=gpu.kind)
    for mistake in [lambda: there + torch.ones(2), there.numpy, *[there.double] * (gpu.kind != "cuda")]:
        with pytest.raises(AssertionError):
            mistake()


@pytest.mark.parametrize("dtype", [torch.uint16, torch.float64])
def test_stylize_gives_the_cpus_picture(gpu, dtype):
    photo = (PHOTO * 65535).to(dtype) if dtype == torch.uint16 else PHOTO.to(dtype)
    there, here = (stylize(photo, STYLE, mask=RAMP, **EXACT | {"device": each}) for each in (gpu.kind, "cpu"))
    assert (there.dtype, there.device.type) == (dtype, "cpu")
    assert decibels(*(each.float() / here.float().max() for each in (there, here))) > 55
    assert gpu.convolutions


def test_with_a_gpu_a_downloaded_vgg16_is_advised_once(gpu, monkeypatch, tmp_path, recwarn):
    def advised(way=brush, device=gpu.kind):
        recwarn.clear()
        way(PHOTO[:, :32, :32], STYLE, strength=0, device=device)
        return sum("vgg16 is downloaded, and paints better" in str(each.message) for each in recwarn)

    monkeypatch.setattr("comfy_wct.wct_core.model.hub.borrowed_path", lambda _: tmp_path / "encoder")
    assert not advised()
    (tmp_path / "encoder").touch()
    assert [advised(stylize), advised(device="cpu"), advised(), advised()] == [0, 0, 1, 0]


def test_every_function(gpu):
    small, on = PHOTO[:, ::4, ::4], {"device": gpu.kind, "precision": "float32"}
    rgba = torch.cat([small, small[..., :1]], -1)
    blend = comfy_wct.blend_styles([STYLE, small], **on)
    assert likeness(paint(PHOTO, blend, stroke_size=2, faithful=RAMP, **on), PHOTO) > 0.6
    assert likeness(brush(PHOTO, blend, stroke_size=2, faithful=RAMP, mask=RAMP.flip(2), **on), PHOTO) > 0.6
    part = brush(PHOTO, blend, onto=PHOTO.flip(3), mask=(RAMP > 0.7).float(), wrap="x", color_amount=0.5, **on)
    assert part[:, :, :100].equal(PHOTO.flip(3)[:, :, :100])
    sitter = example("astronaut", (160, 160))
    assert likeness(brush(sitter, STYLE, faithful="subject", effort="draft", max_memory="16M", **on), sitter) > 0.6
    assert paint(rgba.repeat(2, 1, 1, 1), STYLE, statistics="pooled", keep_colors=True, strength=0.5, **on).std() > 0.1
    assert stylize(small.to(gpu.kind), "udnie", photo=True, chain="cascade", **on).device.type == gpu.kind
    assert comfy_wct.texture(STYLE, 32, 32, seamless=True, **on).size == (32, 32)
    assert comfy_wct.score(small, STYLE, **on)["shares"]["optimal"]["1"] == pytest.approx(1)


def test_a_brush_holds_a_gpu_up_a_few_times_a_pass_and_never_in_the_descent(monkeypatch):
    def watched(picture, loss, *rest):
        def counted(picture):
            waits.append(+gpu.waits)
            return loss(picture)

        waits = []
        picture = descend(picture, counted, *rest)
        assert waits[0] == +gpu.waits
        return picture

    descend, passes = loop.descend, len(QUICK)
    monkeypatch.setattr(loop, "descend", watched)
    pretend.install_cuda(monkeypatch)
    with pretend.Gpu("cuda") as gpu:
        style, counts = comfy_wct.load_style(STYLE, device="cuda", precision="float32"), []
        for _ in ("the style is indexed", "it is at hand"):
            gpu.waits.clear()
            brush(PHOTO, style, device="cuda", precision="float32")
            counts.append(gpu.waits.copy())
    first, later = counts
    assert 0 < min(later.values()) <= max(later.values()) <= 6 * passes, later
    assert max((first - later).values()) <= 9 * passes, first


@pytest.mark.parametrize("options", [{}, {"stroke_size": 2, "color_amount": 0.5}], ids=["as painted", "enlarged"])
def test_a_batch_descends_together_and_each_picture_is_as_alone(gpu, monkeypatch, options):
    def watched(picture, *rest):
        sizes.append(len(picture))
        return descend(picture, *rest)

    photos = torch.cat([PHOTO, example("astronaut", (224, 176)), PHOTO.flip(1)])
    on, descend, sizes = options | {"device": gpu.kind, "precision": "float32"}, loop.descend, []
    alone = [brush(each, STYLE, **on) for each in photos.split(1)]
    monkeypatch.setattr(loop, "descend", watched)
    for together, own in zip(brush(photos, STYLE, **on).split(1), alone, strict=True):
        assert decibels(together, own) > 35
    assert sizes == [3] * 3


def test_blurring_and_pooling_give_the_cpus_values(gpu):
    values = noise(2, 3, 12, 20)
    for filtered in (lambda x: softened(x, 3), lambda x: pool(x, 4)):
        assert gap(filtered(values.to(gpu.kind)).cpu(), filtered(values)) < 1e-6


def test_every_node(gpu, tmp_path):
    class Host(host.Host):
        def engine(self, precision, max_memory, pixels):
            return Engine(torch.device(gpu.kind, 0), torch.float32, 1 << 28, offload=torch.device("cpu"))

        def folders(self):
            return [tmp_path]

        def place(self, name):
            return tmp_path

    def run(name, **inputs):
        return NODE_CLASS_MAPPINGS[name]().run(**inputs)

    image = PHOTO[:, ::4, ::4]
    with host.hosted_by(Host()), torch.inference_mode():
        [style] = run("WCTAnalyzeStyle", image=STYLE)
        [white] = run("WCTWhiten", features=run("WCTEncode", image=image, level=3)[0])
        [coloured] = run("WCTColor", features=white, style=style)
        wired = {"image": image, "content": image, "style": style, "style_1": style, "style_2": image, "mask": RAMP}
        save(image, tmp_path / "in/photo.png")
        images, photos = run("WCTLoadFolder", folder="in")["result"]
        wired |= {"keys": image.flip(3), "images": images, "photos": photos, "format": ["png"]}
        wired |= {"width": 24, "height": 16, "steps": 1}
        wired |= {name: {"samples": noise(1, 4, 8, 8).to(gpu.kind)} for name in ("latent", "reference")}
        for name, kind in NODE_CLASS_MAPPINGS.items():
            declared = {key for group in kind.INPUT_TYPES().values() for key in group if name != "WCTLoadStyle"}
            inputs = wired | {"features": white if name == "WCTColor" else coloured}
            inputs |= {"folder": "in" if name == "WCTLoadFolder" else ["out"]}
            inputs |= {"onto": image.flip(3)} if name == "WCTPaint" else {"wrap": "both"}
            inputs |= {"image": torch.cat([image, image.roll(12, 2)])} if name == "WCTPropagate" else {}
            before, result = (
                gpu.convolutions,
                run(name, **{key: each for key, each in inputs.items() if key in declared}),
            )
            assert gpu.convolutions > before or name in NO_NETWORK, name
            outputs = result["result"] if isinstance(result, dict) else result
            for output, type in zip(outputs, kind.RETURN_TYPES, strict=True):
                output = output[0] if isinstance(output, list) else output
                assert type != "IMAGE" or (output.is_cpu and output.std() > 0.02), name


@pytest.mark.parametrize(("card", "dtype"), [("GeForce GTX 1660 Ti", torch.float32), ("Tesla T4", torch.float16)])
def test_cards_with_bad_float16_get_float32(monkeypatch, card, dtype):
    pretend.install_cuda(monkeypatch, card)
    assert devices.choose_dtype("auto", torch.device("cuda")) == dtype


def test_a_run_on_the_cpu_beside_an_nvidia_card_says_so(monkeypatch):
    for backend in (torch.cuda, torch.backends.mps, torch.xpu):
        monkeypatch.setattr(backend, "is_available", bool)
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: True)
    with pytest.warns(UserWarning, match="CUDA build"):
        stylize(STYLE, "udnie", levels=0)


def test_a_card_that_torch_has_no_kernels_for_is_passed_over(monkeypatch):
    class Old(pretend.Gpu):
        def _runs_away(self, *given):
            if super()._runs_away(*given):
                raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    for backend in (torch.cuda, torch.backends.mps, torch.xpu):
        monkeypatch.setattr(backend, "is_available", lambda backend=backend: backend is torch.cuda)
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: True)
    with Old("cuda"), pytest.warns(UserWarning, match="suits the card"):
        assert devices.choose_device().type == "cpu"


@pytest.mark.parametrize("precision", ["bfloat16", FLOAT16])
def test_a_smooth_sky_and_16_bits_do_not_depend_on_the_precision(precision):
    sky = torch.linspace(0.3, 0.9, 96).view(1, 96, 1, 1).expand(1, 96, 128, 3)
    for picture in (sky, (STYLE * 65535).to(torch.uint16)):
        assert stylize(picture, "udnie", precision=precision).equal(stylize(picture, "udnie", precision="float32"))


@pytest.mark.parametrize("way", [brush, paint, stylize])
def test_convolutions_are_true_float32_and_the_hosts_flags_stay(monkeypatch, way):
    def rough():
        cudnn = torch.backends.cudnn
        return cudnn.conv.fp32_precision == "tf32" if hasattr(cudnn, "conv") else cudnn.allow_tf32

    class Watched(pretend.Gpu):
        def _runs_away(self, name, *rest):
            away = super()._runs_away(name, *rest)
            assert not (away and name.startswith("conv") and rough()), name
            return away

    pretend.install_cuda(monkeypatch)
    with Watched("cuda") as gpu:
        way(PHOTO[:, ::2, ::2], STYLE, device="cuda", precision="float32")
    assert gpu.convolutions
    assert rough()


@pytest.fixture
def tf32_flags():
    """Reads all of torch's flags, of which the older raise where the newer disagree. They are restored afterwards."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    newer = [cudnn.conv, cudnn.rnn, matmul, torch.backends.mkldnn.matmul] if hasattr(cudnn, "conv") else []
    before = [each.fp32_precision for each in newer]

    def read():
        older = []
        for flag in (lambda: cudnn.allow_tf32, lambda: matmul.allow_tf32, torch.get_float32_matmul_precision):
            try:
                older.append(flag())
            except RuntimeError:
                older.append("raises")
        return older, [each.fp32_precision for each in newer]

    yield read
    torch.set_float32_matmul_precision("highest")
    for each, value in zip(newer, before, strict=True):
        each.fp32_precision = value


@pytest.mark.parametrize("flag", [None, "allow_tf32", "high", "medium", "fp32_precision"])
def test_both_sets_of_tf32_flags_agree_whichever_the_host_uses(tf32_flags, flag):
    if flag in ("high", "medium"):
        torch.set_float32_matmul_precision(flag)
    elif flag and hasattr(torch.backends.cuda.matmul, flag):
        setattr(torch.backends.cuda.matmul, flag, flag == "allow_tf32" or "tf32")
    before = tf32_flags()
    with devices.true_float32(torch.device("cuda")):
        older, newer = tf32_flags()
    assert (older, "tf32" in newer, tf32_flags()) == ([False, False, "highest"], False, before)


@pytest.mark.parametrize(
    ("membership", "group", "names"),
    [
        ("0::/", ".", "memory.max memory.current inactive_file"),
        ("0::/jobs/ours", "jobs", "memory.max memory.current active_file"),
        ("5:cpu:/\n4:memory:/docker/1f", "memory", "memory.limit_in_bytes memory.usage_in_bytes total_inactive_file"),
    ],
)
def test_a_containers_limit_and_use_bound_the_budget(monkeypatch, tmp_path, membership, group, names):
    limit, use, cache = names.split()
    (tmp_path / group / "ours").mkdir(parents=True)
    texts = {limit: 900_000, use: 800_000, "memory.stat": f"anon 5\n{cache} 60000", "ours/memory.max": "max"}
    for name, text in texts.items():
        (tmp_path / group / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text(membership)
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert Engine.on("cpu").budget == 80_000
