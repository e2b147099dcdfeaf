"""Takes a change that arrives late through the drops and renames that have overtaken it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from spark_atlas_bridge.destinations.atlas import moves, processes, times, titles
from spark_atlas_bridge.destinations.atlas.catalog import Addition, Placed
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.inflows import Draft, Inflow, Inflows
from spark_atlas_bridge.destinations.atlas.moves import Departure, Moved
from spark_atlas_bridge.destinations.entities import is_ours
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Drop, Run, Write, mentions, subject
from spark_atlas_bridge.lineage.model import DatasetId, Operation, System


def redirected(
    changes: Sequence[Addition], notes: Notes, placed: Placed, absent: Collection[DatasetId]
) -> list[Addition]:
    """The changes without the names that were renamed in place after them."""
    kept: list[Addition] = []
    absent = {e for e in absent if not any(each.refilled for each in notes.departures(e))}
    for change in changes:
        if all(name not in absent for name in mentions(change)):
            kept.append(change)
        elif not isinstance(change, Write):
            kept += [] if notes.next(subject(change), change.run.at) else [change]
        elif _is_location(change) and any(
            notes.next(e, change.run.at) for e in change.lineage.inputs
        ):
            continue  # the table has left that folder, or lies there under its new name
        elif (step := _next_step(change, notes, placed)) and step[0] in absent:
            kept.append(_after(change, *step))
        elif subject(change) in absent and (
            later := notes.next(subject(change), moves.there_since(change))
        ):
            kept.append(_after(change, *step) if step else moves.parked(change, later))
        else:
            kept.append(change)
    return kept


def unkept(changes: Sequence[Addition], placed: Placed, inflows: Inflows) -> list[Addition]:
    """Those that empty somebody else's table, which has no process of ours to keep the time."""
    return [
        each
        for each in changes
        if not isinstance(each, Write) and rule.cutoffs_of(each).rows
        for name in [placed.names[subject(each)]]
        if name in placed.stored and not is_ours(placed.stored[name]) and not inflows[name].drafts
    ]


def refills(changes: Sequence[Addition], placed: Placed) -> list[Addition]:
    """Those that make a table under a name that views may have left with an earlier one."""

    def is_left_view(title: str) -> bool:
        return titles.is_marked(title) and any(f"{each.value} " in title for each in moves.VIEWS)

    return [
        each
        for each in changes
        if rule.cutoffs_of(each).definition
        for entity in [placed.stored.get(placed.names[subject(each)])]
        if not entity
        or (
            times.DROPPED in entity.facts
            and processes.attached([entity], "inputToProcesses", is_left_view)
        )
    ]


def suspects(changes: Sequence[Addition], placed: Placed, inflows: Inflows) -> list[Addition]:
    """Those that may have been overtaken. A plain rerun is not, and so costs no request."""

    def is_suspect(change: Addition) -> bool:
        name = placed.names[subject(change)]
        if isinstance(change, Moved):
            return not moves.is_parked(change)
        if change.run.at < inflows[name].cutoffs.rows or name not in placed.stored:
            return True
        draft = _draft(change, placed, inflows)
        if not (draft and draft.stored):
            return draft is not None
        return times.SUPERSEDED in draft.facts or change.run.at < times.last_run(draft.facts)

    return [each for each in changes if rule.happened(each.run) and is_suspect(each)]


def caught_up(
    late: Sequence[Addition], notes: Notes, placed: Placed, inflows: Inflows
) -> list[Change]:
    """What follows for changes that Atlas has just recorded under their own names."""
    displaced: list[Change] = []
    moved: list[Change] = []
    ended: list[Change] = []
    for change in late:
        for name in mentions(change):
            is_written = name == subject(change)
            if is_written or placed.names[name] not in placed.stored:
                ended += notes.after(name, _named_at(change, name))
        if not isinstance(change, Write):
            continue
        output = change.lineage.output
        back = (each for each in notes.returns(output) if moves.is_aboard(change, each))
        moved += (moves.returned(change, each) for each in back)
        if step := _next_step(change, notes, placed):
            moved.append(_after(change, *step))
            ended += [] if step[0] == output else [moves.withdrawal(change, step[1])]
        if _is_location(change):  # the way from a table to a folder that it has left
            drops = (e for name in change.lineage.inputs for e in notes.after(name, change.run.at))
            ended += [each for each in drops if isinstance(each, Drop)][:1]
            displaced += _displaced(change, notes, inflows[placed.names[output]])
    return [*displaced, *moved, *sorted(dict.fromkeys(ended), key=lambda each: each.run.at)]


def _displaced(location: Write, notes: Notes, inflow: Inflow) -> list[Drop]:
    """Another table has the name by now, and Atlas did not know where this one lay."""
    table, at = location.lineage.output, location.run.at
    ends = [*(e.definition for e in inflow.history), *(e.left for e in notes.departures(table))]
    end = min((each for each in ends if each > at), default=0)
    drops = (each.run.at for each in notes.after(table, at) if isinstance(each, Drop))
    if table.system is not System.TABLE or not end or min(drops, default=end + 1) <= end:
        return []
    return [Drop(Run("", end, job_is_certain=True), table, keeps_rows=True)]


def _next_step(write: Write, notes: Notes, placed: Placed) -> tuple[DatasetId, Departure] | None:
    """The first departure that takes along a write's rows, or a table that it read."""
    lineage, steps = write.lineage, []
    if moves.is_parked(write):
        return None
    if (own := notes.next(lineage.output, write.run.at)) and moves.is_aboard(write, own):
        steps.append((lineage.output, own))
    for name in () if _is_location(write) else set(lineage.inputs) - {lineage.output}:
        read_at = moves.named_at(write)
        entity = placed.stored.get(placed.names[name])
        for departure in notes.departures(name):
            is_refilled = entity and times.DROPPED not in entity.facts and is_ours(entity)
            if lineage.operation in moves.VIEWS and (
                is_refilled or notes.after(name, departure.left)
            ):
                continue
            if moves.reads_the_table(lineage.operation, read_at, departure):
                steps.append((name, departure))
    return min(steps, key=lambda step: (step[1].left, step[0]), default=None)


def _after(write: Write, name: DatasetId, departure: Departure) -> Write:
    if name == write.lineage.output:
        return moves.carried(write, departure)
    return moves.followed(write, name, departure)


def _named_at(change: Addition, name: DatasetId) -> int:
    is_read = isinstance(change, Write) and name != change.lineage.output
    return moves.named_at(change) if is_read and isinstance(change, Write) else change.run.at


def _draft(change: Addition, placed: Placed, inflows: Inflows) -> Draft | None:
    if not isinstance(change, Write):
        return None
    ends = processes.table_ends(change, placed.names)
    return inflows[ends.output].drafts.get(ends.process_name(placed.site))


def _is_location(write: Write) -> bool:
    return write.lineage.operation is Operation.LOCATION
