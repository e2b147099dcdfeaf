"""What each change does in a catalog that keeps claims: Purview and OpenMetadata."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from spark_atlas_bridge.destinations import claims, linking, locations, renames
from spark_atlas_bridge.destinations.claims import Claim, Revision
from spark_atlas_bridge.destinations.dispatch import Handler, dispatch
from spark_atlas_bridge.destinations.notes import Notes
from spark_atlas_bridge.destinations.renames import Recorded
from spark_atlas_bridge.lineage import rewriting, rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Drop,
    Remove,
    Rename,
    RenameColumn,
    Retire,
    Run,
    Skip,
    Truncate,
    Withdraw,
    Write,
    mentions,
    subject,
)
from spark_atlas_bridge.lineage.model import Column, DatasetId, Lineage, Operation, System
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route

Claimed = Mapping[DatasetId, Sequence[Claim]]
"""The claims into each dataset, once a step is done."""


class Graph(Protocol):
    """Reads and writes one catalog's datasets and claims."""

    def add(self, changes: Sequence[Write | Describe]) -> Claimed:
        """Makes their datasets, adds the writes' claims, and takes in their cutoffs."""

    def revise(self, revisions: Sequence[tuple[DatasetId, Revision]]) -> Claimed:
        """Changes the claims into those of the datasets that are there."""

    def processes(self, dataset: DatasetId, readers: bool = False) -> list[Recorded]:
        """Returns our processes that write the dataset, or those that read it."""

    def claims_from(self, datasets: Iterable[DatasetId]) -> list[Claim]:
        """Returns the claims of the processes that read any of the datasets."""

    def columns(self, dataset: DatasetId) -> tuple[Column, ...]: ...

    def mark_dropped(self, times: Mapping[DatasetId, int]) -> None: ...

    def remove(self, removals: Sequence[Remove]) -> None: ...

    def read_notes(self) -> str: ...

    def write_notes(self, text: str) -> None: ...


