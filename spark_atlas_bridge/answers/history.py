"""What happened to a table, column or field, from the facts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spark_atlas_bridge.answers.basis import Basis, basis
from spark_atlas_bridge.answers.field_names import type_at
from spark_atlas_bridge.answers.following import beyond
from spark_atlas_bridge.answers.names import Node, dataset_id
from spark_atlas_bridge.answers.steps import own_kind
from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import ADDS_COLUMNS, ONLY_READ, Fact, Flow, What, before
from spark_atlas_bridge.lineage.model import ColumnLineage, Lineage, Operation, Strand, System
from spark_atlas_bridge.lineage.types import UNKNOWN
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.facts import Facts, in_order
from spark_atlas_bridge.store.names import Names
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.runs import shown_writes
from spark_atlas_bridge.store.values import Values, earliest_kept
from spark_atlas_bridge.times import timestamp

# Of any other system, a job's write describes only the columns that it used.
_DESCRIBED_WHOLE = (System.TABLE, System.PATH)


class Occurrence(NamedTuple):
    """One line of a history."""

    at: int  # epoch milliseconds
    event: str  # write, failure, create, truncate, drop, rename, purge, flow change, schema change
    job: str
    detail: str
    application: str = ""  # empty if nothing ran, as for a loaded script
    user: str = ""
    cluster: str = ""
    operation: str = ""  # the rest are of a write
    sources: tuple[
        str, ...
    ] = ()  # tables for a table, columns for a column, and fields for a field
    rows: int | None = None


class History(list[Occurrence]):
    """Newest first."""

    name: str
    basis: Basis

    def __init__(self, found: Iterable[Occurrence], name: str, rests_on: Basis) -> None:
        super().__init__(found)
        self.name = name
        self.basis = rests_on


def history(store: Store, scope: Scope, node: Node) -> History:
    with store.database.snapshot():
        clusters = [scope.cluster] if scope.cluster else Names(store.database).clusters(node.row)
        found = [each for cluster in clusters for each in _in_cluster(store, node, cluster)]
        kept = earliest_kept(store.database)
        cuts = [f"Before {timestamp(kept)}, only what was still current is kept."] if kept else []
        rests_on = basis(store, scope, ((e.job, e.at) for e in found if e.event != "purge"), cuts)
    found.sort(key=lambda each: each.at)
    return History(reversed(found), node.name, rests_on)


def _in_cluster(store: Store, node: Node, cluster: str) -> Iterator[Occurrence]:
    dataset, database = dataset_id(store, node), store.database
    past = Facts(database, store.datasets, Values(database, store.datasets, cluster))
    shown: dict[int, list[Flow]] = defaultdict(list)
    for at, flow in shown_writes(database, dataset, cluster):
        shown[at].append(flow)
    facts = in_order(f for f in past.between(dataset, before(0)) if ONLY_READ not in f.detail)
    teller = _Teller(node, cluster)
    for fact in facts:
        yield from teller.tell(fact, shown.get(fact.run.at, []))
    # A write to a table's folder, or to a folder's table, is a fact of that other name.
    for at in sorted(shown.keys() - {fact.run.at for fact in facts}):
        for flow in (each for each in shown[at] if each.run.at == at):
            yield from teller.write(flow.run, flow.lineage, flow.rows, is_own=False)
    inputs = {fact.lineage.key: fact.lineage.inputs for fact in facts if fact.lineage}
    for key, at in past.purges(dataset).items():
        named = f" from {_listed(inputs[key])}" if inputs.get(key) else ""
        yield Occurrence(at, "purge", "purge", f"a process{named} was removed", cluster=cluster)


_Edges = dict[str, set[str]]  # for each column, its sources with their kinds


class _Teller:
    """Takes one dataset's facts in order, and remembers enough to tell what each one changes."""

    def __init__(self, node: Node, cluster: str) -> None:
        self._column, self._path = node.column, node.path
        self._cluster = cluster
        self._types: dict[str, str] = {}
        self._writes: list[tuple[tuple[str, ...], _Edges]] = []  # the distinct ones, latest last
        self._last_overwrite: object = None
        self._known: dict[int, tuple[Lineage, _Edges]] = {}  # by `id`, as hashing is slow

    def tell(self, fact: Fact, shown: list[Flow]) -> Iterator[Occurrence]:
        """`shown` are the flows that the graph has for the fact's time."""
        run = fact.run
        if fact.what is What.CREATE and not fact.lineage:
            yield self._told(run, "create", "")
        yield from self._schema(fact)
        match fact.what:
            case What.WRITE | What.CREATE if fact.lineage:
                own = [f.lineage for f in shown if (f.run.job, f.run.at) == (run.job, run.at)]
                yield from self.write(run, own[0] if len(own) == 1 else fact.lineage, fact.rows)
            case What.FAILURE:
                yield self._told(run, "failure", " ".join(fact.detail))
            case What.TRUNCATE:
                yield self._told(run, "truncate", "")
            case What.DROP:
                yield self._told(run, "drop", "")
            case What.LEAVE:
                yield self._told(run, "rename", f"to {fact.other}")
            case What.ARRIVE:
                yield self._told(run, "rename", f"from {fact.other}")
                for flow in shown:
                    yield from self.write(run, flow.lineage, flow.rows)
            case What.RENAME_COLUMN:
                yield from self._column_renamed(run, *fact.detail)

    def write(
        self, run: Run, lineage: Lineage, rows: int | None, is_own: bool = True
    ) -> Iterator[Occurrence]:
        column, edges = self._column, self._edges(lineage)
        if column:
            columns = (each for each in lineage.columns if each.target.name == column)
            strands = (strand for each in columns for strand in self._strands(each))
            sources = tuple(
                sorted({paths.shown(s.source, s.path if self._path else ()) for s in strands})
            )
        else:
            sources = tuple(map(str, lineage.inputs))
        if column and lineage.columns and not (edges or lineage.replaces_all):
            return
        if is_own and (change := self._change(sources, edges, lineage)):
            yield self._told(run, "flow change", change)
        detail = lineage.operation.value.replace("_", " ")
        detail += f" from {_listed(sources)}" if sources else ""
        detail += "" if rows is None else f", {rows:,} rows"
        told = self._told(run, "write", detail)
        yield told._replace(operation=lineage.operation.value, sources=sources, rows=rows)

    def _edges(self, lineage: Lineage) -> _Edges:
        if id(lineage) not in self._known:
            edges: _Edges = defaultdict(set)
            for each in lineage.columns:
                if self._column in ("", each.target.name):
                    edges[each.target.name] |= set(self._described(each))
            self._known[id(lineage)] = lineage, edges
        return self._known[id(lineage)][1]

    def _described(self, column: ColumnLineage) -> Iterator[str]:
        for strand in self._strands(column):
            kind = own_kind(strand.effect.kind, column.kind.value)
            part = f" in {paths.shown(column.target.name, strand.target)}" if strand.target else ""
            yield f"{paths.shown(strand.source, strand.path)} ({kind}{part})"

    def _strands(self, column: ColumnLineage) -> Iterator[Strand]:
        """Those that lead to the field, each from no more of its source than gets there."""
        for each in column.strands():
            if paths.overlap(each.target, self._path):
                yield each._replace(path=each.path + beyond(self._path, each.target, each.effect))

    def _change(self, sources: tuple[str, ...], edges: _Edges, lineage: Lineage) -> str:
        """Statements that take turns in each run are no change, once each has been seen."""
        if lineage.operation is Operation.CREATE_TABLE_LIKE:
            return ""
        write, known = (sources, edges), self._writes
        is_new = write not in known
        if lineage.replaces_all:
            is_new |= self._last_overwrite not in (None, write)
            self._last_overwrite = write
        self._writes = [*(each for each in known if each != write), write]
        if not (is_new and known):
            return ""
        was, had = known[-1]
        parts = [f"now reads {name}" for name in sources if name not in was and not self._column]
        parts += [f"does not read {n}" for n in was if n not in sources and not self._column]
        parts += [
            f"{name} from {_listed(edges.get(name, ()))}, was from {_listed(had.get(name, ()))}"
            for name in {**edges, **had}
            if edges.get(name) != had.get(name)
        ]
        return "; ".join(parts)

    def _schema(self, fact: Fact) -> Iterator[Occurrence]:
        if not (fact.description and fact.description.columns):
            return
        was = self._types
        is_partial = ADDS_COLUMNS in fact.detail or bool(
            fact.lineage and fact.dataset.system not in _DESCRIBED_WHOLE
        )
        said = {each.name.lower(): each.type for each in fact.description.columns}
        now = {**(was if is_partial else {}), **{n: t or was.get(n, "") for n, t in said.items()}}
        self._types = now if was or not is_partial else {}
        changes = {name: f"added {name} {now[name]}".rstrip() for name in now if name not in was}
        changes |= {name: f"removed {name}" for name in was if name not in now}
        changes |= {
            name: f"{name} is {now[name]}, was {old}"
            for name, old in was.items()
            if old and now.get(name, old) != old
        }
        if self._path and self._column in was.keys() & now.keys():
            changes = self._field_changes(was[self._column], now[self._column])
        told = [text for name, text in changes.items() if self._column in ("", name)]
        if told and was:
            yield self._told(fact.run, "schema change", "; ".join(told))

    def _field_changes(self, column_was: str, column_is: str) -> dict[str, str]:
        name = paths.shown(self._column, self._path)
        old, new = (type_at(each, self._path) for each in (column_was, column_is))
        if old == new or not column_was:
            return {}
        if UNKNOWN in (old, new):
            return {self._column: f"{self._column} is {column_is}, was {column_was}"}
        changed = f"{name} is {new}, was {old}" if old else f"added {name} {new}"
        return {self._column: changed if new else f"removed {name}"}

    def _column_renamed(self, run: Run, old: str, new: str) -> Iterator[Occurrence]:
        known = self._types.pop(old, None)
        if new and known is not None:
            self._types[new] = known
        if self._column in ("", old, new):
            detail = f"renamed {old} to {new}" if new else f"removed {old}"
            yield self._told(run, "schema change", detail)

    def _told(self, run: Run, event: str, detail: str) -> Occurrence:
        return Occurrence(run.at, event, run.job, detail, run.application, run.user, self._cluster)


def _listed(names: Iterable[object]) -> str:
    return ", ".join(sorted(map(str, names))) or "nothing"
