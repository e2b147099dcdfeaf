"""One of our own processes as facts: its journal, and whatever else its column lineage shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge import codec
from spark_atlas_bridge.destinations.atlas import journal, mappings, processes, times
from spark_atlas_bridge.destinations.atlas.journal import Flow
from spark_atlas_bridge.destinations.atlas.processes import GAPS, KEY
from spark_atlas_bridge.destinations.atlas.times import OWN_RUN, SUPERSEDED, WITHDRAWN, Facts
from spark_atlas_bridge.destinations.entities import Stored
from spark_atlas_bridge.importers.atlas.server import Server, is_live
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.lineage.facts import REDEFINED, Fact, What
from spark_atlas_bridge.lineage.folders import WITHOUT_COLUMN_TYPES
from spark_atlas_bridge.lineage.model import ColumnLineage, Gap, Kind, Lineage, Operation

Span = tuple[int, int]  # a last run, and when its rows were removed or 0


def journaled(server: Server, process: Stored) -> list[Flow]:
    names = server.datasets(process, "inputs") | server.datasets(process, "outputs")
    found = journal.read(process.facts, names)
    flows = list(found.flows) if found else []
    return [each for each in flows if each.job] or flows  # one that was inferred has no job


def besides(
    server: Server, process: Stored, children: Sequence[Stored], flows: Sequence[Flow]
) -> list[Flow]:
    """What no flow explains: lineage of release 0.1.0, or of a column that a hook has renamed."""
    facts, run = process.facts, processes.run_of(process.facts)
    if not (whole := flows[-1].lineage if flows else _outline(server, process)):
        return []
    known = [column for flow in flows for column in flow.lineage.columns]
    edges = {(column.target, source) for column in known for source in column.sources}
    last = (times.last_run(facts), times.read(facts, SUPERSEDED))
    by_span: dict[Span, list[ColumnLineage]] = defaultdict(list, {} if flows else {last: []})
    for column, span in _columns(server, process, children, known):
        shown = column.with_sources(lambda each: each if each.dataset in whole.inputs else None)
        if any((shown.target, source) not in edges for source in shown.sources):
            by_span[span].append(shown)
    return [
        Flow(lineage, run.job, run.user, rule.happened(run), {at: ended})
        for (at, ended), columns in by_span.items()
        for lineage in [replace(whole, columns=tuple(sorted(set(columns))))]
    ]


def facts_of(process: Stored, flows: Sequence[Flow]) -> Iterator[Fact]:
    """A process that was deleted while it was current has been purged, and gives none."""
    facts, marked = process.facts, times.read(process.facts, SUPERSEDED)
    if not flows or not (marked or is_live(process)):
        return
    output, emptyings = flows[0].lineage.output, {times.cutoffs(facts).rows}
    latest, rows = max(flows, key=lambda flow: flow.last_run), facts.get(processes.ROWS, "")
    for flow in flows:
        # A driver of release 0.1.0 moves the process's time, and leaves the journal as it is.
        runs = ({times.last_run(facts): 0} if flow is latest else {}) | flow.runs
        run = Run(flow.job, 0, flow.happened, flow.user)
        for at in runs:
            counted = int(rows) if rows.isdecimal() and at == times.last_run(facts) else None
            write = Fact(What.WRITE, output, replace(run, at=at), flow.lineage, counted)
            yield write._replace(read_at=flow.reads.get(at, 0))
        withdrawn = max(flow.withdrawn, times.read(facts, WITHDRAWN))
        if ended := withdrawn if withdrawn >= max(runs) else marked:
            yield Fact(What.END, output, replace(run, at=max(ended, *runs)), flow.lineage)
        emptyings.update(runs.values())
    if _is_redefined(facts):
        yield Fact(What.TRUNCATE, output, Run("", marked, True), detail=(process.guid, REDEFINED))
    for at in sorted(filter(None, emptyings)):
        yield Fact(What.TRUNCATE, output, Run("", at, True), detail=(process.guid,))


def _is_redefined(facts: Facts) -> bool:
    is_location = processes.operation(facts) is Operation.LOCATION
    return is_location and SUPERSEDED in facts and WITHDRAWN not in facts


def _outline(server: Server, process: Stored) -> Lineage | None:
    inputs, outputs = (set(server.datasets(process, side).values()) for side in processes.SIDES)
    gaps = (Gap(process.facts[GAPS]),) if GAPS in process.facts else ()
    operation = processes.operation(process.facts)
    return Lineage(operation, min(outputs), tuple(sorted(inputs)), gaps=gaps) if outputs else None


def _columns(
    server: Server, process: Stored, children: Sequence[Stored], known: Sequence[ColumnLineage]
) -> Iterator[tuple[ColumnLineage, Span]]:
    mapping = mappings.read(process.facts)
    mapped = mapping.columns if mapping else {}
    yield from ((column, (span.last, span.ended)) for column, span in mapped.items())
    # The inputs of these are the tables that were traced behind a folder.
    traced = {
        column.key
        for column in (*known, *mapped)
        if any(source.dataset.system in WITHOUT_COLUMN_TYPES for source in column.sources)
    }
    for child in children:
        facts = child.facts
        at = times.read(facts, OWN_RUN) or times.last_run(process.facts)
        is_withdrawn = times.read(facts, WITHDRAWN) >= at
        if facts[KEY] in traced or is_withdrawn:
            continue
        # A mark of release 0.1.0 does not say that the other columns lost their rows too.
        ended = times.read(facts, SUPERSEDED) if times.CUTOFFS in process.facts else 0
        kind = codec.member(Kind, facts.get("kind", Kind.TRANSFORM.value))
        sources = tuple(server.columns(child, "inputs"))
        for target in server.columns(child, "outputs"):
            yield ColumnLineage(target, sources, kind, facts.get("expression", "")), (at, ended)
