"""The tables and columns that are written and not read, and the flows that have stopped running."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.answers.basis import Basis, basis
from spark_atlas_bridge.answers.edges import VIEWS
from spark_atlas_bridge.answers.nesting import FolderTree
from spark_atlas_bridge.answers.queries import Queries
from spark_atlas_bridge.answers.watching import Watch
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.lineage.uses import ANY_COLUMN
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.dependents import Dependents
from spark_atlas_bridge.store.journal import Journal
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import FlowState, Scope
from spark_atlas_bridge.times import timestamp

NOT_READ, STOPPED = "not read", "stopped"

_NEVER_RUN_AGAIN = VIEWS | {Operation.LINK.value, Operation.CREATE_TABLE_LIKE.value}
_ONLY_SPARK = "Only Spark under the listener is seen, and no other engine or person who reads."


class Idle(NamedTuple):
    """A table or column that nothing reads, or one job's flow into a table that runs no more."""

    name: str
    reason: str
    certain: bool
    doubt: str  # if it is not certain, why a reader may have been missed
    table: str
    job: str  # that last wrote it
    last_written: int  # epoch milliseconds
    last_read: int | None = None  # by a query, before the time asked about


class Unused(list[Idle]):
    """By name."""

    basis: Basis

    def __init__(self, found: Iterable[Idle], rests_on: Basis) -> None:
        super().__init__(found)
        self.basis = rests_on


def unused(store: Store, scope: Scope, since: int) -> Unused:
    with store.database.snapshot():
        flows = store.processes.states(Dependents(store.database).lineages(), scope)
        flows = [each for each in flows if each.operation != Operation.LOCATION]
        watch = Watch(store, scope, since)
        found = [
            *_not_read(store, scope, flows, since, watch.doubt()),
            *_stopped(store, flows, since),
        ]
        found.sort(key=lambda each: (each.table, each.name, each.reason, each.job))
        return Unused(found, basis(store, scope, (), [*watch.notes(), _ONLY_SPARK]))


def _not_read(
    store: Store, scope: Scope, flows: Sequence[FlowState], since: int, doubt: str
) -> Iterator[Idle]:
    written = {f.output: f for f in sorted(flows, key=lambda f: f.last_run) if f.is_current}
    dependents, names = Dependents(store.database), Names(store.database).of(written)
    queried = Queries(store, scope).last_reads(names)
    used = _used_by_writes(store, scope, [f for f in flows if _may_read(f, since)], names)
    first_seen, columns = dependents.first_seen(written), defaultdict(set)
    for row, column in dependents.columns(written):
        columns[row].add(column.lower())
    for row, flow in written.items():
        table, last = names[row], queried.get(row, {})
        read = used[row] | {column for column, at in last.items() if at >= since}
        unread = [None] if None not in read else [] if ANY_COLUMN in read else columns[row] - read
        why_not = doubt or _too_new(first_seen[row], since)
        for each in unread:
            name = f"{table}.{each}" if each else table
            at = max(last.get(each, 0), last.get(ANY_COLUMN, 0)) or None
            yield Idle(name, NOT_READ, not why_not, why_not, table, flow.job, flow.last_run, at)


def _too_new(first_seen: int, since: int) -> str:
    return f"it has been known only since {timestamp(first_seen)}" if first_seen > since else ""


def _may_read(flow: FlowState, since: int) -> bool:
    """A view needs its tables for as long as it is there. When a script runs is not known."""
    if flow.operation in VIEWS or not flow.ran:
        return flow.is_current or not (flow.ran or flow.output_is_dropped)
    return flow.last_run >= since


def _used_by_writes(
    store: Store, scope: Scope, flows: Sequence[FlowState], names: dict[int, str]
) -> dict[int, set[str | None]]:
    """The columns of each dataset that the flows read, and None if they read it for another."""
    dependents, lineages = Dependents(store.database), {each.lineage for each in flows}
    used: dict[int, set[str | None]] = defaultdict(set)
    for output, dataset, may_need_any in dependents.inputs(lineages):
        if dataset != output:
            used[dataset] |= {None, ANY_COLUMN} if may_need_any else {None}
    for dataset, column in dependents.columns_read(lineages):
        used[dataset].add(column)

    # The same files may have been read under another name, and in text also by position.
    journal = Journal(store.database, scope)
    pairs = journal.located(names)
    folders = FolderTree(each for each in journal.folders_read() if None in used[each[0]])
    folder_names = Names(store.database).of({folder for _, folder in pairs})
    lying = [(table, folder_names[folder]) for table, folder in pairs]
    lying += [(row, name) for row, name in names.items() if "/" in name]
    met = [(row, other) for row, name in lying for other in folders.seeing(name)]
    met += [(folder, table) for table, folder in pairs if None in used[table]]
    queries = Queries(store, scope)
    for row, other in met:
        used[row] |= used[other]
        if queries.is_text(row) or queries.is_text(other):
            used[row].add(ANY_COLUMN)
    return used


def _stopped(store: Store, flows: Sequence[FlowState], since: int) -> Iterator[Idle]:
    """A job that still writes the table in any way has only changed."""
    latest = {
        (flow.output, flow.cluster, flow.job): flow
        for flow in sorted(flows, key=lambda each: each.last_run)
        if flow.ran and flow.operation not in _NEVER_RUN_AGAIN
    }
    stopped = [each for each in latest.values() if each.is_current and each.last_run < since]
    names = Names(store.database).of({each.output for each in stopped})
    for flow in stopped:
        name = names[flow.output]
        yield Idle(name, STOPPED, True, "", name, flow.job, flow.last_run)
