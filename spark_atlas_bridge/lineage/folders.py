"""A table and its folder are two names for the same rows, so columns pass between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from spark_atlas_bridge.lineage import naming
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
    feeds: dict[ColumnId, set[ColumnId]] = defaultdict(set)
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
                    feeds[column.target].update(column.sources)
    read = {source for column in lineage.columns for source in column.sources} if feeds else set()
    return tuple(
        ColumnLineage(column, sources, Kind.TRANSFORM)
        for column in sorted(read & feeds.keys())
        if (sources := _table_columns_behind(column, feeds))
    )


def _table_columns_behind(
    start: ColumnId, feeds: dict[ColumnId, set[ColumnId]]
) -> tuple[ColumnId, ...]:
    seen, waiting = {start}, [start]
    while waiting:
        fresh = feeds.get(waiting.pop(), set()) - seen
        seen |= fresh
        waiting += fresh
    return tuple(sorted(each for each in seen if each.dataset.system not in WITHOUT_COLUMN_TYPES))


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