class Batch:
    """Applies one batch of changes."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph = graph
        self._filters = replace(Route.of(settings), include=())
        self._renaming: list[int] = [0]  # the times of the renames that are being applied
        self._drops: set[tuple[DatasetId, int]] = set()
        self._defined: dict[DatasetId, list[int]] = defaultdict(list)  # by this batch's changes

    def deliver(self, changes: Sequence[Change]) -> None:
        for change in changes:
            self._defined[subject(change)].append(rule.cutoffs_of(change).definition)
        self._apply(changes)
        if "_notes" in vars(self):
            self._notes.save(self._graph.write_notes)

    @cached_property
    def _notes(self) -> Notes:
        return Notes(self._graph.read_notes())

    def _apply(self, changes: Iterable[Change]) -> None:
        handlers: dict[type, Handler] = {
            **dict.fromkeys((Write, Describe), self._add),
            **dict.fromkeys((Truncate, Drop, Withdraw, Retire), self._revise),
            **dict.fromkeys((Rename, RenameColumn), self._rename),
            Remove: self._graph.remove,
        }
        dispatch(changes, handlers)

    def _apply_derived(self, changes: Iterable[Change]) -> None:
        """These were read back from the catalog, and may name what is excluded by now."""
        self._apply(c for c in map(self._filters.admit, changes) if not isinstance(c, Skip))

    def _add(self, changes: list[Write | Describe]) -> None:
        claimed = self._graph.add(changes)
        for change in changes:
            cutoffs, dataset = rule.cutoffs_of(change), subject(change)
            if cutoffs.rows and not claimed.get(dataset):
                self._notes.add((Drop if cutoffs.definition else Truncate)(change.run, dataset))
        writes = [each for each in changes if isinstance(each, Write)]
        fresh = {claim.process for each in claimed.values() for claim in each if claim.is_new}
        if writes:
            claimed = self._catch_up(writes, claimed)
        if new := [each for each in writes if each.lineage.key in fresh]:
            self._apply_derived(linking.links(self._graph, new))
        self._pass_through_folders(changes, claimed)

    def _catch_up(self, writes: Sequence[Write], claimed: Claimed) -> Claimed:
        """Applies the changes that arrived before these writes, and could not act on them."""
        earliest = _earliest(writes)
        noted = sorted(self._notes.changes, key=lambda each: (each.run.at, repr(each)))
        ends = [each for each in noted if isinstance(each, Truncate | Drop | Withdraw)]
        if due := [each for each in ends if _is_held(each, claimed)]:
            revisions = [(each.dataset, _revision(each)) for each in due]
            claimed = {**claimed, **self._graph.revise(revisions)}
            self._notes.discard(due)
        self._rename(
            [
                each
                for each in noted
                if isinstance(each, Rename | RenameColumn)
                and each.run.at > earliest.get(_old_name(each)[0], each.run.at)
                and each.run.at > self._renaming[-1]
            ]
        )
        return claimed

    def _pass_through_folders(self, changes: Sequence[Change], claimed: Claimed) -> None:
        """A table and its folder hold the same rows, which outlast an external table."""
        emptied = (subject(each) for each in changes if any(rule.cutoffs_of(each)))
        over = self._graph.claims_from({each for each in emptied if each.system is System.PATH})
        into = (claim for each in claimed.values() for claim in each)
        for table, folder, since in sorted(locations.current([*over, *into])):
            rows = {each: self._rows_cutoff(each, claimed) for each in (table, folder)}
            at = max(rows.values())
            if at > since and not any(since < each < at for each in self._defined[table]):
                self._keep_times([Truncate(_at(at), each) for each in rows if rows[each] < at])
        for table, since in _earliest(changes).items():
            for at, label, folder in sorted(locations.left_behind(claimed.get(table, ()))):
                if since <= at:
                    self._leave(table, folder, at, keeps_files=label == claims.KEPT_FOLDER)
                    if label == claims.KEPT_FOLDER and self._rows_cutoff(table, claimed) < at:
                        self._keep_folders_rows(table, at)

    def _leave(self, table: DatasetId, folder: DatasetId, at: int, keeps_files: bool) -> None:
        if keeps_files and not self._was_renamed(table, at):
            self._leave_rows(table, folder, at)
        way_out = Withdraw(_at(at), folder, Lineage(Operation.LOCATION, folder, (table,)).key)
        if keeps_files:
            self._graph.revise([(folder, claims.withdrawing(way_out))])
        elif (table, at) in self._drops:
            self._graph.revise([(folder, claims.ending(rule.Cutoffs(at, at)))])

    def _rows_cutoff(self, dataset: DatasetId, claimed: Claimed) -> int:
        into = claimed.get(dataset) or [each.claim for each in self._graph.processes(dataset)]
        noted = (rule.cutoffs_of(each) for each in self._notes.changes if subject(each) == dataset)
        return claims.cutoffs_in(into, *noted).latest.rows

    def _was_renamed(self, table: DatasetId, at: int) -> bool:
        noted = (each for each in self._notes.changes if isinstance(each, Rename))
        return any((each.old, each.left_at or each.run.at) == (table, at) for each in noted)

    def _leave_rows(self, table: DatasetId, folder: DatasetId, at: int) -> None:
        move, writes = Rename(_at(at), table, folder), []
        for process, items in renames.held(self._graph.processes(table), at):
            rows = {e: ran for e, ran in items.items() if e.operation != Operation.LOCATION}
            writes += list(renames.carried(process, rows, move))
        self._apply_derived(writes)

    def _revise(self, changes: list[Truncate | Drop | Withdraw | Retire]) -> None:
        changes = [c for c in changes if isinstance(c, Withdraw) or rule.happened(c.run)]
        self._drops |= {(each.dataset, each.run.at) for each in changes if isinstance(each, Drop)}
        claimed = self._keep_times(changes)
        if ends := [each for each in changes if isinstance(each, Truncate | Drop)]:
            self._pass_through_folders(ends, claimed)

    def _keep_folders_rows(self, table: DatasetId, at: int) -> None:
        """The name still has its folder's rows, but in a table that lies elsewhere."""
        back = Rename(_at(at), table, table)
        self._apply_derived(
            replace(each, lineage=replace(each.lineage, operation=Operation.INSERT))
            for process, items in renames.held(self._graph.processes(table), at)
            if process.claim.at < at
            for each in renames.carried(process, {i: at for i in items if i.operation}, back)
            if each.lineage.operation is Operation.LOCATION
        )

    def _keep_times(self, changes: Sequence[Truncate | Drop | Withdraw | Retire]) -> Claimed:
        claimed = self._graph.revise([(each.dataset, _revision(each)) for each in changes])
        dropped: dict[DatasetId, int] = defaultdict(int)
        for change in changes:
            if not isinstance(change, Retire) and not _is_held(change, claimed):
                self._notes.add(change)
            last_run = max((each.at for each in claimed.get(change.dataset, ())), default=0)
            is_drop = isinstance(change, Drop) and not change.keeps_rows
            if is_drop and rule.is_dropped(change.run.at, last_run):
                dropped[change.dataset] = max(dropped[change.dataset], change.run.at)
        self._graph.mark_dropped(dropped)
        return claimed

    def _rename(self, changes: list[Rename | RenameColumn]) -> None:
        for change in changes:
            is_news = self._notes.add(change)
            self._renaming.append(change.run.at)
            others = [c for c in self._notes.changes if isinstance(c, Rename | RenameColumn)]
            if isinstance(change, Rename):
                self._carry(change)
                if is_news:
                    self._take_back(change)
            at, old, new = change.run.at, _old_name(change), _new_name(change)
            # Once another rename has taken the old name, what bears it may be the newcomer's.
            if not any(_new_name(each) == old and each.run.at > at for each in others):
                # What was withdrawn from the new name earlier must not outrank what moves there.
                was_used = any(_old_name(each) == new and each.run.at < at for each in others)
                self._follow(change, at if was_used else 0)
            self._renaming.pop()

    def _carry(self, rename: Rename) -> None:
        held = renames.held(self._graph.processes(rename.old), rename.left_at or rename.run.at)
        writes = [
            each for process, items in held for each in renames.carried(process, items, rename)
        ]
        if any(not each.ends and each.claim.process not in rename.carried for each, _ in held):
            # These cannot be written again, so an edge from the old name keeps them reachable.
            writes.append(rewriting.as_copy(rename, self._graph.columns(rename.old)))
        self._apply_derived(writes)
        reads_itself = any(rename.new in each.claim.inputs for each, _ in held)
        cutoffs = rule.on_arrival(rename.run.at, reads_itself)
        if cutoffs.rows and rule.happened(rename.run):
            claimed = self._graph.revise([(rename.new, claims.ending(cutoffs))])
            if not claimed.get(rename.new):
                self._notes.add(Drop(rename.run, rename.new))

    def _take_back(self, late: Rename) -> None:
        """Later renames of the old name have carried flows that went with this one."""
        left = late.left_at or late.run.at
        noted = [each for each in self._notes.changes if isinstance(each, Rename)]

        def onward(name: DatasetId, at: int) -> Rename | None:
            later = (e for e in noted if e.old == name and (e.left_at or e.run.at) > at)
            return min(later, key=lambda each: each.run.at, default=None)

        if not (step := onward(late.old, left)):
            return
        held = renames.held(self._graph.processes(late.old), left)
        strays = [p.ends for p, _ in held if p.ends and p.claim.at < left]
        while step and strays:
            strays = [rewriting.renamed(each, step.old, step.new) for each in strays]
            self._graph.revise([(step.new, claims.undoing({e.key for e in strays}, step.run.at))])
            step = onward(step.new, step.run.at)

    def _follow(self, change: Rename | RenameColumn, not_before: int) -> None:
        """A renamed table or column keeps its readers, and a column its writers too."""
        if isinstance(change, Rename):
            readers = [] if change.refilled else self._graph.processes(change.old, readers=True)
            found = [each for each in readers if each.claim.names.get(claims.OUTPUT) != change.old]
            if any(locations.is_location(each.claim) for each in found):
                into = self._graph.processes(change.old)
                own = {each.claim.names.get(claims.OWN_FOLDER) for each in into} - {None}
                found = [each for each in found if each.claim.names.get(claims.OUTPUT) not in own]
        else:
            sides = (self._graph.processes(change.dataset, readers) for readers in (False, True))
            found = list({each.claim.process: each for side in sides for each in side}.values())
        moves = [
            each for process in found for each in renames.followed(process, change, not_before)
        ]
        # The writes go first, as a retry could not read back what has been withdrawn.
        self._apply_derived(sorted(moves, key=lambda each: isinstance(each, Withdraw)))


