"""A table and its folder are two names for the same rows, so columns pass between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from spark_atlas_bridge.lineage import derivation, naming, strands
from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    Gap,
    Kind,
    Lineage,
    Operation,
    System,
    TableType,
)

WITHOUT_COLUMN_TYPES = frozenset({System.PATH, System.KAFKA, System.HBASE})
"""Atlas has no entities for the columns of these."""

_LONGEST_CHAIN = 50  # of folders, which are followed by recursion
_TEXT_PROVIDERS = frozenset({"csv", "text"})
_TEXT_SERDES = ("LazySimpleSerDe", "OpenCSVSerde", "MultiDelimitSerDe", "RegexSerDe")
_READERS_NAME_THEM = Gap("text files keep columns by position, and each reader names them itself")


@lru_cache(maxsize=4096)
def folder_of(location: str) -> DatasetId:
    """The dataset that a table's location belongs to. A dated folder is only a part of it."""
    return naming.path(location)


def after_rename(table: Dataset, name: DatasetId) -> Dataset | None:
    """A managed table moves to the folder of its new name. None if that is unknown."""
    if table.type is not TableType.MANAGED:
        return replace(table, id=name)
    parent, _, last = table.location.rpartition("/")
    if last != table.id.parts[-1] or table.id.parts[:-1] != name.parts[:-1]:
        return None
    return replace(table, id=name, location=f"{parent}/{name.parts[-1]}")


def into_table(folder: Dataset, table: Dataset) -> Lineage:
    """The flow from a folder to a table over it. It has no columns where they cannot be paired."""
    names = [column.name.lower() for column in table.columns]
    pairs = list(zip(names, names, strict=True))
    if is_text(table):
        partitions = {column.name.lower() for column in table.columns if column.partition}
        written = [n for column in folder.columns if (n := column.name.lower()) not in partitions]
        stored = [name for name in names if name not in partitions]
        pairs = [*zip(written, stored, strict=False), *((n, n) for n in sorted(partitions))]
        pairs = pairs if written else []
    return _copies(folder.id, table.id, pairs)


def into_folder(table: Dataset, folder: DatasetId) -> Lineage:
    """The flow from a table to its folder, for those who read the files by path."""
    names = [column.name.lower() for column in table.columns]
    pairs = list(zip(names, names, strict=True))
    if not is_text(table):
        return _copies(table.id, folder, pairs)
    unnamed = [(n, f"_c{at}") for at, n in enumerate(names) if not table.columns[at].partition]
    return _copies(table.id, folder, pairs + unnamed, (_READERS_NAME_THEM,))


def traced_through(
    lineage: Lineage, writers: Callable[[DatasetId], Iterable[Lineage]]
) -> tuple[ColumnLineage, ...]:
    """For each column that a write reads in a folder or topic, the table columns that feed it."""
    if lineage.output.system in WITHOUT_COLUMN_TYPES:
        return ()
    feeds: dict[ColumnId, list[ColumnLineage]] = defaultdict(list)
    visited, waiting = set(), list(lineage.inputs)
    while waiting:
        dataset = waiting.pop()
        if dataset.system in WITHOUT_COLUMN_TYPES and dataset not in visited:
            visited.add(dataset)
            for writer in writers(dataset):
                if lineage.operation is Operation.LOCATION and writer.inputs == (lineage.output,):
                    continue  # the way back from the table, which adds nothing
                waiting += writer.inputs
                for column in writer.columns:
                    feeds[column.target].append(column)
    read = {source for column in lineage.columns for source in column.sources} if feeds else set()
    behind = _Behind(feeds)
    return tuple(
        strands.recorded(column, value, "")
        for column in sorted(read & feeds.keys())
        if (value := behind.value(column)).sources
    )


def looked_through(
    columns: Iterable[ColumnLineage], traced: Iterable[ColumnLineage]
) -> Iterator[ColumnLineage]:
    """With what `traced_through` found in place of their sources in folders and topics."""
    values = {each.target: strands.replayed(each) for each in traced}

    def behind(source: ColumnId) -> Derivation:
        return values.get(source) or derivation.read(source)

    for each in columns:
        if values.keys().isdisjoint(each.sources):
            yield each
        else:
            yield strands.recorded(each.target, strands.replayed(each, behind), each.expression)


class _Behind:
    """What the columns of folders hold, in terms of the columns of tables."""

    def __init__(self, feeds: Mapping[ColumnId, list[ColumnLineage]]) -> None:
        self._feeds = feeds
        self._values: dict[ColumnId, Derivation] = {}
        self._open: set[ColumnId] = set()

    def value(self, column: ColumnId) -> Derivation:
        if column.dataset.system not in WITHOUT_COLUMN_TYPES:
            return derivation.read(column)
        if column in self._open or len(self._open) > _LONGEST_CHAIN:
            return self._anywhere(column)
        if column not in self._values:
            self._open.add(column)
            found = [strands.replayed(each, self.value) for each in self._feeds.get(column, ())]
            self._values[column] = derivation.either(found)
            self._open.remove(column)
        return self._values[column]

    def _anywhere(self, start: ColumnId) -> Derivation:
        """For a folder that feeds itself: every part takes every source."""
        seen, waiting = {start}, [start]
        while waiting:
            fresh = {s for each in self._feeds.get(waiting.pop(), ()) for s in each.sources} - seen
            seen |= fresh
            waiting += fresh
        tables = (each for each in seen if each.dataset.system not in WITHOUT_COLUMN_TYPES)
        return derivation.decrypted([derivation.read(each) for each in tables], "")


def is_text(table: Dataset) -> bool:
    # Spark gives a table of any other provider a text serde too, which it never uses.
    is_hives = table.provider in ("", "hive") and table.storage
    return table.provider in _TEXT_PROVIDERS or bool(
        is_hives and table.storage and table.storage.serde.endswith(_TEXT_SERDES)
    )


def _copies(
    source: DatasetId,
    target: DatasetId,
    pairs: Iterable[tuple[str, str]],
    gaps: tuple[Gap, ...] = (),
) -> Lineage:
    columns = tuple(
        ColumnLineage(ColumnId(target, new), (ColumnId(source, old),), Kind.COPY)
        for old, new in pairs
    )
    return Lineage(Operation.LOCATION, target, (source,), columns, gaps=gaps)
