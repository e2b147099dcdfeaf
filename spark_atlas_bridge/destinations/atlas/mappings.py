"""The column lineage of a process that touches a folder or topic, kept on the process itself.

Atlas has no entities for such columns, and the next driver may have an empty store.
"""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import rows
from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.lineage.folders import WITHOUT_COLUMN_TYPES
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    DatasetId,
    Kind,
    Lineage,
    Operation,
    System,
)

_PREFIX = "bridgeMapping"  # and a number, as a custom attribute holds 500 characters
_PIECE = 500
_MOST_PIECES = 52  # Atlas keeps all custom attributes in one indexed text of about 32 KB
_LONGEST_EXPRESSION = 100


class Span(NamedTuple):
    """When one column was written in one way."""

    first: int
    last: int
    ended: int = 0  # the first cutoff that is known to follow `last`


class Mapping(NamedTuple):
    output: DatasetId
    inputs: tuple[DatasetId, ...]
    columns: dict[ColumnLineage, Span]  # those of the last run come last, in their order

    def lineage(self, operation: Operation, wanted: Callable[[Span], bool]) -> Lineage:
        columns = tuple(column for column, span in self.columns.items() if wanted(span))
        return Lineage(operation, self.output, self.inputs, columns)

    def rewritten(self, rewrite: Callable[[Lineage], Lineage]) -> Mapping:
        """With what one of `rewriting`'s functions does to a lineage."""
        bare = rewrite(Lineage(Operation.INSERT, self.output, self.inputs))
        columns = {
            new: span
            for old, span in self.columns.items()
            for new in rewrite(Lineage(Operation.INSERT, self.output, self.inputs, (old,))).columns
        }
        return Mapping(bare.output, bare.inputs, columns)


def is_needed(lineage: Lineage) -> bool:
    return any(each.system in WITHOUT_COLUMN_TYPES for each in (lineage.output, *lineage.inputs))


def after_write(before: Mapping | None, lineage: Lineage, at: int) -> Mapping:
    columns = dict(before.columns) if before else {}
    known = {(column.key, column.fields): column for column in columns}
    for column in lineage.columns:
        old = known.get((column.key, column.fields), column)
        span = columns.get(old, Span(at, at))
        if at < span.last:
            columns[old] = span._replace(first=min(at, span.first))
        else:
            columns.pop(old, None)
            # Only column lineage that is traced anew shows the expression.
            is_shown = lineage.output.system not in WITHOUT_COLUMN_TYPES
            expression = column.expression if is_shown else ""
            if len(expression) > _LONGEST_EXPRESSION:
                expression = ""
            columns[column._replace(expression=expression)] = Span(span.first, at)
    return Mapping(lineage.output, lineage.inputs, columns)


def after_cutoffs(mapping: Mapping, cutoffs: Iterable[int]) -> Mapping:
    def ended(span: Span) -> Span:
        later = (at for at in (*cutoffs, span.ended) if at > span.last)
        return span._replace(ended=min(later, default=0))

    return mapping._replace(columns={each: ended(span) for each, span in mapping.columns.items()})


def read(facts: Facts) -> Mapping | None:
    if f"{_PREFIX}0" not in facts:
        return None
    text = "".join(facts.get(f"{_PREFIX}{number}", "") for number in range(_MOST_PIECES))
    try:
        names, inputs, spans, table = json.loads(zlib.decompress(base64.b64decode(text)))
        datasets = list(map(dataset_from_json, names))
        columns = {
            ColumnLineage(
                ColumnId(datasets[0], target),
                sources,
                Kind(kind),
                expression,
                rows.strands(fields, sources),
            ): Span(*spans[span])
            for target, named, kind, expression, span, *fields in table
            for sources in [tuple(ColumnId(datasets[number], name) for number, name in named)]
        }
        return Mapping(datasets[0], tuple(datasets[number] for number in inputs), columns)
    except (ValueError, TypeError, IndexError, zlib.error):  # a steward has edited it
        return None


def written(facts: Facts, mapping: Mapping) -> Facts | None:
    """The facts with this mapping, or None if it is too large without fields and ended columns."""
    current = {column: span for column, span in mapping.columns.items() if not span.ended}
    whole = {column._replace(fields=()): span for column, span in current.items()}
    for columns in (mapping.columns, current, whole):
        text = _text(mapping._replace(columns=columns))
        if len(text) <= _PIECE * _MOST_PIECES:
            pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
            others = {key: value for key, value in facts.items() if not key.startswith(_PREFIX)}
            return others | {f"{_PREFIX}{number}": piece for number, piece in enumerate(pieces)}
    return None


def dataset_from_json(fields: list[object]) -> DatasetId:
    """The reverse of `json.dumps` on a dataset's identity."""
    system, parts, scheme, authority = fields
    if not isinstance(parts, list):
        raise TypeError(parts)
    return DatasetId(System(system), tuple(parts), str(scheme), str(authority))


def _text(mapping: Mapping) -> str:
    sources = (source.dataset for column in mapping.columns for source in column.sources)
    named = dict.fromkeys((mapping.output, *mapping.inputs, *sources))
    names = {each: number for number, each in enumerate(named)}
    spans = {each: number for number, each in enumerate(dict.fromkeys(mapping.columns.values()))}
    table = [
        (
            column.target.name,
            [(names[source.dataset], source.name) for source in column.sources],
            column.kind,
            column.expression,
            spans[span],
            *rows.of_strands(column),
        )
        for column, span in mapping.columns.items()
    ]
    whole = [list(names), [names[each] for each in mapping.inputs], list(spans), table]
    packed = zlib.compress(json.dumps(whole, separators=(",", ":")).encode(), 9)
    return base64.b64encode(packed).decode()