def _at(time: int) -> Run:
    """For a change that follows from one that happened."""
    return Run("", time, job_is_certain=True)


def _earliest(changes: Iterable[Change]) -> dict[DatasetId, int]:
    earliest: dict[DatasetId, int] = {}
    for change in changes:
        for dataset in mentions(change):
            is_read = isinstance(change, Write) and dataset != subject(change)
            at = change.named_at if is_read and isinstance(change, Write) else 0
            at = at or change.run.at
            earliest[dataset] = min(at, earliest.get(dataset, at))
    return earliest


def _revision(change: Truncate | Drop | Withdraw | Retire) -> Revision:
    match change:
        case Withdraw():
            return claims.withdrawing(change)
        case Retire():
            return claims.retiring(change)
    return claims.ending(rule.cutoffs_of(change))


def _is_held(change: Truncate | Drop | Withdraw, claimed: Claimed) -> bool:
    """Whether there is a claim that keeps the change's time."""
    into = claimed.get(change.dataset, ())
    return any(not isinstance(change, Withdraw) or c.process == change.process_key for c in into)


def _old_name(change: Rename | RenameColumn) -> tuple[DatasetId, str]:
    return (change.old, "") if isinstance(change, Rename) else (change.dataset, change.old)


def _new_name(change: Rename | RenameColumn) -> tuple[DatasetId, str]:
    return (change.new, "") if isinstance(change, Rename) else (change.dataset, change.new)
