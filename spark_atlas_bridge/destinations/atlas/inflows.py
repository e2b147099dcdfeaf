"""Our processes into each dataset, with its cutoffs, as they will be once a batch is counted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import graph, mappings, processes, times
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.processes import (
    APPLICATION,
    GAPS,
    OPERATION,
    REPLACED_ALL,
    Ends,
)
from spark_atlas_bridge.destinations.atlas.times import CUTOFFS, SUPERSEDED, WITHDRAWN, Facts
from spark_atlas_bridge.destinations.entities import Name, Stored, fact
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.rule import Cutoffs, Seen

_TOO_WIDE = "it has too many columns for other drivers to trace them through a folder"


class Counted(NamedTuple):
    write: Write
    is_late: bool  # it is not the process's last run
    is_retired: bool  # what it would add would have been deleted by now


@dataclass(eq=False)
class Draft:
    """A process as it will be saved."""

    name: Name
    stored: Stored | None
    facts: Facts
    mapping: mappings.Mapping | None = None
    ends: Ends | None = None  # known if the batch has a write of it
    writes: list[Counted] = field(default_factory=list)
    withdrawn: dict[str, int] = field(default_factory=dict)  # by the key of column lineage
    refusal: str = ""  # why the login may not save it
    gap: str = ""  # why the login may not save all of its links and columns

    @property
    def seen(self) -> Seen:
        facts = self.facts
        operation, job = facts.get(OPERATION, ""), processes.sole_job(facts)
        return Seen(times.last_observed(facts), operation, job, GAPS in facts)


class Inflow:
    """The cutoffs are the latest that the dataset's entity or any process into it has."""

    def __init__(self, entity: Stored | None) -> None:
        self.drafts: dict[str, Draft] = {}  # by qualified name
        self._on_entity = times.cutoffs(entity.facts) if entity else Cutoffs()
        self._known = {self._on_entity}

    @property
    def cutoffs(self) -> Cutoffs:
        return rule.latest(self.history)

    @property
    def history(self) -> set[Cutoffs]:
        """All that are known, but for overwrites of a folder that the table had left by then."""
        defined = max(each.definition for each in self._known)
        void = {
            times.last_run(each.facts)
            for each in self.drafts.values()
            if times.last_observed(each.facts) < defined < times.last_run(each.facts)
        }
        return {c._replace(rows=c.definition) if c.rows in void else c for c in self._known}

    @property
    def emptyings(self) -> list[int]:
        """The times at which its rows are known to have been removed."""
        return sorted({each.rows for each in self.history})

    @property
    def seen(self) -> list[Seen]:
        return [draft.seen for draft in self.drafts.values()]

    def add(self, found: Iterable[Stored]) -> None:
        fresh = [each for each in found if each.name.qualified not in self.drafts]
        for each in fresh:
            facts = each.facts if CUTOFFS in each.facts else _upgraded(each.facts, fresh)
            self.drafts[each.name.qualified] = Draft(each.name, each, facts, mappings.read(facts))
            self._known.add(times.cutoffs(facts))

    def cut(self, cutoffs: Cutoffs) -> None:
        self._known.add(cutoffs)

    def judge(self) -> None:
        """Marks each process that has ended, unmarks the others, and leaves the cutoffs on them."""
        cutoffs, drafts = self.cutoffs, self.drafts.values()
        history, emptyings = self.history, self.emptyings
        for draft in drafts:
            since = ended_at(history, draft.seen, times.read(draft.facts, WITHDRAWN))
            draft.facts = marked(draft.facts, since)
            if not since:  # an ended one keeps its own, so that it is not written again each night
                draft.facts = times.with_cutoffs(draft.facts, cutoffs)
            if draft.mapping:
                draft.mapping = mappings.after_cutoffs(draft.mapping, emptyings)
                if draft.writes or draft.mapping != mappings.read(draft.facts):
                    draft.facts = _with_mapping(draft.facts, draft.mapping)
        kept = rule.latest([self._on_entity, *(times.cutoffs(each.facts) for each in drafts)])
        if drafts and kept != cutoffs:
            last = max(drafts, key=lambda draft: draft.seen.last_run)
            last.facts = times.with_cutoffs(last.facts, cutoffs)


def ended_at(history: Iterable[Cutoffs], seen: Seen, withdrawn: int) -> int:
    """The earliest time that is known to have ended a flow, or 0 if it is current."""
    ending = (c for c in history if not rule.is_current(seen.operation, seen.last_run, c))
    moments = [min(at for at in each if at > seen.last_run) for each in ending]
    return min([*moments, *([withdrawn] if withdrawn >= max(seen.last_run, 1) else [])] or [0])


class Inflows:
    """Reads each process from Atlas at most once."""

    def __init__(self, client: Client, placed: Placed) -> None:
        self._client = client
        self._placed = placed
        self._by_output: dict[Name, Inflow] = {}
        self._asked: set[str] = set()
        self.refusal: Forbidden | None = None  # of a process that may be ours but cannot be read

    def __getitem__(self, output: Name) -> Inflow:
        if output not in self._by_output:
            self._by_output[output] = Inflow(self._placed.stored.get(output))
        return self._by_output[output]

    def items(self) -> list[tuple[Name, Inflow]]:
        return list(self._by_output.items())

    def drafts(self) -> Iterator[Draft]:
        return (draft for each in self._by_output.values() for draft in each.drafts.values())

    def stored(self) -> list[Stored]:
        return [draft.stored for draft in self.drafts() if draft.stored]

    def load(self, guids: Iterable[str]) -> None:
        self._asked.update(each.guid for each in self.stored())
        unseen = [guid for guid in dict.fromkeys(guids) if guid not in self._asked]
        self._asked.update(unseen)
        found, refusal = graph.readable(self._client, self._placed.site, unseen)
        self.refusal = self.refusal or refusal
        by_output: dict[Name, list[Stored]] = {}
        for process in found:
            for output in process.ends("outputs"):
                by_output.setdefault(output, []).append(process)
        for output, into in by_output.items():
            self[output].add(into)

    def load_into(self, outputs: Iterable[Name]) -> None:
        self.load(processes.attached(filter(None, map(self._placed.stored.get, outputs))))


def marked(facts: Facts, since: int) -> Facts:
    """The facts with the mark `superseded`, or without it if `since` is 0."""
    if not since:
        return times.without(facts, SUPERSEDED)
    before = times.read(facts, SUPERSEDED)
    return facts | {SUPERSEDED: times.timestamp(min(since, before or since))}


def _with_mapping(facts: Facts, mapping: mappings.Mapping) -> Facts:
    gaps = dict.fromkeys(filter(None, (_TOO_WIDE, *facts.get(GAPS, "").split("; "))))
    return mappings.written(facts, mapping) or facts | {GAPS: fact("; ".join(gaps))}


def _upgraded(facts: Facts, siblings: list[Stored]) -> Facts:
    """Release 0.1.0 kept no cutoffs, only that an application had replaced all rows at some time.

    It did not keep why it had marked a process either, so that mark stands until the next run.
    """
    together = (
        times.last_run(each.facts)
        for each in siblings
        if each.facts.get(APPLICATION) == facts.get(APPLICATION)
    )
    cutoffs = Cutoffs(min(together) if REPLACED_ALL in facts else 0)
    withdrawn = {WITHDRAWN: facts[SUPERSEDED]} if SUPERSEDED in facts else {}
    return times.with_cutoffs(times.without(facts, REPLACED_ALL), cutoffs) | withdrawn
