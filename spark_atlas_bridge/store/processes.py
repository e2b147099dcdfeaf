"""Reading flows and processes back from the store, as they are now or were at some time."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage import rewriting, rule
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import Step, What
from spark_atlas_bridge.lineage.model import ColumnLineage, DatasetId, Lineage, Operation
from spark_atlas_bridge.lineage.passages import passage_at
from spark_atlas_bridge.lineage.rule import Cutoffs
from spark_atlas_bridge.store.database import Database
from spark_atlas_bridge.store.datasets import Datasets, identity
from spark_atlas_bridge.store.entries import FOREVER
from spark_atlas_bridge.store.graph import Graph

_PAGE = 200
_LAST_OF_FLOW = """(e.timeline, e.at, e.sequence) = (
    SELECT timeline, at, sequence FROM entries INDEXED BY entries_by_flow
    WHERE flow = f.id AND at <= ?2 ORDER BY at DESC, timeline DESC, sequence DESC LIMIT 1)"""
_LAST_OF_DATASET = """(c.timeline, c.at, c.sequence) = (
    SELECT timeline, at, sequence FROM entries
    WHERE timeline = f.timeline AND at <= ?2 ORDER BY at DESC, sequence DESC LIMIT 1)"""
_IS_DROPPED = f"c.step IN ({Step.DROPPED:d}, {Step.LEFT:d})"
_STATES = f"""SELECT f.id, f.lineage, f.timeline, process_key, output, operation, cluster,
    j.name, user, is_certain, ran, coalesce(e.ran_at, e.at), e.rows, e.at,
    c.rows_cutoff, c.definition_cutoff, {_IS_DROPPED}, e.step != {Step.WRITTEN:d},
    e.step = {Step.WITHDRAWN:d}
    FROM json_each(?1) n CROSS JOIN flows f ON f.lineage = n.value
    CROSS JOIN lineages l ON l.id = f.lineage CROSS JOIN timelines t ON t.id = f.timeline
    CROSS JOIN jobs j ON j.id = f.job
    CROSS JOIN entries e ON {_LAST_OF_FLOW} CROSS JOIN entries c ON {_LAST_OF_DATASET}
    WHERE cluster = coalesce(?3, cluster)
    AND (?4 OR e.step != {Step.WITHDRAWN:d} OR operation = '{Operation.LOCATION.value}')"""


class Scope(NamedTuple):
    """The moment and the cluster that a question is about."""

    at: int = FOREVER
    cluster: str | None = None  # None for all of them


@dataclass(slots=True, eq=False)
class FlowState:
    """One job's flow with one lineage, at the moment of a `Scope`. Times are epoch milliseconds."""

    id: int
    lineage: int  # its row, as are `timeline` and `output`
    timeline: int
    process_key: str
    output: int
    operation: str
    cluster: str
    job: str
    user: str
    job_is_certain: bool
    ran: bool  # not so if it was only loaded from a script, linked or imported
    last_run: int
    rows: int | None
    written_at: int  # later than `last_run` if a rename has brought it here since
    rows_cutoff: int
    definition_cutoff: int
    output_is_dropped: bool
    has_moved: bool  # its table was renamed or has left its folder, so its rows have other names
    is_withdrawn: bool  # it has moved because an input or a column did
    is_current: bool = False

    def __post_init__(self) -> None:
        self.is_current = not self.has_moved and self.holds_run(self.written_at)

    @property
    def is_former_location(self) -> bool:
        """Whether it joined a table and its folder, until the table was renamed or dropped."""
        return bool(self.has_moved) and self.operation == Operation.LOCATION

    def holds_run(self, at: int) -> bool:
        """Whether the output may still hold what this flow wrote at that time."""
        cutoffs = Cutoffs(self.rows_cutoff, self.definition_cutoff)
        return rule.is_current(self.operation, at, cutoffs)


class Process(NamedTuple):
    """An output and its inputs in one cluster. A column appears once for each of its lineages."""

    lineage: Lineage
    run: Run  # the last, where a real one outranks a loaded script; without its application
    rows: int | None
    jobs: tuple[str, ...]
    superseded: bool  # all of its flows have ended
    ran: bool  # not so if it was only loaded from a script, linked or imported
    cluster: str


class Outline(NamedTuple):
    """A process without its columns, which is much quicker to read."""

    key: str
    output: DatasetId
    inputs: tuple[DatasetId, ...]
    job: str  # of its last run
    first_run: int
    last_run: int
    operation: str
    superseded: bool
    cluster: str


