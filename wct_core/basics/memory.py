"""How much main memory this process can still take."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_FILES = {  # by controller: the limit, the use, and the prefix of the page cache's lines in memory.stat
    "": ("memory.max", "memory.current", ""),  # version 2
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_memory() -> int:
    """In bytes. psutil sees the whole machine, even from inside a container."""
    return max(0, min([psutil.virtual_memory().available, *_room_in_cgroups()]))


def _room_in_cgroups() -> Iterator[int]:
    """Of each control group above this process that has a limit. Linux gives the page cache up when it must."""
    for line in MEMBERSHIPS.read_text("utf-8", "replace").splitlines() if MEMBERSHIPS.exists() else ():
        _, controller, name = line.split(":", 2)
        own = PurePosixPath(name.lstrip("/"))
        for group in (own, *own.parents) if controller in _FILES else ():
            with contextlib.suppress(OSError, ValueError):  # it is hidden from a container, or its limit is "max"
                yield _room(CGROUPS / controller / group, *_FILES[controller])


def _room(group: Path, limit: str, use: str, prefix: str) -> int:
    room = int((group / limit).read_bytes()) - int((group / use).read_bytes())
    with contextlib.suppress(OSError):
        counts = dict(map(str.split, (group / "memory.stat").read_text("ascii").splitlines()))
        room += sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return room
