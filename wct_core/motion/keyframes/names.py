"""What the name of a key says: which frames it may be of, and of which clip."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...images.files import folded

DIGITS, GAP = "[0-9]+", r"[\W_]"
# Numbers that count something else: clip_15_v2, clip_15 copy 2, clip_15 (2), take2_15.
NO_FRAME = re.compile(
    rf"(?<![a-z])(v|ver|version|rev|copy|edit|final|try)[ .]?{DIGITS}|(?<![a-z])(take|shot|scene){DIGITS}|\({DIGITS}\)"
)


class Claim(NamedTuple):
    """The `numbers` in a key's name that may be its frame's, and the frames that each may mean, the likelier first.

    `words` are the rest of the name. They may show that the key is this clip's `own`, or is `foreign`.
    """

    numbers: dict[int, list[int]]
    words: str = ""
    own: bool = False
    foreign: bool = False


@dataclass(frozen=True)
class Names:
    """Those of a clip: of a `video`, or of its `frames`. `is_clip` tells whether a name is that of another video."""

    video: str = ""
    frames: Sequence[Path] = ()
    is_clip: Callable[[str], bool] = lambda _: False

    def label(self, frame: int) -> str:
        return f"{frame} ({self.frames[frame].name})" if self.frames else str(frame)

    def of_key(self, frame: int, count: int) -> str:
        """The name that leaves no doubt, without a suffix."""
        return self.frames[frame].stem if self.frames else f"{self.video}_{frame:0{len(str(count))}}".lstrip("_")

    def meant(self, number: int) -> list[int]:
        """A number that is given outright counts from 0, or else as the frames' files do."""
        places = [number] * (number < len(self.frames)) + [self._places[number]] if number in self._places else [number]
        return list(dict.fromkeys(places))

    def claim(self, key: Path) -> Claim:
        """In a file's name, the frames' own numbers come first."""
        stem, (name, spelled) = folded(key.stem), self._numbering
        if stem in self._stems:
            return Claim({self._stems[stem]: [self._stems[stem]]}, own=True)
        before = re.escape(name) + (f"{GAP}+" if name[-1:].isdigit() else f"{GAP}*")
        own = re.search(rf"(?<![^\W_]){before}({DIGITS})", stem) if name else None
        plain = bare if re.search(DIGITS, bare := NO_FRAME.sub("", stem)) else stem
        found = [own[1]] if own else re.findall(DIGITS, plain)
        numbers = {int(each): self.meant(int(each))[::-1] for each in [x for x in found if x in spelled] or found}
        foreign = not (own and own[1] in spelled) and self._is_foreign(stem, len(name) if own else 0)
        return Claim(numbers, re.sub(f"{DIGITS}|{GAP}", "", plain), bool(own) and not foreign, foreign)

    def _is_foreign(self, stem: str, shortest: int) -> bool:
        """Whether a number follows the name of another clip: of one that is there, or of take2 where this is take1."""
        name = self._numbering[0]
        starts = (stem[: each.start()] for each in re.finditer(f"{GAP}{DIGITS}", stem))
        others = (each for each in starts if len(each) > shortest)
        return any(self.is_clip(each) or "" != _letters(each) == _letters(name) for each in others)

    @cached_property
    def _stems(self) -> dict[str, int]:
        return {folded(path.stem): place for place, path in enumerate(self.frames)}

    @cached_property
    def _numbering(self) -> tuple[str, dict[str, int]]:
        """The clip's name, and each frame's place by its own number: the last that differs in all their names."""
        parts = [re.split(f"({DIGITS})", folded(path.stem)) for path in self.frames]
        for at in range(-2, -min(map(len, parts), default=0), -2):
            if len({int(each[at]) for each in parts}) == len(parts):
                name = re.sub(f"{GAP}+$", "", "".join(parts[0][:at]))
                return name, {each[at]: place for place, each in enumerate(parts)}
        return folded(self.video), {}

    @cached_property
    def _places(self) -> dict[int, int]:
        return {int(number): place for number, place in self._numbering[1].items()}


def _letters(name: str) -> str:
    return re.sub(DIGITS, "", name)
