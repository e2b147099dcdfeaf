"""Reads the changes that release 0.1.0 wrote, into a store or a spool, as today's."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import naming, rewriting
from spark_atlas_bridge.lineage.events import Change, Describe, Rename, Write
from spark_atlas_bridge.lineage.model import ColumnId, ColumnLineage, DatasetId, Lineage, System


def changes(text: str | bytes) -> list[Change]:
    """What one change of format 1 comes to. Raises `Undecodable`."""
    return _changes(_object(text))


def unwrapped(text: str | bytes) -> tuple[list[Change], dict[str, Any]]:
    """The same for a spooled or a held change, with the fields around it."""
    fields = _object(text)
    return _changes(_object(json.dumps(fields.pop("change", None)))), fields


@lru_cache(maxsize=4096)
def folded(dataset: DatasetId) -> DatasetId:
    """Today's name. In format 1, each dated folder was a dataset of its own."""
    return naming.path(str(dataset)) if dataset.system is System.PATH else dataset


def with_folded_names(lineage: Lineage) -> Lineage:
    """To overwrite one day's folder leaves the other days' rows in the folded dataset."""
    if folded(lineage.output) != lineage.output:
        lineage = replace(lineage, replaces_all=False)
    for old in {lineage.output, *lineage.inputs, *(each.id for each in lineage.datasets)}:
        if folded(old) != old:
            lineage = rewriting.renamed(lineage, old, folded(old))
    return lineage


def as_carried(change: Change, renames: Iterable[Rename]) -> Change:
    """A write that one of the renames carried to its new name gets the time of that rename.

    Format 1 left it the time of its run, and today the rename would end it as the name's old rows.
    """
    if isinstance(change, Write):
        for rename in renames:
            if rename.new == change.lineage.output and change.run.at < rename.run.at:
                before = rewriting.renamed(change.lineage, rename.new, rename.old)
                if before.key in rename.carried:
                    return replace(change, run=replace(change.run, at=rename.run.at))
    return change


def _object(text: str | bytes) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (RecursionError, ValueError):
        raise codec.Undecodable from None
    if not isinstance(found, dict):
        raise codec.Undecodable
    return found


def _changes(fields: dict[str, Any]) -> list[Change]:
    def decoded(**more: object) -> Change:
        return codec.decode_change(json.dumps(fields | more))

    if fields.get("@") != "Settle":
        return [_folded_change(decoded(through_folders=fields.get("beyond", [])))]
    # A `Settle` told that a job had ended. Only if it had replaced all rows does that end a flow.
    if not fields.get("replaced_all"):
        return []
    output = codec.decode(DatasetId, json.dumps(fields.get("output")))
    kinds = ("Truncate", "Retire") if folded(output) == output else ()
    return [decoded(**{"@": kind, "dataset": output}) for kind in kinds]


def _folded_change(change: Change) -> Change:
    match change:
        case Write(lineage=lineage):
            # Only by way of a staging table can it have read its output, whose rows then live on.
            if lineage.output in lineage.inputs:
                lineage = replace(lineage, replaces_all=False)
            through = tuple(map(_with_folded_target, change.through_folders))
            return replace(change, lineage=with_folded_names(lineage), through_folders=through)
        case Describe(dataset=dataset) if folded(dataset.id) != dataset.id:
            return Describe(change.run, replace(dataset, id=folded(dataset.id)))
    return change


def _with_folded_target(column: ColumnLineage) -> ColumnLineage:
    return column._replace(target=ColumnId(folded(column.target.dataset), column.target.name))
