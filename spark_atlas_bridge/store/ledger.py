"""The flows that each running application ran, which at its end tell what its job has left."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.events import Flow, Rename, Run, Settle, Write
from spark_atlas_bridge.lineage.model import DatasetId, Operation
from spark_atlas_bridge.store.database import Database, now

_CRASHED_AFTER = 30 * 24 * 3600 * 1000


@dataclass(frozen=True, slots=True)
class _Step:
    """What happened to `dataset`. A read or a write has no time, so repeating it adds no row."""

    dataset: DatasetId
    run: Run | None = None
    read: bool = False
    flow: Flow | None = None  # it was written
    replaces_all: bool = False
    has_gaps: bool = False
    renamed_to: DatasetId | None = None  # by the net effect of the application's renames
    also_called: DatasetId | None = None  # by any rename, even one that was undone


@dataclass
class _Output:
    runs: dict[str, Run] = field(default_factory=dict)  # by job: a server runs many
    flows: dict[str, set[str]] = field(default_factory=dict)
    replaced_all: bool = False
    has_gaps: bool = False


class Ledger:
    """In the store, so that a restarted worker knows what its predecessor saw."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def add(
        self, application: str, ran: Iterable[Write | Rename], recorded: Iterable[Write | Rename]
    ) -> None:
        """`ran` is what Spark did, and `recorded` its net effect.

        Only the first tells when rows were copied into a staging table.
        """
        self._db.each(
            "INSERT INTO ledger VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (application, step)"
            " DO UPDATE SET at = excluded.at WHERE excluded.at < at",
            [
                (application, codec.encode(step), change.run.at, now())
                for changes, steps in ((ran, _as_run), (recorded, _as_recorded))
                for change in changes
                if change.run.job_is_certain
                for step in steps(change)
            ],
        )

    def settlements(self, application: str) -> list[Settle]:
        # In the order run, as a write that was held is noted late.
        rows = self._db.rows(
            "SELECT step, at FROM ledger WHERE application = ? ORDER BY at, id", application
        )
        try:
            steps = [codec.decode(_Step, text) for text, _ in rows]
        except codec.Undecodable:  # what it ran is not fully known, so nothing may be retired
            return []
        return [
            Settle(
                replace(run, at=rows[0][1]),
                dataset,
                tuple(Flow(key, tuple(sorted(columns))) for key, columns in output.flows.items()),
                output.replaced_all,
            )
            for dataset, output in _outputs(steps).items()
            if not output.has_gaps
            for run in output.runs.values()
        ]

    def forget(self, application: str) -> None:
        self._db.rows(
            "DELETE FROM ledger WHERE application = ? OR application IN"
            " (SELECT application FROM ledger GROUP BY application HAVING max(noted_at) < ?)",
            application,
            now() - _CRASHED_AFTER,
        )


def _as_run(change: Write | Rename) -> Iterator[_Step]:
    if isinstance(change, Rename):
        yield _Step(change.old, change.run, also_called=change.new)
    elif change.lineage.operation is not Operation.CREATE_TABLE_LIKE:  # a template gives no rows
        yield from (_Step(dataset, read=True) for dataset in change.lineage.inputs)


def _as_recorded(change: Write | Rename) -> Iterator[_Step]:
    if isinstance(change, Rename):
        yield _Step(change.old, renamed_to=change.new)
        return
    yield from _as_run(change)
    lineage = change.lineage
    yield _Step(
        lineage.output,
        replace(change.run, at=0),
        flow=Flow(lineage.key, tuple(column.key for column in lineage.columns)),
        replaces_all=lineage.replaces_all,
        has_gaps=bool(lineage.gaps),
    )


def _outputs(steps: Sequence[_Step]) -> dict[DatasetId, _Output]:
    outputs: dict[DatasetId, _Output] = {}
    read = _outliving_a_rename(steps)
    for step in steps:
        if step.read:
            read.add(step.dataset)
        elif step.renamed_to:
            outputs.pop(step.dataset, None)
            if step.dataset in read:
                read.add(step.renamed_to)
            if step.renamed_to in outputs:  # it now holds rows that this run did not write
                outputs[step.renamed_to].replaced_all = False
        elif step.flow and step.run:
            output = outputs.setdefault(step.dataset, _Output())
            output.runs[step.run.job] = step.run
            output.flows.setdefault(step.flow.key, set()).update(step.flow.column_keys)
            output.has_gaps |= step.has_gaps
            # Rows that were read before being overwritten may live on, here or downstream.
            output.replaced_all |= step.replaces_all and step.dataset not in read
    return outputs


def _outliving_a_rename(steps: Sequence[_Step]) -> set[DatasetId]:
    """The tables whose rows were renamed away, and then read at any time or renamed back."""
    read = {step.dataset for step in steps if step.read}
    first_names: dict[DatasetId, DatasetId] = {}
    found = set()
    for step in steps:
        if step.also_called:
            first = first_names[step.also_called] = first_names.pop(step.dataset, step.dataset)
            if step.also_called in read or step.also_called == first:
                found.add(first)
    return found
