"""Our file formats' versions. A release reads every earlier one, by upgrading it a version at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .errors import WCTError

Document = dict[str, Any]


@dataclass(frozen=True)
class Versions:
    """`upgrades[n - 1]` turns a document of version n into one of version n + 1. To change a format, append one."""

    upgrades: tuple[Callable[[Document], Document], ...] = ()

    @property
    def current(self) -> int:
        return len(self.upgrades) + 1

    def upgraded(self, document: Document, source: object) -> Document:
        version = document.get("version")
        if version not in range(1, self.current + 1):
            raise WCTError(
                f"{source} is in format {version!r}, perhaps from a newer release; this one reads up to "
                f"{self.current}. Upgrade comfy-wct."
            )
        for upgrade in self.upgrades[int(document["version"]) - 1 :]:
            document = upgrade(document)
        return document
