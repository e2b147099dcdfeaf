"""A process's flows, each with its job and its times, kept on the process for `import atlas`.

Entities and links cannot say which job wrote what, nor hold fields, indirect columns or gaps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import pieces, rows
from spark_atlas_bridge.destinations.atlas.mappings import dataset_from_json
from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import ColumnLineage, DatasetId, Lineage, Operation, Strand

PREFIX = "bridgeFlows"
_MOST_FLOWS = 32  # a job that has the date in its name is a new one each night
_MOST_RUNS = 6
_OF_A_GUID = 8


class Flow(NamedTuple):
    """One job's writes with one lineage."""

    lineage: Lineage
    job: str
    user: str
    happened: bool  # not so for a script or a link
    runs: dict[int, int]  # the first and the last few, each with the emptying that followed, or 0
    withdrawn: int = 0  # runs up to then are shown under other names
    reads: Mapping[int, int] = {}  # by run, its `Write.read_at` if that was earlier

    @property
    def last_run(self) -> int:
        return max(self.runs)


class Journal(NamedTuple):
    flows: tuple[Flow, ...] = ()
    guids: Mapping[DatasetId, str] = {}  # their beginnings, by which a rename is noticed
    is_outline: bool = False  # it had no room for the columns

    def with_flows(self, flows: Iterable[Flow]) -> Journal:
        """Joins those that are the same, and puts the last to run last."""
        joined: dict[object, Flow] = {}
        for flow in flows:
            key = (flow.lineage, flow.job, flow.user, flow.happened)
            old = joined.get(key, flow)
            runs = sorted((flow.runs | old.runs).items())
            del runs[1 : 1 - _MOST_RUNS]
            reads = {**flow.reads, **old.reads}
            joined[key] = flow._replace(
                reads={at: reads[at] for at, _ in runs if at in reads},
                runs=dict(runs),
                withdrawn=max(flow.withdrawn, old.withdrawn),
            )
        in_order = sorted(joined.values(), key=lambda flow: (flow.last_run, flow.job))
        return self._replace(flows=tuple(in_order[-_MOST_FLOWS:]))

    def rewritten(self, rewrite: Callable[[Lineage], Lineage]) -> Journal:
        """With what one of `rewriting`'s functions does to a lineage."""
        guids = {
            rewrite(Lineage(Operation.INSERT, dataset, ())).output: guid
            for dataset, guid in self.guids.items()
        }
        flows = (flow._replace(lineage=rewrite(flow.lineage)) for flow in self.flows)
        return self._replace(guids=guids).with_flows(flows)

    def after_writes(self, writes: Sequence[Write]) -> Journal:
        journal = self.with_flows([*self.flows, *map(_flow, writes)])
        return journal.rewritten(_outline) if self.is_outline else journal

    def after_endings(self, emptyings: Sequence[int], withdrawn: Mapping[str, int]) -> Journal:
        """`withdrawn` has times by the keys of column lineage."""

        def ended(flow: Flow) -> Flow:
            runs = {
                at: min((each for each in (*emptyings, known) if each > at), default=0)
                for at, known in flow.runs.items()
            }
            columns = flow.lineage.columns if withdrawn else ()
            at = max((withdrawn.get(each.key, 0) for each in columns), default=0)
            return flow._replace(runs=runs, withdrawn=max(at, flow.withdrawn))

        return self._replace(flows=tuple(map(ended, self.flows)))


def read(facts: Facts, names: Mapping[str, DatasetId] | None = None) -> Journal | None:
    """`names` has by guid what the datasets are called now, as a hook may have renamed them."""
    now = {guid[:_OF_A_GUID]: dataset for guid, dataset in (names or {}).items()}
    try:
        named, lineages, flows, is_outline = pieces.read(facts, PREFIX)
        datasets = [now.get(guid) or dataset_from_json(fields) for fields, guid in named]
        found = [rows.lineage(each, datasets) for each in lineages]
        return Journal(
            tuple(
                Flow(found[lineage], job, user, happened, dict(runs), withdrawn, dict(reads))
                for lineage, job, user, happened, runs, withdrawn, reads in flows
            ),
            {dataset: guid for dataset, (_, guid) in zip(datasets, named, strict=True)},
            is_outline,
        )
    except (ValueError, TypeError, IndexError):  # there is none, or a steward has edited it
        return None