class Processes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def clusters(self) -> list[str]:
        """Those in which anything is known."""
        return sorted(name for (name,) in self._db.rows("SELECT DISTINCT cluster FROM timelines"))

    def states(
        self, lineages: Iterable[int], scope: Scope, withdrawn: bool = False
    ) -> list[FlowState]:
        """The flows that have these lineages; with `withdrawn`, also under inputs' old names."""
        rows = self._db.rows(_STATES, json.dumps(list(lineages)), *scope, withdrawn)
        return [FlowState(*row) for row in rows]

    def all(self, scope: Scope | None = None, ended: bool = False) -> Iterator[Process]:
        """In the order first seen; with `ended`, also the flows whose rows are gone."""
        return map(self.of, self.flows(scope, ended))

    def flows(self, scope: Scope | None = None, ended: bool = False) -> Iterator[list[FlowState]]:
        """The same as `all`, as a list of flows for each process."""
        return self._flows(self._lineages("1"), scope, ended)

    def count(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT process_key) FROM lineages"))

    def writing(
        self, dataset: DatasetId, scope: Scope | None = None, ended: bool = False
    ) -> list[Process]:
        return list(map(self.of, self.flows_into(dataset, scope, ended)))

    def flows_into(
        self, dataset: DatasetId, scope: Scope | None = None, ended: bool = False
    ) -> list[list[FlowState]]:
        """A list for each process."""
        groups = self._lineages("output = (SELECT id FROM datasets WHERE name = ?)", str(dataset))
        return list(self._flows(groups, scope, ended))

    def outlines(self, scope: Scope) -> Iterator[Outline]:
        """In the order first seen, ended ones included."""
        for flows in self.flows(scope, ended=True):
            last = max(flows, key=_rank)
            inputs = self._db.rows(
                "SELECT identity FROM inputs JOIN datasets ON id = dataset WHERE lineage = ?",
                last.lineage,
            )
            first_run = self._db.value(
                "SELECT min((SELECT min(at) FROM entries WHERE flow = value)) FROM json_each(?)",
                json.dumps([flow.id for flow in flows]),
            )
            yield Outline(
                last.process_key,
                self._output(last),
                tuple(sorted(identity(text) for (text,) in inputs)),
                last.job,
                first_run or last.last_run,
                max(flow.written_at for flow in flows),
                last.operation,
                not any(flow.is_current for flow in flows),
                last.cluster,
            )

    def of(self, flows: Sequence[FlowState]) -> Process:
        """The process that some of its flows add up to."""
        ranked = sorted(flows, key=_rank)
        query = "SELECT CAST(text AS BLOB) FROM texts WHERE id = ?"
        rows = reversed(dict.fromkeys(flow.lineage for flow in reversed(ranked)))
        lineages = [codec.decode(Lineage, self._db.value(query, r), lenient=True) for r in rows]
        lineage, last = lineages[-1], ranked[-1]
        if len(lineages) > 1:
            columns: dict[object, ColumnLineage] = {}
            for column in (column for each in lineages for column in each.columns):
                key = column.key, column.kind
                columns[key] = column.with_strands_of(columns.get(key, column))
            merged = rewriting.combined(lineages)
            sql = next((each.sql for each in reversed(lineages) if each.sql), "")
            lineage = replace(merged, columns=tuple(columns.values()), sql=sql)
        return Process(
            lineage,
            Run(last.job, last.last_run, bool(last.job_is_certain), last.user),
            last.rows,
            tuple(sorted({flow.job for flow in flows})),
            not any(flow.is_current for flow in flows),
            bool(last.ran),
            last.cluster,
        )

    def _lineages(self, condition: str, *parameters: object) -> list[list[int]]:
        rows = self._db.rows(
            f"SELECT json_group_array(id) FROM lineages WHERE {condition}"
            " GROUP BY process_key ORDER BY min(id)",
            *parameters,
        )
        return [json.loads(text) for (text,) in rows]

    def _flows(
        self, groups: Sequence[list[int]], scope: Scope | None, ended: bool
    ) -> Iterator[list[FlowState]]:
        """Reads a page at a time, so that a slow consumer does not keep writers waiting."""
        scope = scope or Scope()
        for start in range(0, len(groups), _PAGE):
            page = groups[start : start + _PAGE]
            position = {lineage: at for at, group in enumerate(page) for lineage in group}
            found = defaultdict(list)
            for flow in self.states(position, scope):
                if flow.is_current or (ended and not self._only_passed(flow)):
                    found[position[flow.lineage], flow.cluster].append(flow)
            yield from (found[key] for key in sorted(found))

    def _only_passed(self, flow: FlowState) -> bool:
        """Whether its rows are shown elsewhere, as those of a bridged or a renamed table are."""
        if flow.has_moved:
            return True
        past, output = Graph(self._db, Datasets(self._db), flow.cluster, ""), self._output(flow)
        passage = passage_at(past, output, (flow.written_at, What.WRITE))
        return bool(passage and passage.hides(output))

    def _output(self, flow: FlowState) -> DatasetId:
        return identity(self._db.value("SELECT identity FROM datasets WHERE id = ?", flow.output))


def _rank(flow: FlowState) -> tuple[object, ...]:
    """The highest is the one to show."""
    return flow.is_current, flow.ran, flow.last_run, flow.job
