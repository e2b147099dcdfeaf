"""One version of a repository, as `check` needs it: its tables, and what each statement asks."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage, System
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.repository.reading import InOrder, Reading, Result
from spark_atlas_bridge.repository.scripts import Script
from spark_atlas_bridge.repository.search import Found, files_in
from spark_atlas_bridge.repository.variables_file import VariablesFile
from spark_atlas_bridge.sql import Unreadable, analysis
from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.sql.text import Place

# What such a script says depends on more than its text and its tables.
_OPEN_ENDED = regex(r"(?i)global_temp|global\s+temp|(?:^|;)\s*source\s|\nsource\s")


class Statement(NamedTuple):
    job: str
    file: str  # within the repository
    line: int
    output: DatasetId | None
    text: int  # a hash of its SQL, if it writes
    inputs: tuple[DatasetId, ...]
    faults: tuple[str, ...]
    tables: frozenset[DatasetId]  # that it needs, and that its script did not make
    pairings: tuple[analysis.Pairing, ...]
    borrowed: tuple[analysis.Borrowed, ...]


class _Remembered(NamedTuple):
    text: int
    looked_up: Mapping[DatasetId, Dataset | None]
    result: Result
    statements: list[Statement]
    removed: frozenset[DatasetId]


@dataclass(slots=True)
class Version:
    found: Found
    tables: Mapping[DatasetId, Dataset] = field(default_factory=dict)
    removed: set[DatasetId] = field(default_factory=set)  # by a script that did not make them
    statements: list[Statement] = field(default_factory=list)
    # Each with its job, and whether it lies in SQL that was found.
    problems: list[tuple[str, Unreadable, bool]] = field(default_factory=list)


class Versions:
    """Most scripts are the same in both, and mean the same, so they are read once."""

    def __init__(self) -> None:
        self._remembered: dict[str, _Remembered] = {}

    def read(
        self,
        root: str,
        reading: Reading,
        file: VariablesFile,
        take: Callable[[Script, Result], None] | None = None,
    ) -> Version:
        """`take` is given all that each script comes to."""
        reading.resolves_queries = True
        schema, _ = reading.schemas(file)
        version = Version(reading.find(files_in([root]), file))
        in_order = InOrder(reading, schema.get)
        folder = root if os.path.isdir(root) else os.path.dirname(root)  # noqa: PTH112, PTH120
        within = cache(lambda path: os.path.relpath(path, folder or ".").replace(os.sep, "/"))

        def read(script: Script) -> Result:
            pieces = [piece for run in script.runs for piece in run]
            said = [(p.text, p.variables, p.frame, *(n for _, n in p.lines)) for p in pieces]
            text = hash((*said, *script.variables.items(), *(p.cause for p in script.problems)))
            known = self._remembered.get(script.job)
            if (
                take
                or not (known and known.text == text)
                or any(in_order.lookup(name) != was for name, was in known.looked_up.items())
                or any(_OPEN_ENDED.search(piece.text) for piece in pieces)
            ):
                known = self._remembered[script.job] = _read(
                    script, text, reading, in_order, within
                )
            result = known.result
            problems = [each for each in result.outcomes if isinstance(each, Unreadable)]
            self._remembered[script.job] = known._replace(result=result._replace(outcomes=problems))
            return result

        for script, result in in_order.read(version.found.scripts, read):
            known = self._remembered[script.job]
            version.statements += known.statements
            version.removed |= known.removed
            causes = {each.cause for each in script.problems}
            version.problems += [
                (script.job, each, each.cause not in causes)
                for each in result.outcomes
                if isinstance(each, Unreadable)
            ]
            version.problems += [
                (script.job, each._replace(file=within(each.file)), False)
                for each in script.for_the_listener
            ]
            if take:
                take(script, result)
        version.tables = {n: t for n, t in in_order.tables.items() if n.system is System.TABLE}
        return version


def _read(
    script: Script, text: int, reading: Reading, in_order: InOrder, within: Callable[[str], str]
) -> _Remembered:
    looked_up: dict[DatasetId, Dataset | None] = {}
    statements: dict[Statement, None] = {}  # one that several runs share counts once

    def lookup(name: DatasetId) -> Dataset | None:
        return looked_up.setdefault(name, in_order.lookup(name))

    def note(at: Place, outcomes: Sequence[Outcome]) -> None:
        own = Statement(script.job, within(at[0]), at[1], None, 0, (), *current.take())
        writes = [each for each in outcomes if isinstance(each, Lineage)]
        if not writes:
            statements[own] = None
        for write in writes:
            own = own._replace(output=write.output, text=hash(write.sql), inputs=write.inputs)
            statements[own] = None
            own = own._replace(faults=(), pairings=(), borrowed=())  # they are told once

    with analysis.listening() as current:
        reading.after_statement = note
        result = reading.one(script, lookup, in_order.views)
    outcomes = [
        each._replace(file=within(each.file)) if isinstance(each, Unreadable) else each
        for each in result.outcomes
    ]
    made = {each.dataset.id for each in outcomes if isinstance(each, Describe) and each.created}
    removed = frozenset(name for name, table in result.tables.items() if not table) - made
    return _Remembered(text, looked_up, result._replace(outcomes=outcomes), [*statements], removed)
