"""An outline: the definitions, sections and passages of a text, as a tree."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import repeat
from operator import attrgetter
from typing import TYPE_CHECKING, Final, NamedTuple

if TYPE_CHECKING:
    from lineal_server.inheritance.outlines.languages import Language

GAP = "…"
TOP = -1


class Depth(IntEnum):
    NAME = 1
    SIGNATURE = 2
    SUMMARY = 3
    FULL = 4


class Kind:
    """Plain strings, for the same reason as an outline's plain tuples."""

    TYPE: Final = "type"
    CONSTRUCTOR: Final = "constructor"
    FUNCTION: Final = "function"
    FIELD: Final = "field"
    VALUE: Final = "value"
    SECTION: Final = "section"
    KEY: Final = "key"
    PASSAGE: Final = "passage"


class Entry(NamedTuple):
    kind: str
    name: str
    start: int
    """Where its text starts, comments included, as an index into the document's text."""
    end: int
    head: int
    """Where its signature starts."""
    signature: str
    parent: int = TOP
    summary: str = ""
    owner: str = ""
    """The type that it is a member of, which need not be the entry around it."""
    weight: float = 0
    """How much it matters whatever the goal, from 0 to 1, where its format says so."""
    repeats: int = 1
    """How many like lines of a log it stands for."""

    def under(self, parent: int) -> "Entry":
        return self if parent == self.parent else Entry(*self[:6], parent, *self[7:])


class Outline:
    """Entries in the order in which they are shown. Each comes after its parent."""

    def __init__(self, entries: Sequence[Entry], language: "Language | None" = None) -> None:
        # The garbage collector stops visiting a plain tuple, and would visit every named one.
        self._rows = tuple(map(tuple, entries))
        self.language = language
        self.names: tuple[str, ...] = tuple(map(attrgetter("name"), entries))
        self.parents: tuple[int, ...] = tuple(map(attrgetter("parent"), entries))

    @property
    def is_code(self) -> bool:
        return self.language is not None

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Entry:
        return tuple.__new__(Entry, self._rows[index])

    def __iter__(self) -> Iterator[Entry]:
        return map(tuple.__new__, repeat(Entry), self._rows)

    def ancestors(self, index: int) -> list[int]:
        """The outermost first."""
        found = []
        while (index := self.parents[index]) != TOP:
            found.append(index)
        return found[::-1]

    def symbol(self, index: int) -> str:
        """Its name after those of its owners, as in Client.send."""
        entry = self[index]
        owners = [self.names[at] for at in self.ancestors(index)] or [entry.owner]
        return entry.name and ".".join(filter(None, [*owners, entry.name]))
