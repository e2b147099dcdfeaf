"""Renames in a catalog that cannot rename: its flows are written again under the new names.

The store does the same for the flows that it knows, but a driver's store may be empty.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.claims import (
    KEPT_FOLDER,
    OUTPUT,
    WHOLE,
    Claim,
    Item,
    cutoffs_in,
)
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.events import Rename, RenameColumn, Run, Withdraw, Write
from spark_atlas_bridge.lineage.model import (
    ColumnId,
    ColumnLineage,
    Dataset,
    Gap,
    Kind,
    Lineage,
    Operation,
    System,
    TableType,
)
from spark_atlas_bridge.lineage.rule import Cutoffs

_EARLIER_GAP = Gap("the statement had a gap before the rename")


class Link(NamedTuple):
    label: str  # of the source in `Claim.names`
    source: str
    target: str
    expression: str = ""


class Recorded(NamedTuple):
    """A process as it is read back from a catalog."""

    claim: Claim
    links: Mapping[str, Link]  # by mark
    sql: str = ""

    @property
    def ends(self) -> Lineage | None:
        """None unless the claim names all of them, which those of release 0.1.0 do not."""
        if not (output := self.claim.names.get(OUTPUT)):
            return None
        # An edge from a table to itself is not always drawn.
        for inputs in self.claim.inputs, {*self.claim.inputs, output}:
            lineage = Lineage(Operation.INSERT, output, tuple(sorted(inputs)), sql=self.sql)
            if lineage.key == self.claim.process:
                return lineage
        return None

    def before(self, at: int, cutoffs: Cutoffs | None = None) -> dict[Item, int]:
        """Returns the current items that last ran before `at`."""
        return {item: ran for item, ran in self.claim.current(cutoffs).items() if ran < at}


def held(into: Sequence[Recorded], at: int) -> list[tuple[Recorded, dict[Item, int]]]:
    """Returns the processes whose rows a table held just before `at`, and their items."""
    cutoffs = cutoffs_in(each.claim for each in into).before(at)
    return [
        (each, items)
        for each in into
        if each.claim.operation != Operation.CREATE_TABLE_LIKE  # which gives no rows
        and (items := each.before(at, cutoffs))
    ]


def carried(process: Recorded, items: Mapping[Item, int], rename: Rename) -> Iterator[Write]:
    """The rows reach the new name at the rename, so no earlier overwrite of it removes them.

    In a folder they lay all along, so there they keep their times.
    """
    is_folder = rename.new.system is System.PATH
    for write, _ in _writes(process, items if is_folder else dict.fromkeys(items, rename.run.at)):
        lineage = rewriting.renamed(write.lineage, rename.old, rename.new)
        folder = process.claim.names.get(KEPT_FOLDER)
        if folder and rename.new.system is System.TABLE and rename.new != rename.old:
            table = Dataset(rename.new, type=TableType.EXTERNAL, location=str(folder))
            lineage = replace(lineage, datasets=(table,))
        yield replace(write, lineage=lineage)


def followed(
    process: Recorded, rename: Rename | RenameColumn, not_before: int
) -> Iterator[Write | Withdraw]:
    """Shows the process under the new name, as of `not_before` at least, and withdraws the old."""
    at = rename.run.at
    items = {item: max(ran, not_before) for item, ran in process.before(at).items()}
    withdrawn: list[Withdraw] = []
    for write, keys in _writes(process, items):
        old = write.lineage
        gone: tuple[str, ...] = ()
        if isinstance(rename, Rename):
            new = rewriting.renamed(old, rename.old, rename.new)
        else:
            new = rewriting.with_column_renamed(old, rename.dataset, rename.old, rename.new)
            kept = set(new.columns)
            gone = tuple(key for column, key in keys.items() if column not in kept)
        if new != old:
            yield replace(write, lineage=new)
            withdrawn.append(Withdraw(rename.run, old.output, old.key, gone))
    yield from dict.fromkeys(withdrawn)


def _writes(
    process: Recorded, items: Mapping[Item, int]
) -> Iterator[tuple[Write, dict[ColumnLineage, str]]]:
    """Yields a write for each time and operation, with the keys that its columns are kept under."""
    claim, ends = process.claim, process.ends
    if ends is None:
        return
    groups: dict[tuple[int, str], dict[tuple[str, str], list[Link]]] = {}
    for item, at in items.items():
        columns = groups.setdefault((at, item.operation), defaultdict(list))
        link = process.links.get(item.mark) if item.mark != WHOLE else None
        if link and link.label in claim.names:
            columns[item.column, link.target.lower()].append(link)
    for (at, apart), columns in sorted(groups.items()):
        keys = {_column(claim, links): key for (key, _), links in columns.items()}
        lineage = replace(
            ends,
            operation=_operation(apart, claim.operation),
            columns=tuple(keys),
            gaps=(_EARLIER_GAP,) if claim.has_gaps else (),
        )
        yield Write(Run(claim.job, at, bool(claim.sole_job), "", claim.application), lineage), keys


def _operation(apart: str, latest: str) -> Operation:
    """Writing it again must not remove rows, nor change how the rule times it."""
    plain = set(Operation) - {Operation.LINK, Operation.LOCATION, Operation.CREATE_TABLE_LIKE}
    return Operation(apart or (latest if latest in plain else Operation.INSERT))


def _column(claim: Claim, links: Sequence[Link]) -> ColumnLineage:
    sources = {ColumnId(claim.names[each.label], each.source.lower()) for each in links}
    target, expression = links[0].target.lower(), links[0].expression
    kind = Kind.TRANSFORM if expression else Kind.COPY
    return ColumnLineage(
        ColumnId(claim.names[OUTPUT], target), tuple(sorted(sources)), kind, expression
    )
