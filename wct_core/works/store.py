"""The pictures of works on this machine. Each is downloaded once, and kept without its frame."""

import contextlib
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..basics.errors import WCTError
from ..basics.storage import hashed, unwritable, write_bytes
from ..images.frames import without_frame
from ..images.picture import Picture
from ..images.read import read_picture
from ..images.write import encoded
from . import commons
from .catalogue import SHIPPED, Work
from .commons import Tick, Unavailable, Unreachable

MOST_PIXELS, LEAST_SIDE = 40_000_000, 64
_forbidden = ContextVar("forbidden", default=False)


def path_of(work: Work) -> Path:
    """Where its picture is, or will be. If the catalogue comes to name another scan, that has another folder."""
    if not work.commons:
        return SHIPPED / f"{work.name}.jpg"
    from huggingface_hub import constants  # slow to import

    scan = hashed([work.commons, work.margin])[:8]
    return Path(constants.HF_ASSETS_CACHE, "comfy-wct", "works", scan, f"{work.name}.jpg")


def is_here(work: Work) -> bool:
    return os.path.isfile(path_of(work))


@contextlib.contextmanager
def no_downloads() -> Iterator[None]:
    token = _forbidden.set(True)
    try:
        yield
    finally:
        _forbidden.reset(token)


def is_forbidden() -> bool:
    """Whether this is within `no_downloads`."""
    return _forbidden.get()


def fetched(work: Work, tick: Tick) -> Path:
    """Raises `Unavailable`."""
    if not is_here(work):
        for _, failure in download([work], tick):
            if failure:
                raise failure
    return path_of(work)


def download(works: Sequence[Work], tick: Tick) -> Iterator[tuple[Work, Unavailable | None]]:
    """Each work, once it is kept or has failed. What would stop them all is raised."""
    if works and is_forbidden():
        raise Unreachable("this step downloads nothing")
    if works and os.environ.get("WCT_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off"):
        raise Unreachable("WCT_OFFLINE is set")
    for start in range(0, len(works), commons.MOST_TITLES):
        some = works[start : start + commons.MOST_TITLES]
        pages = commons.pages_of([work.commons for work in some], tick)
        for work in some:
            failure = None
            try:
                _download(work, pages[work.commons], tick)
            except Unreachable:
                raise
            except Unavailable as error:
                failure = error
            yield work, failure


def _download(work: Work, page: Any, tick: Tick) -> None:
    address = commons.address_in(page)
    warnings.warn(f"Downloading {work.name} from Wikimedia Commons: {work.credit}, public domain.", stacklevel=2)
    data = commons.picture_at(address, work.name, tick)
    try:
        pixels = read_picture(io.BytesIO(data), MOST_PIXELS).pixels[0]
    except WCTError:
        raise Unavailable("what arrived is no picture, or is damaged or too large") from None
    if min(pixels.shape[:2]) < LEAST_SIDE:
        raise Unavailable("the picture that arrived is too small")
    keep(work, encoded(Picture(without_frame(pixels, float(work.margin) / 100)[None]), path_of(work))[0])


def keep(work: Work, data: bytes) -> None:
    """Several processes may want the same work at once."""
    path = path_of(work)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            write_bytes(path, data)
    except (OSError, WCTError) as error:
        cause = unwritable(path, error) if isinstance(error, OSError) else error
        raise Unreachable(f"it cannot be kept. {cause} HF_HOME chooses another place") from None
