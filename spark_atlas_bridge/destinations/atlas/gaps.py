"""A process that has a forbidden end arrives without it, and says so.

It keeps the name that all of its ends give it, so it is completed in place once they are permitted.
"""

from __future__ import annotations

from dataclasses import replace

from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.processes import GAPS, SIDES
from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored, fact

_FORBIDDEN = "some of its sources or columns are forbidden to the login that sent it"


def linkable(process: Entity, stored: Stored | None, placed: Placed) -> tuple[Entity, str]:
    """The process without the ends that cannot be linked, and why one of those cannot.

    An end that was linked before it was forbidden stays.
    """
    if not placed.refusals and GAPS not in process.facts:
        return process, ""
    links, reason = dict(process.links), ""
    before = linked(stored) if stored else {}
    for side in SIDES:
        barred = {end: "" if end in before else placed.barred(end) for end in links[side].names}
        links[side] = links[side]._replace(to=[end for end in barred if not barred[end]])
        reason = next(filter(None, barred.values()), reason)
    return replace(process, links=links, facts=noted(process.facts, bool(reason))), reason


def linked(process: Stored) -> dict[Name, str]:
    """The guids of its live ends."""
    return process.end_guids("inputs") | process.end_guids("outputs")


def noted(facts: Facts, has_gap: bool) -> Facts:
    """The facts with or without this gap. It comes first, as a long list of gaps is cut."""
    others = facts.get(GAPS, "").removeprefix(_FORBIDDEN).removeprefix("; ")
    gaps = "; ".join(filter(None, (_FORBIDDEN if has_gap else "", others)))
    rest = {key: value for key, value in facts.items() if key != GAPS}
    return rest | {GAPS: fact(gaps)} if gaps else rest
