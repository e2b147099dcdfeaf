"""What a query that writes nothing does with the columns of the datasets that it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spark_atlas_bridge.lineage.derivation import Derivation, uses_of
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.model import ColumnId, DatasetId, Lineage
from spark_atlas_bridge.lineage.paths import Path

INDIRECT = "indirect"  # it only chooses or arranges rows
NAMED = "named"  # a view or a subquery names it, and nothing is made of it
UNKNOWN = "unknown"  # behind a gap, anything may be done with it

ANY_COLUMN = ""


class Use(NamedTuple):
    column: str
    path: Path
    how: str  # the `Effect` on its way into the result, or else one of the words above
    function: str = ""  # the last one that OPENED it


class Access(NamedTuple):
    """One query's uses of one dataset. There are none if it only counts the rows."""

    dataset: DatasetId
    uses: tuple[Use, ...] = ()  # sorted


MAY_USE_ANY = Use(ANY_COLUMN, (), UNKNOWN)
RETURNS_ALL = Use(ANY_COLUMN, (), Effect.INTACT.value)


class Uses:
    """Gathers them while either reader traces a query."""

    def __init__(self) -> None:
        self._found: dict[DatasetId, set[Use]] = defaultdict(set)

    def add(self, dataset: DatasetId, use: Use) -> None:
        self._found[dataset].add(use)

    def add_column(self, column: ColumnId, how: str) -> None:
        self.add(column.dataset, Use(column.name, (), how))

    def add_value(self, value: Derivation, how: str = "") -> None:
        """Without `how`, the value is a part of the result."""
        for (dataset, column), path, effect, function in uses_of(value):
            use = Use(column, path, how) if how else Use(column, path, effect.value, function)
            self._found[dataset].add(use)

    def accesses(self, datasets: Iterable[DatasetId]) -> tuple[Access, ...]:
        return tuple(Access(each, _telling(self._found[each])) for each in sorted(datasets))


def of_write(lineage: Lineage) -> tuple[Access, ...]:
    """What it reads, with no trace of its output."""
    found = Uses()
    for _, source, path, effect, function in (s for c in lineage.columns for s in c.strands()):
        found.add(source.dataset, Use(source.name, path, effect.value, function))
    for column in lineage.indirect:
        found.add_column(column, INDIRECT)
    for dataset in lineage.inputs if lineage.gaps or not lineage.columns else ():
        found.add(dataset, MAY_USE_ANY)
    return found.accesses(lineage.inputs)


def united(accesses: Iterable[Access]) -> tuple[Access, ...]:
    found: dict[DatasetId, set[Use]] = defaultdict(set)
    for dataset, uses in accesses:
        found[dataset].update(uses)
    return tuple(Access(each, _telling(found[each])) for each in sorted(found))


def _telling(uses: set[Use]) -> tuple[Use, ...]:
    """Without those that another use of the same field, or of one around it, says more than."""
    ranks = {NAMED: 0, INDIRECT: 1}
    best: dict[tuple[str, Path], int] = {}
    for column, path, how, _ in uses:
        best[column, path] = max(ranks.get(how, 2), best.get((column, path), 0))

    def tells(use: Use) -> bool:
        rank = ranks.get(use.how, 2)
        around = (best.get((use.column, use.path[:end]), 0) for end in range(len(use.path) + 1))
        return rank == 2 or rank >= max(around)

    return tuple(sorted(filter(tells, uses)))