def written(facts: Facts, journal: Journal) -> Facts:
    """The facts with as much of the journal as fits. Its children have the rest."""
    for each in _ever_shorter(journal):
        if found := pieces.written(facts, PREFIX, _as_json(each)):
            return found
    return pieces.without(facts, PREFIX)


def restored(write: Write, facts: Facts, is_wanted: Callable[[Flow], bool]) -> list[Write]:
    """The flows that a write stands for, which was put together from a process's entities."""
    journal, lineage = read(facts), write.lineage
    flows = [] if not journal or journal.is_outline else list(filter(is_wanted, journal.flows))
    known = {column.target for flow in flows for column in flow.lineage.columns}
    if (
        not flows
        or any(flow.lineage.key != lineage.key for flow in flows)
        or any(column.target not in known for column in lineage.columns)
    ):
        return [write]
    behind: dict[object, list[Strand]] = {}
    for column in lineage.columns:  # Atlas shows the tables that were behind its folders
        traced = (source for source in column.sources if source.dataset not in lineage.inputs)
        behind.setdefault(column.target, []).extend(
            Strand((), s, (), Effect.OPENED) for s in traced
        )

    def with_traced(column: ColumnLineage) -> ColumnLineage:
        if not (traced := behind.get(column.target)):
            return column
        fields = tuple(sorted({*column.strands(), *traced}))
        return column._replace(sources=tuple(sorted({s.source for s in fields})), fields=fields)

    return [
        replace(
            write,
            run=replace(write.run, job=flow.job, user=flow.user),
            read_at=flow.reads.get(flow.last_run, flow.last_run),
            lineage=replace(
                flow.lineage, columns=tuple(map(with_traced, flow.lineage.columns)), sql=lineage.sql
            ),
        )
        for flow in flows
    ]


def held_before(at: int) -> Callable[[Flow], bool]:
    return lambda flow: any(
        ran <= at and not 0 < ended < at and not ran <= flow.withdrawn < at
        for ran, ended in flow.runs.items()
    )


def _flow(write: Write) -> Flow:
    lineage, run = write.lineage, write.run
    inputs = set(lineage.inputs)
    columns = tuple(
        each
        if all(source.dataset in inputs for source in each.sources)
        else each.with_sources(lambda source: source if source.dataset in inputs else None)
        for each in lineage.columns
    )
    bare = replace(lineage.bare().as_append(), columns=columns, sql="")
    reads = {run.at: write.read_at} if 0 < write.read_at < run.at else {}
    return Flow(bare, run.job, run.user, rule.happened(run), {run.at: 0}, reads=reads)


def _ever_shorter(journal: Journal) -> Iterator[Journal]:
    yield journal
    terse = journal.rewritten(_without_expressions)
    yield terse
    current = [flow for flow in terse.flows if not flow.runs[flow.last_run]]
    yield terse._replace(flows=tuple(current or terse.flows[-1:]))
    yield journal.rewritten(_outline)._replace(is_outline=True)


def _without_expressions(lineage: Lineage) -> Lineage:
    def terse(column: ColumnLineage) -> ColumnLineage:
        bare = column._replace(expression="")
        return bare if bare.strands() == column.strands() else column

    return replace(lineage, columns=tuple(map(terse, lineage.columns)))


def _outline(lineage: Lineage) -> Lineage:
    return replace(lineage, columns=())


def _as_json(journal: Journal) -> list[object]:
    numbers: dict[DatasetId, int] = {}
    lineages = {each: n for n, each in enumerate(dict.fromkeys(f.lineage for f in journal.flows))}
    table = [rows.of_lineage(e, lambda d: numbers.setdefault(d, len(numbers))) for e in lineages]
    flows = [
        (lineages[lineage], *who, list(runs.items()), withdrawn, list(reads.items()))
        for lineage, *who, runs, withdrawn, reads in journal.flows
    ]
    named = [(each, journal.guids.get(each, "")[:_OF_A_GUID]) for each in numbers]
    return [named, table, flows, journal.is_outline]
