"""The Hugging Face Hub: pulling and pushing models, and reading chosen tensors from someone else's file."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import huggingface_hub as hf
import safetensors.torch
import torch
from huggingface_hub import constants, errors
from torch import Tensor
from tqdm import tqdm

from ..basics.errors import WCTError
from ..basics.storage import read_bytes, write_bytes
from .config import Config, ForeignModel
from .folder import CARD, CONFIG, WEIGHTS, own_tensors, read_config
from .model import Borrowed

LIBRARY = "comfy-wct"
_DTYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}


def pull(repository: str, revision: str | None) -> Path:
    """The model's folder in the Hub cache, checked. A file that fails its check is taken out of the cache again."""
    name = f"{repository}@{revision}" if revision else repository
    with _explained(name):
        path = Path(hf.hf_hub_download(repository, CONFIG, revision=revision, library_name=LIBRARY))
    with _evicting(path):
        config = Config.parse(read_bytes(path), name)
    with _explained(name):  # the snapshot's folder is named for its commit, so both files come from the same one
        weights = Path(hf.hf_hub_download(repository, WEIGHTS, revision=path.parent.name, library_name=LIBRARY))
    with _evicting(weights):
        try:
            own_tensors(config, weights)
        except WCTError:
            raise WCTError(
                f"The weights of {name} arrived with the wrong bytes: their SHA-256 is not the one in its config. "
                "Try again; if it persists, tell the model's owner."
            ) from None
    return path.parent


def push(folder: Path, card: str, repository: str, revision: str | None, private: bool) -> str:
    """Uploads a model in one commit, and returns that commit's address."""
    files: dict[str, Path | bytes] = {CONFIG: folder / CONFIG, WEIGHTS: folder / WEIGHTS, CARD: card.encode()}
    api = hf.HfApi(library_name=LIBRARY)
    with _explained(repository, writing=True):
        api.create_repo(repository, private=private, exist_ok=True)
        if revision:
            api.create_branch(repository, branch=revision, exist_ok=True)
        operations = [hf.CommitOperationAdd(name, content) for name, content in files.items()]
        return str(
            api.create_commit(repository, operations, commit_message="Upload a WCT model", revision=revision).commit_url
        )


def cached(repository: str, revision: str | None = None) -> Path | None:
    """The folder of a model that was pulled before. Makes no request."""
    weights = hf.try_to_load_from_cache(repository, WEIGHTS, revision=revision)
    return Path(weights).parent if isinstance(weights, str) else None


def cached_models() -> dict[str, Path]:
    """The pulled models, by `owner/repo@commit`."""
    found = {}
    for repository in hf.scan_cache_dir(constants.HF_HUB_CACHE).repos if os.path.isdir(constants.HF_HUB_CACHE) else ():
        for revision in repository.revisions:
            with contextlib.suppress(WCTError):
                if (revision.snapshot_path / WEIGHTS).exists() and read_config(revision.snapshot_path):
                    found[f"{repository.repo_id}@{revision.commit_hash}"] = revision.snapshot_path
    return dict(sorted(found.items()))


def shapes_in(repository: str, revision: str | None) -> tuple[str, dict[str, list[int]]]:
    """The commit that `revision` is now, and the shape of each tensor of the weights there."""
    with _explained(repository):
        commit = str(hf.get_hf_file_metadata(hf.hf_hub_url(repository, WEIGHTS, revision=revision)).commit_hash)
        listed = hf.HfApi().parse_safetensors_file_metadata(repository, WEIGHTS, revision=commit).tensors
    return commit, {name: entry.shape for name, entry in listed.items()}


def borrow(borrowed: Borrowed, progress: Callable[[float], None] = lambda share: None) -> dict[str, Tensor]:
    """The borrowed tensors under our names. Only their bytes are fetched, once. `progress` may raise to cancel."""
    path = borrowed_path(borrowed)
    with contextlib.suppress(OSError, safetensors.SafetensorError):
        return safetensors.torch.load(path.read_bytes())
    tensors = {}
    for name, tensor, share in _read_tensors(borrowed):
        tensors[name] = tensor
        progress(share)
    write_bytes(path, safetensors.torch.save(tensors))
    return tensors


def forget(borrowed: Borrowed) -> None:
    borrowed_path(borrowed).unlink(missing_ok=True)


