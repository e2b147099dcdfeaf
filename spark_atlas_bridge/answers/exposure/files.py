"""Files and messages keep no schema of ours, so each reader may give their columns other names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from spark_atlas_bridge.answers.exposure.marks import ANY, ROWS, Layout, Spot, Trace, Via
from spark_atlas_bridge.lineage import folders
from spark_atlas_bridge.lineage.model import Dataset, Lineage, Operation, ReadOrder, System
from spark_atlas_bridge.lineage.privacy.columns import is_mask
from spark_atlas_bridge.lineage.states import behind_gap

MESSAGES = "kafka"
OTHER_NAMES = "it is read under other column names than it was written with"
NESTED = "one of the two paths lies within the other"
LYING_THERE = Via(Operation.LOCATION.value)

_DELIMITED = "delimited"  # Hive's text, whose separator is seldom a comma
_NAMED = frozenset({"avro", "delta", "hudi", "iceberg", "orc", "paimon", "parquet"})
_WHOLE_RECORD = frozenset({"value", "content"})  # as the sources text and binaryFile name it
_ENVELOPE = frozenset(
    {"key", "value", "headers", "topic", "partition", "offset", "timestamp", "timestamptype"}
)


def format_of(dataset: Dataset) -> str:
    if dataset.provider not in ("", "hive"):
        return dataset.provider
    serde = dataset.storage.serde.lower() if dataset.storage else ""
    named = (each for each in (*sorted(_NAMED), "json") if each in serde)
    return _DELIMITED if folders.is_text(dataset) else next(named, "")


def layout_of(write: Lineage, described: Collection[Dataset]) -> Layout:
    """`described` are the output's descriptions at any time."""
    names = tuple(each.target.name for each in write.columns)
    if write.output.system is System.KAFKA:
        return Layout(names, MESSAGES)
    formats = set(map(format_of, described))
    keys = {s.target[0] for each in write.columns for s in each.fields if s.target}
    return Layout(names, formats.pop() if len(formats) == 1 else "", frozenset(keys))


def is_raw(column: str) -> bool:
    """Whether it is a name that Spark gives to what has none."""
    return column in _WHOLE_RECORD or _is_numbered(column)


def misread(spot: Spot, read: Collection[str], written: Collection[str] = ()) -> list[Spot]:
    """Where a reader with these columns may find the spot under another name.

    `written` are the names that any write has used there. A schema may grow between two writes.
    """
    assert spot.layout
    column, path, state, (names, form, keys) = *spot[:3], spot.layout
    others = [each for each in read if each not in names and each != "_metadata"]
    state = behind_gap(state)
    if form == "json" and others == ["value"]:  # each line as text
        return [Spot("value", (column, *path), state)]
    if form == "text" and others == ["value"]:
        return [Spot("value", path, state)]
    if form == "text" and path and path[0] in keys and keys.issuperset(others):  # parsed as JSON
        return [Spot(each, path[1:], state) for each in others if each == path[0]]
    if form == "csv" and column in names and all(map(_is_numbered, others)) and others != ["_c0"]:
        # Partition columns are not in the files, and it is not known which they are.
        numbers, last = [int(each[2:]) for each in others], names.index(column)
        first = last - max(len(names) - 1 - max(numbers, default=0), 0)
        return [Spot(f"_c{each}", path, state) for each in numbers if first <= each <= last]
    return [Spot(each, (), state) for each in _any_of(spot, others, read, written)]


def by_order(spot: Spot, order: ReadOrder) -> set[str] | None:
    """The names under which a read of CSV finds the spot, or None if its order does not tell."""
    assert spot.layout
    column, (_, stored, partitions) = spot.column, order
    written = [each for each in spot.layout.columns if each not in partitions]
    if column in partitions:
        return {column}
    if column not in written or len(stored) == 1 < len(written):  # lines may be cut otherwise
        return None
    found = set(stored[written.index(column) :][:1])
    if len(stored) >= len(written):
        return found
    # It leaves out the last columns, or has passed over the folders that hold some.
    return found | {column}.intersection(stored) if set(stored) <= set(written) else None


def _any_of(
    spot: Spot, others: list[str], read: Collection[str], written: Collection[str]
) -> list[str]:
    column, form = spot.column, spot.layout and spot.layout.format
    if form == MESSAGES:
        return [each for each in others if each == "value" or each not in _ENVELOPE]
    if is_mask(column) and (masks := list(filter(is_mask, others))):
        return masks  # a reader that names only some of them numbers them otherwise
    if form in _NAMED:
        return [each for each in others if each in _WHOLE_RECORD]
    if column in read:
        return []
    return [each for each in others if is_raw(column) or is_raw(each) or each not in written]


def _is_numbered(column: str) -> bool:
    return column.startswith("_c") and column[2:].isdigit()


def in_folder(traces: Iterable[Trace], table: Dataset, folder: int) -> Iterator[Trace]:
    """A table's marks, as those of its files."""
    layout = Layout(tuple(each.name.lower() for each in table.columns), format_of(table))
    for trace in traces:
        if trace.spot.column != ROWS:
            yield Trace(folder, trace.spot._replace(layout=layout), LYING_THERE, trace)


def in_nested(traces: Iterable[Trace], folder: int) -> Iterator[Trace]:
    """It is not known which files a read of another path has met."""
    for trace in traces:
        column, path, state, _ = trace.spot
        if column != ROWS:
            yield Trace(folder, Spot(column, path, behind_gap(state)), LYING_THERE, trace, NESTED)


def in_table(
    traces: Iterable[Trace], table: Dataset, row: int, added: Collection[str] = ()
) -> Iterator[Trace]:
    """The marks of files, as a table over them shows them. It may have got the columns `added`."""
    names = [each.name.lower() for each in table.columns]
    for trace in traces:
        column, path, state, layout = trace.spot
        if column == ROWS:
            continue
        if column == ANY or not names:
            same, others = [column], list[Spot]()
        elif layout and folders.is_text(table):
            same, unsure = _by_position(column, layout, table)
            others = [Spot(each, (), behind_gap(state)) for each in unsure]
        else:
            same = [column] if column in names or column in added else []
            others = misread(trace.spot, names) if layout else []
        for name in same:
            yield Trace(row, Spot(name, path, state), LYING_THERE, trace)
        for spot in others:
            yield Trace(row, spot, LYING_THERE, trace, OTHER_NAMES)


def _by_position(column: str, layout: Layout, table: Dataset) -> tuple[list[str], list[str]]:
    """The columns that hold it, and those that may."""
    partitions = {each.name.lower() for each in table.columns if each.partition}
    if column in partitions:
        return [column], []
    stored = [name for each in table.columns if (name := each.name.lower()) not in partitions]
    written = [each for each in layout.columns if each not in partitions]
    is_cut_alike = layout.format in ("", _DELIMITED, "csv", "text") and (len(stored) > 1) == (
        len(written) > 1
    )
    if column not in written or not is_cut_alike:
        return ([column], []) if column in stored and len(stored) > 1 else ([], stored)
    return stored[written.index(column) :][:1], []
