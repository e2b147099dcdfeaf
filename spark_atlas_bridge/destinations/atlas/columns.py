"""The column lineage under a process. What its last run had shares the process's time.

So a plain rerun moves all of those times by one update, and needs to read none of the children.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from spark_atlas_bridge.destinations.atlas import processes, times, titles
from spark_atlas_bridge.destinations.atlas.inflows import Counted, Draft, Inflow, ended_at, marked
from spark_atlas_bridge.destinations.atlas.processes import COLUMNS, FIELDS, KEY, OPERATION
from spark_atlas_bridge.destinations.atlas.times import (
    CUTOFFS,
    LAST_RUN,
    OLDEST,
    OWN_RUN,
    SUPERSEDED,
    WITHDRAWN,
    Facts,
)
from spark_atlas_bridge.destinations.entities import Entity, Stored
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.lineage.rule import Seen

_RETRACED = "bridgeRetraced"  # this run turned out to have other tables behind its folders


@dataclass
class Child:
    stored: Stored | None
    facts: Facts
    planned: Entity | None = None  # if the batch has a write of it

    def entity(self) -> Entity:
        if self.planned is None:
            assert self.stored
            return processes.restated(self.stored, self.facts)
        title = titles.marked(self.planned.required["name"], SUPERSEDED in self.facts)
        name = self.stored.name if self.stored else self.planned.name
        return replace(self.planned, name=name, required={"name": title}, facts=self.facts)


def may_change(draft: Draft, inflow: Inflow, signatures: list[str]) -> bool:
    """Whether the children must be read. `signatures` are those of the process's writes."""
    if not (stored := draft.stored):
        return True
    before, rows = stored.facts, inflow.cutoffs.rows
    ran = [times.read(facts, LAST_RUN) for facts in (before, draft.facts)]
    if draft.facts == before and not draft.withdrawn and not draft.writes:
        return False
    return bool(
        draft.withdrawn
        or any(each != before.get(COLUMNS) for each in signatures)
        or (signatures and processes.lacks_children(stored))
        or (SUPERSEDED in before) != (SUPERSEDED in draft.facts)
        or (CUTOFFS not in before and processes.has_older_children(stored))
        or ran[1] < max(ran[0], times.last_run(draft.facts))
        # The columns of a table over a folder end while the process goes on.
        or (SUPERSEDED not in before and (ran[0] < times.cutoffs(before).rows) != (ran[1] < rows))
        or (OLDEST in before and times.read(before, OLDEST) < rows)
    )


def plan(
    draft: Draft, inflow: Inflow, found: list[Stored], ran: list[tuple[Counted, list[Entity]]]
) -> list[Child]:
    """All the children of a process after these writes, judged. It also updates `draft.facts`."""
    children = {each.name.qualified: Child(each, each.facts) for each in found}
    before = draft.stored.facts if draft.stored else {}
    if CUTOFFS not in before:  # a mark by release 0.1.0 stands until the next run
        for child in children.values():
            if SUPERSEDED in child.facts:
                child.facts = child.facts | {WITHDRAWN: child.facts[SUPERSEDED]}
    shared = times.read(before, LAST_RUN)
    for counted, entities in ran:
        if not counted.is_late:
            for child in children.values():
                child.facts = {OWN_RUN: times.timestamp(shared)} | child.facts
            shared = counted.write.run.at
        _count(children, counted, entities, shared)
    oldest, history = [], inflow.history
    for child in children.values():
        if at := draft.withdrawn.get(child.facts[KEY]):
            child.facts = times.raised(child.facts, WITHDRAWN, at)
        withdrawn = max(
            times.read(draft.facts, WITHDRAWN),
            *(times.read(child.facts, key) for key in (WITHDRAWN, _RETRACED)),
        )
        since = ended_at(history, seen(child.facts, draft), withdrawn)
        child.facts = marked(child.facts, since or times.read(draft.facts, SUPERSEDED))
        if SUPERSEDED not in child.facts and OWN_RUN in child.facts:
            oldest.append(child.facts[OWN_RUN])
    draft.facts = times.without(draft.facts, OLDEST) | ({OLDEST: min(oldest)} if oldest else {})
    if any(OWN_RUN not in c.facts and WITHDRAWN in c.facts for c in children.values()):
        # Its next run must unmark them, though it has the same columns.
        draft.facts = times.without(draft.facts, COLUMNS)
    return list(children.values())


def seen(facts: Facts, process: Draft) -> Seen:
    """What the rule needs to know of a child."""
    at = times.read(facts, OWN_RUN) if OWN_RUN in facts else times.read(process.facts, LAST_RUN)
    is_link = process.facts.get(OPERATION) == Operation.LINK
    return process.seen._replace(last_run=at, operation=Operation.LINK.value if is_link else "")


def _count(children: dict[str, Child], ran: Counted, entities: list[Entity], shared: int) -> None:
    at = ran.write.run.at

    def time_of(child: Child) -> int:
        return times.read(child.facts, OWN_RUN) if OWN_RUN in child.facts else shared

    keys = {column.key for column in ran.write.lineage.columns}
    names = {entity.name.qualified for entity in entities}
    for name, child in children.items():
        if name not in names and child.facts[KEY] in keys and time_of(child) == at:
            child.facts = times.raised(child.facts, _RETRACED, at)
    for entity in entities:
        if (known := children.get(entity.name.qualified)) is None:
            if ran.is_retired:
                continue
            known = children[entity.name.qualified] = Child(None, {OWN_RUN: times.timestamp(at)})
        known.planned = entity
        if at < time_of(known):
            known.facts = known.facts | {KEY: entity.facts[KEY]}
            continue
        outranked = [WITHDRAWN] if at > times.read(known.facts, WITHDRAWN) else []
        facts = times.without(known.facts, OWN_RUN, SUPERSEDED, _RETRACED, FIELDS, *outranked)
        if at == time_of(known) and SUPERSEDED in known.facts:
            facts[SUPERSEDED] = known.facts[SUPERSEDED]
        own = {OWN_RUN: times.timestamp(at)} if ran.is_late else {}
        known.facts = facts | entity.facts | own
