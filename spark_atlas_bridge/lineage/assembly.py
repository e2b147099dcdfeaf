"""Puts together the `Lineage` of one write from what either reader has traced."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from spark_atlas_bridge.lineage.derivation import Derivation
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    Dataset,
    DatasetId,
    Gap,
    Lineage,
    Operation,
)
from spark_atlas_bridge.lineage.naming import shares_rows
from spark_atlas_bridge.lineage.strands import recorded


def assembled(
    operation: Operation,
    output: Dataset,
    inputs: Mapping[DatasetId, Dataset],
    columns: Sequence[tuple[str, Derivation, str]],
    indirect: Set[ColumnId],
    gaps: Iterable[str],
    replaces_all: bool,
    **of_text: Any,
) -> Lineage:
    """`columns` has each target's name, value and expression; `gaps` are the whole statement's.

    A column that feeds a target is not also indirect. A write that reads its own output, under
    any name, may write the old rows back, and so does not replace all. `of_text` has the fields
    of `Lineage` that only SQL text gives.
    """
    may_rewrite = replaces_all and operation is not Operation.LOCATION
    rewrites_all = may_rewrite and any(shares_rows(output, each) for each in inputs.values())
    of_columns = [Gap(gap, name) for name, value, _ in columns for gap in sorted(value.gaps)]
    known = {**inputs, output.id: output}
    return Lineage(
        operation,
        output.id,
        tuple(sorted(inputs)),
        tuple([recorded(ColumnId(output.id, name), value, text) for name, value, text in columns]),
        tuple(sorted(set(indirect).difference(*[value.sources for _, value, _ in columns]))),
        (*of_columns, *map(Gap, dict.fromkeys(gaps))),
        replaces_all and not rewrites_all,
        datasets=tuple([known[dataset] for dataset in sorted(known)]),
        rewrites_all=rewrites_all,
        **of_text,
    )
