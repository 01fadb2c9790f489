"""What style files and look files both are: safetensors, with a versioned JSON header and a checksum."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import safetensors.torch
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import unreadable
from ..basics.versions import Document, Versions

Tensors = dict[str, Tensor]
_KEY = "comfy_wct"  # one key, since safetensors writes several in no fixed order


def archived(header: Document, tensors: Tensors) -> bytes:
    return safetensors.torch.save(tensors, {_KEY: json.dumps(header | {"sha256": _checksum(header, tensors)})})


@contextlib.contextmanager
def opened_archive(path: Path, kind: str, versions: Versions, remedy: str) -> Iterator[tuple[Document, Tensors]]:
    """The header and the tensors of a file of the format comfy-wct-`kind`. What its reader trips over is damage."""
    try:
        path.open("rb").close()  # safetensors does not say why a file cannot be opened
    except OSError as error:
        raise unreadable(path, error) from None
    try:
        with safetensors.safe_open(path, "pt") as file:
            stored = json.loads((file.metadata() or {}).get(_KEY, "{}"))
            if (found := str(stored.get("format"))) != f"comfy-wct-{kind}":
                other = {"comfy-wct-style": ", but a style", "comfy-wct-look": ", but a look"}.get(found, "")
                raise WCTError(f"{path} is not a WCT {kind}{other}. Make one with {remedy}.")
            header = versions.upgraded(dict(stored), path)
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118, it is no dict
        if stored.pop("sha256") != _checksum(stored, tensors):
            raise ValueError("its SHA-256 does not match")
        yield header, tensors
    except (WCTError, MemoryError):
        raise
    except Exception as error:  # safetensors, JSON and PNG decoders raise nearly anything on damaged data
        raise WCTError(f"The {kind} file {path} is damaged ({error}). Make it again with {remedy}.") from None


def tensor_names(path: Path) -> list[str]:
    """From the header alone. A file that cannot be read has none."""
    with contextlib.suppress(OSError, safetensors.SafetensorError), safetensors.safe_open(path, "pt") as file:
        return list(file.keys())
    return []


def _checksum(header: Document, tensors: Tensors) -> str:
    total = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for _, tensor in sorted(tensors.items()):
        total.update(tensor.numpy().tobytes())
    return total.hexdigest()


def within(tensors: Tensors, prefix: str) -> Tensors:
    """Those whose names start so, by the rest of their names."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
