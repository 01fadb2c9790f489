"""What the nodes ask of ComfyUI, with stand-ins for its modules. test_host.py does it with the real thing."""

import sys
from types import SimpleNamespace

import pretend
import pytest
import torch

from comfy_wct import NODE_CLASS_MAPPINGS
from comfy_wct.nodes import host


class Interrupted(BaseException):
    pass


@pytest.fixture
def comfy(tmp_path, monkeypatch):
    state = SimpleNamespace(device=torch.device("cpu"), fp16=True, cancel=False, folders=[], freed=[], bar=[], sent=[])

    def check():
        if state.cancel:
            raise Interrupted

    state.management = SimpleNamespace(
        FORCE_FP32=False,
        get_torch_device=lambda: state.device,
        intermediate_device=lambda: "cpu",
        should_use_fp16=lambda device: state.fp16,
        free_memory=lambda size, device: state.freed.append(size),
        get_free_memory=lambda device: 1 << 30,
        throw_exception_if_processing_interrupted=check,
    )
    server = SimpleNamespace(client_id="tab", send_sync=lambda *message: state.sent.append(message))
    modules = {
        "folder_paths": SimpleNamespace(
            models_dir=tmp_path / "models",
            add_model_folder_path=lambda name, path: state.folders.append(path),
            get_folder_paths=lambda name: state.folders,
            get_input_directory=lambda: tmp_path / "input",
        ),
        "comfy.model_management": state.management,
        "comfy.utils": SimpleNamespace(ProgressBar=lambda total: SimpleNamespace(update_absolute=state.bar.append)),
        "server": SimpleNamespace(PromptServer=SimpleNamespace(instance=server)),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    yield state
    host._comfyui.cache_clear()


def run(name, /, **inputs):
    return NODE_CLASS_MAPPINGS[f"WCT{name}"]().run(**inputs)


def test_samples_are_copied_but_never_over_a_users_file(comfy, tmp_path):
    (tmp_path / "input").mkdir()
    (tmp_path / "input/wct-cat.png").write_text("mine")
    assert host.current().folders() == [tmp_path / "models/wct"]
    assert (tmp_path / "input/wct-coffee.png").exists()
    assert (tmp_path / "input/wct-cat.png").read_text("utf-8") == "mine"


def test_progress_and_cancel(comfy, photo):
    run("Stylize", image=photo, style=photo)
    assert comfy.bar == sorted(set(comfy.bar))
    assert (len(comfy.bar) > 5, comfy.bar[-1]) == (True, 100)
    comfy.cancel = True
    with pytest.raises(Interrupted):
        run("Stylize", image=photo, style=photo)


def test_the_host_decides_on_memory_and_precision(comfy, monkeypatch):
    def dtype(precision="auto"):
        return host.current().engine(precision, None, 1 << 21).dtype

    pretend.install_cuda(monkeypatch)
    comfy.device = torch.device("cuda", 0)
    assert host.current().engine("auto", None, 1 << 21).budget == 1 << 29
    assert (comfy.freed[0], dtype()) == (1 << 29, torch.float16)
    comfy.fp16 = False
    assert (dtype(), dtype("float16")) == (torch.float32, torch.float16)
    comfy.device, comfy.management.FORCE_FP32 = torch.device("cpu"), True
    assert dtype() == torch.float32


@pytest.mark.parametrize(("size", "effect"), [((64, 64), "is ignored"), ((101, 150), "selects nothing")])
def test_an_empty_mask_gets_a_note(comfy, photo, size, effect):
    run("Stylize", image=photo, style=photo, mask=torch.zeros(1, *size))
    [(event, message, client)] = comfy.sent
    assert (event, client, effect in message["text"]) == ("wct.note", "tab", True)


def test_a_saved_style_is_checked_before_the_run_and_written_again_if_deleted(comfy, tmp_path):
    kind, [style] = NODE_CLASS_MAPPINGS["WCTSaveStyle"], run("LoadStyle")
    assert all(kind.VALIDATE_INPUTS(name) is True for name in ("Klimt's kiss", "北斎 & co. #2", None))
    assert all("cannot be" in kind.VALIDATE_INPUTS(name) for name in ("a/b", "what?", "", "NUL", ".x", "x" * 101))
    assert kind.IS_CHANGED() != kind.IS_CHANGED()
    run("SaveStyle", style=style, name="Klimt's kiss")
    assert (tmp_path / "models/wct/styles/Klimt's kiss.safetensors").exists()
