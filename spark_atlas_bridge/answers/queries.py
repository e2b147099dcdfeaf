"""Finds the queries that have read tables, columns and fields, under any name that those had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.nesting import FolderTree
from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.folders import folder_of, is_text
from spark_atlas_bridge.lineage.paths import Path
from spark_atlas_bridge.lineage.states import AFTER, WORDS, State
from spark_atlas_bridge.lineage.uses import ANY_COLUMN, INDIRECT, MAY_USE_ANY, NAMED, Use
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.journal import Journal
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.usage import Renaming, Shape, Tally, Usage

ROWS = "rows"  # it uses no column, as in count(*)
HOWS = (*WORDS, INDIRECT, NAMED, ROWS)
"""What a query does with a value, from the one that shows most."""

_WORDS = {effect.value: state.word for effect, state in AFTER[State.READABLE].items()}


class Found(NamedTuple):
    """One job's and user's queries of one shape."""

    node: Node
    shape: Shape
    tally: Tally
    uses: Sequence[Use]  # those that touch the node, under today's names

    @property
    def how(self) -> str:
        return min(map(how_of, self.uses), key=HOWS.index, default=ROWS)


def how_of(use: Use) -> str:
    return _WORDS.get(use.how, use.how)


class _Way(NamedTuple):
    """A shape whose queries count for a dataset while they lie between two times."""

    shape: Shape
    since: int
    until: int
    later_names: tuple[tuple[str, ...], ...] = ()  # each old and new name of a column since then
    is_by_position: bool = False


class Queries:
    def __init__(self, store: Store, scope: Scope, since: int = 0) -> None:
        self.usage = Usage(store.database, scope)
        self._store = store
        self._scope = scope
        self._since = since
        self._names = Names(store.database)
        self._is_empty = self.usage.is_empty()
        self._uses = cache(self._uses_now)

    def earlier(self, nodes: Sequence[Node]) -> list[Found]:
        """As `of`, with the queries before `since`."""
        if not self.usage.has_any_before(self._since):
            return []
        return [
            e for e in Queries(self._store, self._scope).of(nodes) if e.tally.last < self._since
        ]

    def of(self, nodes: Sequence[Node]) -> list[Found]:
        if self._is_empty:
            return []
        ways = self._ways({node.row: node.table for node in nodes})
        met = [
            (node, way, uses)
            for node in nodes
            for way in ways.get(node.row, ())
            if (uses := self._touching(node, way)) or not node.column
        ]
        spans: dict[tuple[int, int], set[int]] = defaultdict(set)
        for _, way, _ in met:
            spans[way.since, way.until].add(way.shape.id)
        tallies = defaultdict(list)
        for span, shapes in spans.items():
            for tally in self.usage.tallies(shapes, *span):
                tallies[(tally.shape, *span)].append(tally)
        return [
            Found(node, way.shape, tally, uses)
            for node, way, uses in met
            for tally in tallies[way.shape.id, way.since, way.until]
        ]

    def last_reads(self, tables: dict[int, str]) -> dict[int, dict[str | None, int]]:
        """For each table, when each column was last read, and under None when the table was.

        It is quicker than `of`, as it does not ask by whom.
        """
        found: dict[int, dict[str | None, int]] = defaultdict(dict)
        for row, ways in ({} if self._is_empty else self._ways(tables)).items():
            for way in ways:
                last = way.shape.last
                if not way.since <= last < way.until:
                    tallies = self.usage.tallies([way.shape.id], way.since, way.until)
                    last = max((each.last for each in tallies), default=0)
                for column in (None, *self._uses(way)) if last else ():
                    found[row][column] = max(last, found[row].get(column, 0))
        return found

    def _touching(self, node: Node, way: _Way) -> list[Use]:
        uses = self._uses(way)
        if not node.column:
            return [use for each in uses.values() for use in each]
        own = (use for use in uses.get(node.column, ()) if _may_overlap(use.path, node.path))
        return [*own, *uses.get(ANY_COLUMN, ())]

    def _uses_now(self, way: _Way) -> dict[str, list[Use]]:
        """A renamed column's readers also stay with its old name, which may be given again."""
        uses = self.usage.uses(way.shape.id)
        if way.is_by_position and uses:
            return {ANY_COLUMN: [MAY_USE_ANY]}
        for old, new in way.later_names:
            if new and old in uses:
                moved = [use._replace(column=new) for use in uses[old]]
                uses = {**uses, new: [*uses.get(new, ()), *moved]}
        return uses

    def _ways(self, tables: dict[int, str]) -> dict[int, list[_Way]]:
        former = {row: list(self._former_names(row)) for row in tables}
        folders = self._same_files(tables)
        rows = {*tables, *(r.dataset for found in former.values() for r, _ in found)}
        by_dataset, by_folder = defaultdict(list), defaultdict(list)
        for shape in self.usage.shapes(rows.union(*folders.values()), tables.values()):
            if shape.last >= self._since:
                by_dataset[shape.dataset].append(shape)
                by_folder[shape.folder].append(shape)
        found: dict[int, list[_Way]] = defaultdict(list)
        for row, name in tables.items():
            for shape in by_dataset.get(row, ()):
                found[row] += self._eras(shape, FOREVER, self._renamed.get(row, []))
            for renaming, later in former[row]:
                for shape in by_dataset.get(renaming.dataset, ()):
                    if shape.cluster == renaming.cluster:
                        found[row] += self._eras(shape, renaming.at, later)
            for shape in (each for e in folders.get(row, ()) for each in by_dataset.get(e, ())):
                found[row].append(_Way(shape, self._since, FOREVER, (), self.is_text(row)))
            for shape in by_folder.get(name, ()):
                is_by_position = self.is_text(shape.dataset)
                found[row].append(_Way(shape, self._since, FOREVER, (), is_by_position))
        return found

    def _eras(self, shape: Shape, until: int, renamed: Sequence[Renaming]) -> Iterator[_Way]:
        """One for each stretch of time between two renamings of columns."""
        own = [each for each in renamed if each.cluster == shape.cluster and each.at > self._since]
        since = self._since
        for position, end in enumerate([*(min(each.at, until) for each in own), until]):
            if since < end and since <= shape.last:
                yield _Way(shape, since, end, tuple(each.columns for each in own[position:]))
            since = max(since, end)

    def _former_names(self, row: int) -> Iterator[tuple[Renaming, list[Renaming]]]:
        """The renamings that its readers have followed, each with those of columns on the way."""
        waiting = [(row, FOREVER, "", self._renamed.get(row, []))]
        while waiting:
            name, until, cluster, later = waiting.pop()
            for arrival in self._arrivals.get(name, ()):
                if arrival.at < until and cluster in ("", arrival.cluster):
                    own = self._renamed.get(arrival.dataset, [])
                    renamed = [each for each in own if each.at <= arrival.at]
                    renamed += [each for each in later if each.at > arrival.at]
                    yield arrival, renamed
                    waiting.append((arrival.dataset, arrival.at, arrival.cluster, renamed))

    def _same_files(self, tables: dict[int, str]) -> dict[int, set[int]]:
        """For each dataset, the other folders whose queries may have met its files."""
        if not self._folders:
            return {}
        lying = [(row, str(folder_of(each))) for row, each in self.usage.locations(tables)]
        undescribed = tables.keys() - {row for row, _ in lying}
        pairs = Journal(self._store.database, self._scope).located(undescribed)
        names = self._names.of({folder for _, folder in pairs})
        lying += [(row, names[folder]) for row, folder in pairs if row in undescribed]
        lying += [(row, name) for row, name in tables.items() if "/" in name]
        found: dict[int, set[int]] = defaultdict(set)
        for row, folder in lying:
            found[row] |= set(self._folders.seeing(folder)) - {row}
        return found

    def is_text(self, table: int) -> bool:
        """Whether a table's files keep columns by position, so that a reader by path names them."""
        described = self._store.datasets.get(self._names.identity(table))
        return bool(described and described.location and is_text(described))

    @cached_property
    def _folders(self) -> FolderTree | None:
        return FolderTree(found) if (found := self.usage.folders_queried()) else None

    @cached_property
    def _renamings(self) -> list[Renaming]:
        return self.usage.renamings()

    @cached_property
    def _arrivals(self) -> dict[int | None, list[Renaming]]:
        """Where another table has taken the old name, the readers stay with that name."""
        followed = (each for each in self._renamings if each.to and not each.is_refilled)
        return _grouped((each.to, each) for each in followed)

    @cached_property
    def _renamed(self) -> dict[int | None, list[Renaming]]:
        return _grouped((each.dataset, each) for each in self._renamings if each.columns)


def _grouped(pairs: Iterable[tuple[int | None, Renaming]]) -> dict[int | None, list[Renaming]]:
    found = defaultdict(list)
    for key, renaming in pairs:
        found[key].append(renaming)
    return found


def _may_overlap(one: Path, other: Path) -> bool:
    """Either may have been spelled without the steps into maps."""
    shown = (tuple(e for e in path if e not in (paths.VALUES, paths.KEYS)) for path in (one, other))
    return paths.overlap(one, other) or paths.overlap(*shown)
