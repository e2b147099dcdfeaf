"""Files and messages keep no schema of ours, so each reader may give their columns other names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from spark_atlas_bridge.answers.exposure.marks import ANY, ROWS, Layout, Spot, Trace, Via
from spark_atlas_bridge.lineage import folders
from spark_atlas_bridge.lineage.model import Dataset, Operation
from spark_atlas_bridge.lineage.privacy.columns import is_mask
from spark_atlas_bridge.lineage.states import behind_gap

MESSAGES = "kafka"
OTHER_NAMES = "it is read under other column names than it was written with"
NESTED = "one of the two paths lies within the other"
LYING_THERE = Via(Operation.LOCATION.value)

_TEXT = "csv"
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
    return _TEXT if folders.is_text(dataset) else next(named, "")


def is_raw(column: str) -> bool:
    """Whether it is a name that Spark gives to what has none."""
    return column in _WHOLE_RECORD or (column.startswith("_c") and column[2:].isdigit())


def mistaken_for(spot: Spot, read: Collection[str], written: Collection[str] = ()) -> list[str]:
    """Those of a reader's columns that may hold the spot under another name.

    `written` are the names that any write has used there. A schema may grow between two writes.
    """
    assert spot.layout
    column, (names, form) = spot.column, spot.layout
    others = [each for each in read if each not in names and each != "_metadata"]
    if form == MESSAGES:
        return [each for each in others if each == "value" or each not in _ENVELOPE]
    if is_mask(column) and (masks := list(filter(is_mask, others))):
        return masks  # a reader that names only some of them numbers them otherwise
    if form in _NAMED:
        return [each for each in others if each in _WHOLE_RECORD]
    if column in read:
        return []
    return [each for each in others if is_raw(column) or is_raw(each) or each not in written]


def misread(trace: Trace, column: str) -> Trace:
    spot = Spot(column, (), behind_gap(trace.spot.state), trace.spot.layout)
    return Trace(trace.dataset, spot, trace.via, trace.before or trace, OTHER_NAMES)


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
            same, others = [column], list[str]()
        elif layout and folders.is_text(table):
            same, others = _by_position(column, layout, table)
        else:
            same = [column] if column in names or column in added else []
            others = mistaken_for(trace.spot, names) if layout else []
        for name in same:
            yield Trace(row, Spot(name, path, state), LYING_THERE, trace)
        for name in others:
            yield Trace(row, Spot(name, (), behind_gap(state)), LYING_THERE, trace, OTHER_NAMES)


def _by_position(column: str, layout: Layout, table: Dataset) -> tuple[list[str], list[str]]:
    """The columns that hold it, and those that may."""
    partitions = {each.name.lower() for each in table.columns if each.partition}
    if column in partitions:
        return [column], []
    stored = [name for each in table.columns if (name := each.name.lower()) not in partitions]
    written = [each for each in layout.columns if each not in partitions]
    is_cut_alike = layout.format in ("", _TEXT, "text") and (len(stored) > 1) == (len(written) > 1)
    if column not in written or not is_cut_alike:
        return ([column], []) if column in stored and len(stored) > 1 else ([], stored)
    return stored[written.index(column) :][:1], []