def borrowed_path(borrowed: Borrowed) -> Path:
    key = json.dumps([borrowed.repository, borrowed.revision, borrowed.file, borrowed.tensors], sort_keys=True)
    return hf.cached_assets_path(LIBRARY, "borrowed") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.safetensors"


def _read_tensors(borrowed: Borrowed) -> Iterator[tuple[str, Tensor, float]]:
    """Each with our name for it, and the share of all bytes that has been read."""
    repository, revision = borrowed.repository, borrowed.revision
    with _explained(repository):
        listed = hf.HfApi().parse_safetensors_file_metadata(repository, borrowed.file, revision=revision).tensors
        if any(name not in listed or listed[name].dtype not in _DTYPES for name in borrowed.tensors.values()):
            raise WCTError(f"{borrowed.file} in {repository} lacks the tensors that are needed. Check the repository.")
        spans = {ours: range(*listed[theirs].data_offsets) for ours, theirs in borrowed.tensors.items()}
        files, done, total = hf.HfFileSystem(skip_instance_cache=True), 0, sum(map(len, spans.values()))
        with (
            files.open(f"{repository}/{borrowed.file}", revision=revision, cache_type="none") as file,
            tqdm(desc=f"Downloading {repository}", total=total, unit="B", unit_scale=True) as bar,
        ):
            first = file.size - max(entry.data_offsets[1] for entry in listed.values())  # the data ends with the file
            for ours, span in spans.items():
                entry, done = listed[borrowed.tensors[ours]], done + len(span)
                file.seek(first + span.start)
                tensor = torch.frombuffer(bytearray(file.read(len(span))), dtype=_DTYPES[entry.dtype])
                bar.update(len(span))
                yield ours, tensor.reshape(entry.shape), done / total


@contextlib.contextmanager
def _evicting(path: Path) -> Iterator[None]:
    try:
        yield
    except ForeignModel:
        raise  # that file is sound, and other programs may be using it
    except WCTError:
        hf.scan_cache_dir(constants.HF_HUB_CACHE).delete_revisions(path.parent.name).execute()
        raise


@contextlib.contextmanager
def _explained(name: str, writing: bool = False) -> Iterator[None]:
    """The client blames the connection for most things; the real reason is further down the chain of causes."""
    try:
        yield
    except WCTError:
        raise
    except Exception as error:
        chain: list[BaseException] = [error]
        while (cause := chain[-1].__cause__) and cause not in chain:
            chain.append(cause)
        raise WCTError(_explanation(name, chain, writing)) from error


def _explanation(name: str, chain: list[BaseException], writing: bool) -> str:
    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(error, kinds) for error in chain)

    responses = (getattr(error, "response", None) for error in chain)
    status = next((response.status_code for response in responses if response is not None), None)
    if constants.HF_HUB_OFFLINE:
        return f"Cannot reach {name}: the Hub is switched to offline, and the cache lacks it. Unset HF_HUB_OFFLINE."
    if writing and (status in (401, 403) or caused_by(errors.LocalTokenNotFoundError)):
        return f"The Hub does not let you write to {name}. Run `hf auth login` with a write token of its owner."
    if caused_by(errors.GatedRepoError):
        return f"{name} is gated. Ask for access on its Hub page, then run `hf auth login`."
    if caused_by(errors.RevisionNotFoundError):
        return f"The revision of {name} does not exist. Check what follows the @."
    if caused_by(errors.EntryNotFoundError) and not caused_by(errors.LocalEntryNotFoundError):
        return f"{name} is not a WCT model: it lacks {CONFIG} or {WEIGHTS}. See docs/models.md."
    if caused_by(errors.RepositoryNotFoundError, errors.HFValidationError) or status == 404:
        return (
            f"{name} was not found, as a folder or on the Hub. Check the name; if it is private, run `hf auth login`."
        )
    if status in (401, 403):
        return f"Access to {name} is forbidden ({status}). Check your token with `hf auth whoami`, and any proxy."
    if status:
        return f"The Hub answered {status} for {name}. Try again later."
    if isinstance(chain[0], OSError) and chain[0].errno and not isinstance(chain[0], ConnectionError):
        return f"Cannot store {name} in the Hub cache: {chain[0].strerror}. Free some space, or set HF_HOME."
    return (
        f"Cannot reach the Hub for {name}, or the transfer was cut short ({chain[-1]}). "
        "Check the network, HF_ENDPOINT and any proxy, and try again."
    )
