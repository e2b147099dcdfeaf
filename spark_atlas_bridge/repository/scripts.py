"""What is found in a file: pieces of SQL, in the sessions that would run them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.sql import Session, Unreadable
from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.sql.session import Sourced
from spark_atlas_bridge.sql.text import Place


class Frame(NamedTuple):
    """A temporary view that a program made of a DataFrame."""

    view: str
    is_global: bool
    unknown: str = ""  # why its query is not known


class Piece(NamedTuple):
    """Any number of statements. The last needs no semicolon."""

    text: str
    file: str
    lines: tuple[Place, ...] = ()  # where each line stood, unless the text is the whole file
    variables: tuple[tuple[str, str], ...] = ()  # which hold from here on
    frame: Frame | None = None
    only_defines: bool = False  # it is there for its table's columns


Run = tuple[Piece, ...]
"""What one session is given."""


@dataclass(slots=True)
class Script:
    """One job. A program has a run for each client that it starts, and for each way through it."""

    path: str
    job: str
    variables: Mapping[str, str]
    runs: list[Run] = field(default_factory=list)
    problems: list[Unreadable] = field(default_factory=list)
    # Writes that are not SQL. They are no fault, as nothing in the file could be mended.
    for_the_listener: list[Unreadable] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(len(piece.text) for run in self.runs for piece in run)

    def read(
        self, new_session: Callable[[Mapping[str, str]], Session], sourced: Sourced
    ) -> Iterator[Outcome | Unreadable]:
        """A write or a problem that several runs share is given once."""
        yield from self.problems
        earlier: set[object] = set()
        for run in self.runs:
            outcomes = list(_read(run, new_session(self.variables), sourced))
            if len(self.runs) == 1:
                yield from outcomes
                return
            keys = [_key(each) for each in outcomes]
            yield from (each for each, k in zip(outcomes, keys, strict=True) if k not in earlier)
            earlier.update(filter(None, keys))


def _read(run: Run, session: Session, sourced: Sourced) -> Iterator[Outcome | Unreadable]:
    for piece in run:
        for name, value in piece.variables:
            session.set(name, value)
        for outcome in session.read(piece.text, piece.file, sourced, piece.lines):
            if not piece.only_defines or isinstance(outcome, Unreadable):
                yield outcome
        if piece.frame:
            session.hold_frame(*piece.frame)


def _key(outcome: Outcome | Unreadable) -> object:
    if isinstance(outcome, Lineage):
        return outcome.file, outcome.line, outcome.key, outcome.columns, outcome.indirect
    return outcome if isinstance(outcome, Unreadable) else None
