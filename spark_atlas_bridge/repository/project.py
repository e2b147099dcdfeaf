"""What the readers of single files share: the other files, and which SQL has been accounted for."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import PurePath

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository.branches import Branches
from spark_atlas_bridge.repository.marks import Marks, plain
from spark_atlas_bridge.repository.scripts import Piece, Run, Script
from spark_atlas_bridge.sql import Unreadable
from spark_atlas_bridge.sql.files import read_script
from spark_atlas_bridge.sql.text import Place

WRITE = regex(
    r"""(?<![\w-]) (?: insert \s+ (?:into|overwrite) | merge \s+ into | load \s+ data
      | create \s+ (?:or \s+ replace \s+)? (?:external \s+)? (?:table|view) ) \s""",
    re.IGNORECASE | re.VERBOSE,
)
_STARTS_A_WRITE = regex(
    rf"""(?: (?:^|[;)]) [\s"'(]{{0,99}} | \A \w{{0,2}} ["']+ \s* )
      (?: {WRITE.pattern} | update \s+ \S+ \s+ set \s | delete \s+ from \s )""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_UNKNOWN_PART = regex(r".*(?:\$\{[^}]*\}|~)")


class Project:
    def __init__(
        self, files: Iterable[str], variables: Callable[[str], Mapping[str, str]], encoding: str
    ) -> None:
        self.variables = variables  # of a file
        self.encoding = encoding
        self.called: set[Place] = set()  # functions
        self.hosts: dict[str, str] = {}  # by a part's real path, the first script that runs it
        self.literals: dict[Place, int] = {}  # that look like writes, and their last lines
        self._by_name = defaultdict(list)
        for file in files:
            self._by_name[file.rpartition(os.sep)[2]].append(file)

    def find(self, written: str, beside: str, suffixes: Sequence[str] = ("",)) -> str | None:
        """Beside the file, or else the one whose path ends alike, as it is deployed elsewhere."""
        written = plain(written).removeprefix("file://")
        tail = PurePath(_UNKNOWN_PART.sub("", written).lstrip("/")).parts
        if not tail or "\0" in written:
            return None
        for suffix in suffixes:
            near = os.path.normpath(PurePath(beside).parent / (written + suffix))
            if not PurePath(written).is_absolute() and os.path.isfile(near):  # noqa: PTH113
                return near
        found = [file for suffix in suffixes for file in self._by_name.get(tail[-1] + suffix, ())]
        shared = [_shared_folders(PurePath(file).parts, tail) for file in found]
        best = [file for file, count in zip(found, shared, strict=True) if count == max(shared)]
        return best[0] if len(best) == 1 else None

    def expect(self, literal: str, file: str, first: int, last: int) -> None:
        """If it is a write that reaches no session, it will be named."""
        if _STARTS_A_WRITE.search(literal):
            self.literals[file, first] = last

    def unused_writes(self, used: Container[Place]) -> list[Place]:
        return [
            (file, first)
            for (file, first), last in self.literals.items()
            if not any((file, line) in used for line in range(first, last + 1))
        ]


def _shared_folders(one: Sequence[str], other: Sequence[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one[-2::-1], other[-2::-1]))))


class Finding:
    """The search of one file, and of those that it runs as parts of itself."""

    def __init__(self, project: Project, path: str, job: str) -> None:
        self.project = project
        self.script = Script(path, job, project.variables(path))
        self.marks = Marks()
        self.branches = Branches()
        self.parts: set[str] = set()
        self.used: set[Place] = set()  # lines of SQL that went to a session, or never will
        self.assumed: set[Place] = set()  # functions that were followed though nothing called them
        self.notes: set[tuple[str, Place]] = set()  # why SQL that stands there was passed over
        self._runs: set[Run] = set()

    def text_of(self, file: str) -> str | None:
        text = read_script(file, self.project.encoding)
        if isinstance(text, Unreadable):
            return self.refuse((file, 1), text.cause)  # type: ignore[func-returns-value]
        return re.sub("\r\n?", "\n", text)

    def include(self, written: str, at: Place, *suffixes: str) -> tuple[str, str] | None:
        """A file that is then not read alone, as it would lack this one's values."""
        file = self.project.find(written, at[0], suffixes or ("",))
        if file is None or (text := self.text_of(file)) is None:
            return None
        self.parts.add(os.path.realpath(file))
        return file, text

    def piece(self, text: str, at: Place) -> Piece:
        self.branches.step(len(text))
        self.used.update(self.marks.places(text))
        return self.marks.piece(text, at)

    def add(self, pieces: Iterable[Piece]) -> None:
        if (run := tuple(pieces)) and run not in self._runs:
            self._runs.add(run)
            self.script.runs.append(run)

    def pass_over(self, text: str, at: Place, why: str) -> None:
        self.used.update(self.marks.places(text))
        if WRITE.search(plain(text)):
            self.notes.add((why, at))

    def rule_out(self, file: str, first: int, last: int) -> None:
        """Those lines never run with the values at hand."""
        self.branches.step(last - first)
        self.used.update((file, line) for line in range(first, last + 1))

    def refuse(self, at: Place, cause: str) -> None:
        if (problem := Unreadable(*at, cause)) not in self.script.problems:
            self.script.problems.append(problem)

    def leave(self, at: Place, cause: str) -> None:
        """A write that only the listener can read."""
        if (write := Unreadable(*at, cause)) not in self.script.for_the_listener:
            self.script.for_the_listener.append(write)

    def is_spare(self, function: Place) -> bool:
        """Whether to follow it with unknown arguments, as nothing is known to call it."""
        file, path = function[0], self.script.path
        is_own = file == path or self.project.hosts.get(os.path.realpath(file)) == path
        if is_spare := is_own and function not in self.project.called:
            self.assumed.add(function)
        return is_spare
