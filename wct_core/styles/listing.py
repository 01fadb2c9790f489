"""Every style that has a name, in the order and under the headings that lists show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..works.catalogue import Choice, Work, choices, plain_words, spellings
from ..works.store import is_here, path_of
from .files import SUFFIX, preset_names, preset_path

READY, PAINTERS, MEDIA, WORKS = "Ready to use", "Painters", "Media and schools", "Works, by painter"
STATISTICS = "Statistics only"


@dataclass(frozen=True)
class Entry:
    """`about` says what it is in a few words. It stands for a `file`, or for one of some `works`."""

    name: str
    heading: str
    about: str = ""
    file: Path | None = None
    works: tuple[Work, ...] = ()

    @property
    def state(self) -> str:
        """What a user should know before choosing it."""
        here = sum(map(is_here, self.works))
        return (
            "" if here == len(self.works) else f"{here} of {len(self.works)} downloaded" if here else "not downloaded"
        )

    @property
    def paths(self) -> list[Path]:
        """Whether they are there or not."""
        return [*filter(None, [self.file]), *map(path_of, self.works)]

    @property
    def text(self) -> str:
        """What a search looks through."""
        others = (spelling for spelling, name in spellings().items() if name == self.name)
        facts = (
            f"{work.painter} {work.medium} {work.kinds} {work.subject}" for work in self.works if self.heading == WORKS
        )
        return " ".join(plain_words(" ".join([self.name, self.about, *others, *facts])))


def entries() -> list[Entry]:
    presets = {name: preset_path(name) for name in preset_names()}
    found = [Entry(name, READY, "a drawn preset", path) for name, path in presets.items() if path.suffix != SUFFIX]
    taken = {entry.name for entry in found}
    found += [_entry(choice, presets.get(name)) for name, choice in sorted(choices().items()) if name not in taken]
    found += [Entry(name, STATISTICS, "", path) for name, path in presets.items() if name not in {*taken, *choices()}]
    order = READY, PAINTERS, MEDIA, WORKS, STATISTICS
    return sorted(found, key=lambda each: (order.index(each.heading), _painter(each), bool(each.file)))


def _entry(choice: Choice, statistics: Path | None) -> Entry:
    first, works = choice.works[0], choice.works
    if choice.kind == "work":
        return Entry(choice.name, WORKS, f"{first.credit}, {first.medium}", statistics, works)
    if choice.kind == "medium":
        return Entry(choice.name, MEDIA, ", ".join(dict.fromkeys(work.painter for work in works)), works=works)
    about = f"{first.painter}: {', '.join(work.name for work in works)}"
    return Entry(choice.name, PAINTERS if any(work.commons for work in works) else READY, about, works=works)


def _painter(entry: Entry) -> str:
    return (entry.works[0].painter_name or "unknown") if entry.heading == WORKS else ""


def search(words: str, among: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in among if all(word in entry.text for word in plain_words(words))]
