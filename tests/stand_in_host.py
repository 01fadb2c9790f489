"""Stand-ins for ComfyUI's modules."""

import sys
from types import SimpleNamespace

import pytest
import torch

from comfy_wct import NODE_CLASS_MAPPINGS
from comfy_wct.nodes import host


class Interrupted(BaseException):
    pass


class Patcher:
    def __init__(self, model, load_device, offload_device):
        self.callbacks = {}

    def add_callback(self, event, callback):
        self.callbacks[event] = callback

    def detach(self, unpatch_all):
        self.callbacks["on_detach_after"](self, unpatch_all)


@pytest.fixture
def comfy(tmp_path, monkeypatch):
    state = SimpleNamespace(device=torch.device("cpu"), fp16=True, cancel=False, folders=[], freed=[], bar=[], sent=[])

    def check():
        if state.cancel:
            raise Interrupted

    def load(patchers, memory_required):
        for each in loaded & set(patchers):
            each.detach(False)
        loaded.update(patchers)
        state.freed.append(memory_required)

    def unload():
        while loaded:
            loaded.pop().detach(True)

    loaded = set()
    state.management = SimpleNamespace(
        FORCE_FP32=False,
        get_torch_device=lambda: state.device,
        intermediate_device=lambda: "cpu",
        should_use_fp16=lambda device: state.fp16,
        load_models_gpu=load,
        unload_all_models=unload,
        get_free_memory=lambda device: 1 << 30,
        throw_exception_if_processing_interrupted=check,
    )

    def update(value, total=None, preview=None):
        state.shown.append(preview[1]) if preview else state.bar.append(value)

    state.shown = []
    server = SimpleNamespace(client_id="tab", send_sync=lambda *message: state.sent.append(message))
    modules = {
        "folder_paths": SimpleNamespace(
            models_dir=tmp_path / "models",
            add_model_folder_path=lambda name, path: state.folders.append(path),
            get_folder_paths=lambda name: state.folders,
            get_input_directory=lambda: tmp_path / "input",
            get_output_directory=lambda: tmp_path / "output",
            get_temp_directory=lambda: tmp_path / "temp",
        ),
        "comfy.model_management": state.management,
        "comfy.model_patcher": SimpleNamespace(ModelPatcher=Patcher),
        "comfy.utils": SimpleNamespace(ProgressBar=lambda total: SimpleNamespace(update_absolute=update)),
        "comfy.cli_args": SimpleNamespace(args=SimpleNamespace(disable_metadata=False)),
        "server": SimpleNamespace(PromptServer=SimpleNamespace(instance=server)),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    yield state
    host._comfyui.cache_clear()


def run(name, /, **inputs):
    return NODE_CLASS_MAPPINGS[f"WCT{name}"]().run(**inputs)
