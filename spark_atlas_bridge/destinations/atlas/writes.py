"""Counts writes and cutoffs into our processes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import (
    mappings,
    permitted,
    processes,
    realigning,
    relinking,
    saving,
    titles,
    tracing,
)
from spark_atlas_bridge.destinations.atlas.catalog import Addition, Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.inflows import Counted, Draft, Inflow, Inflows
from spark_atlas_bridge.destinations.atlas.processes import OUTPUT, PLAIN, Ends
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import CUTOFFS, SUPERSEDED
from spark_atlas_bridge.destinations.entities import Name, fact
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Write, subject

_FEW = 8  # so many processes into a dataset are simply all read


class Recorded(NamedTuple):
    inflows: Inflows
    reasons: dict[Change, str]  # why each change was forbidden, of those that were


def record(client: Client, placed: Placed, changes: Sequence[Addition]) -> Recorded:
    site = placed.site
    outputs = {each: placed.names[subject(each)] for each in changes if _matters(each)}
    reasons: dict[Change, str] = {
        each: reason for each, name in outputs.items() if (reason := placed.barred(name))
    }
    outputs = {each: name for each, name in outputs.items() if each not in reasons}
    flows = {e: processes.table_ends(e, placed.names) for e in outputs if isinstance(e, Write)}
    inflows, hidden = _read(client, placed, outputs, flows)
    if realigning.realign(client, site, inflows.stored()):
        inflows, hidden = _read(client, placed, outputs, flows)

    drafts: dict[Change, Draft] = {}
    for change in (each for each in changes if each in outputs):
        inflow = inflows[outputs[change]]
        inflow.cut(rule.cutoffs_of(change))
        if not isinstance(change, Write):
            continue
        if reason := hidden.get(flows[change].process_name(site), ""):
            reasons[change] = reason
        elif draft := _count(inflow, change, flows[change], site):
            drafts[change] = draft
    predecessors = []
    for draft in drafts.values():
        assert draft.ends
        output = placed.guids[draft.ends.output]
        if draft.facts.get(OUTPUT, output) != output:
            predecessors.append(draft.facts[OUTPUT])
        draft.facts[OUTPUT] = output
    relinking.adopt_readers(client, site, predecessors)
    for _, inflow in inflows.items():
        inflow.judge()
    tracing.trace(client, placed, inflows)
    saving.save(client, placed, inflows)

    for change, name in outputs.items():
        ended = (d for d in inflows[name].drafts.values() if any(rule.cutoffs_of(change)))
        for draft in (*filter(None, [drafts.get(change)]), *(d for d in ended if not d.writes)):
            if reason := draft.refusal or (
                draft.gap and f"It arrived in part, with a gap. {draft.gap}"
            ):
                reasons.setdefault(change, reason)
    return Recorded(inflows, reasons)


def _matters(change: Addition) -> bool:
    return isinstance(change, Write) or any(rule.cutoffs_of(change))


def _read(
    client: Client, placed: Placed, outputs: dict[Addition, Name], flows: dict[Write, Ends]
) -> tuple[Inflows, dict[str, str]]:
    """The processes that the changes can affect, and the refusals of the writes' own."""
    site, inflows = placed.site, Inflows(client, placed)
    folders = tracing.folders_read(flows, placed)
    inflows.load([*_likely(placed, outputs), *processes.attached(folders)])
    unseen = {
        Name(PLAIN, name): ends.output
        for ends in flows.values()
        if (name := ends.process_name(site)) not in inflows[ends.output].drafts
    }
    found, hidden = permitted.lookup(client, unseen)
    for process, output in unseen.items():
        inflows[output].add(filter(None, [found.get(process)]))

    def is_plain_rerun(change: Addition) -> bool:
        """Then its process has the latest cutoffs, and those that have ended stay so."""
        if not isinstance(change, Write):
            return False
        draft = inflows[outputs[change]].drafts.get(flows[change].process_name(site))
        facts = draft.stored.facts if draft and draft.stored else {}
        return CUTOFFS in facts and SUPERSEDED not in facts and not processes.is_late(change, facts)

    inflows.load_into(name for change, name in outputs.items() if not is_plain_rerun(change))
    return inflows, {name.qualified: reason for name, reason in hidden.items()}


def _likely(placed: Placed, outputs: dict[Addition, Name]) -> Iterator[str]:
    """The guids of the processes that a plain rerun needs. An append needs only its own."""
    cut = {name for change, name in outputs.items() if any(rule.cutoffs_of(change))}
    for name in dict.fromkeys(outputs.values()):
        if entity := placed.stored.get(name):
            if len(every := processes.attached([entity])) <= _FEW:
                yield from every
            elif name in cut:
                yield from processes.attached([entity], titled=lambda t: not titles.is_marked(t))


def _count(inflow: Inflow, write: Write, ends: Ends, site: Site) -> Draft | None:
    """None for a late write whose process would have been deleted by now."""
    name, run = ends.process_name(site), write.run
    is_retired = rule.was_retired(replace(run, job=fact(run.job)), inflow.seen, inflow.cutoffs)
    is_retired &= not rule.is_current(write.lineage.operation, run.at, inflow.cutoffs)
    if (draft := inflow.drafts.get(name)) is None:
        if is_retired:
            return None
        draft = inflow.drafts[name] = Draft(Name(processes.process_type(site), name), None, {})
    is_late = processes.is_late(write, draft.facts)
    draft.ends, draft.facts = ends, processes.facts_after(write, ends, draft.facts)
    draft.writes.append(Counted(write, is_late, is_retired and bool(draft.seen.sole_job)))
    if mappings.is_needed(write.lineage):
        draft.mapping = mappings.after_write(draft.mapping, write.lineage, run.at)
    return draft
