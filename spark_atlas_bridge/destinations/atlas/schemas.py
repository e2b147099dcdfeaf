"""Marks our own tables and columns when they are dropped, and unmarks those that return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from spark_atlas_bridge.destinations.atlas import times
from spark_atlas_bridge.destinations.atlas.descriptions import Description
from spark_atlas_bridge.destinations.atlas.times import DROPPED, Facts
from spark_atlas_bridge.destinations.entities import Entity, Link, Name, Stored, is_ours
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.model import TableType

CHANGED = "bridgeSchema"  # on a table: when a type, or the list of columns, last changed
LISTED = "bridgeColumnsListed"  # the same, by a statement that listed all of its columns
PLACED = "bridgePlaced"  # on an external table: the earliest time at which it is known to lie there
# Atlas's brief form of a column has no custom attributes, so a dropped one also loses its place.
NO_POSITION = -1


def with_use(facts: Facts, at: int) -> Facts:
    """The facts of a table or column that is known to have existed at `at`."""
    is_dropped = rule.is_dropped(times.read(facts, DROPPED), at)
    return facts if is_dropped else times.without(facts, DROPPED)


def with_place(facts: Facts, known: Description, before: str, after: str) -> Facts:
    """The facts of a table whose location in Atlas goes from `before` to `after`."""
    if before and after != before:
        facts = times.without(times.raised(facts, CHANGED, known.used_at), PLACED)
    if after and after == known.dataset.location and known.dataset.type is TableType.EXTERNAL:
        at = times.timestamp(known.placed_at)
        facts = facts | {PLACED: min(at, facts.get(PLACED, at))}
    return facts


def columns_of(table: Stored, stored: Mapping[str, Stored]) -> Iterator[Stored]:
    """`stored` is by guid."""
    ends = (*table.related("columns"), *table.related("partitionKeys"))
    return (stored[end["guid"]] for end in ends if end["guid"] in stored)


def unlisted(table: Stored, stored: Mapping[str, Stored], known: Description) -> Iterator[Entity]:
    """Marks the columns that the table's latest definition lacks."""
    if known.listed_at and known.listed_at >= times.read(table.facts, CHANGED):
        for column in columns_of(table, stored):
            used_at = known.columns_at.get(column.attributes["name"].lower(), 0)
            if rule.is_dropped(known.listed_at, used_at):
                yield from dropped_column(column, table, known.listed_at)


def dropped_column(column: Stored, table: Stored, at: int) -> Iterator[Entity]:
    if (is_ours(column) or is_ours(table)) and DROPPED not in column.facts:
        entity = restated(column, table, column.facts | {DROPPED: times.timestamp(at)})
        entity.optional = {"position": NO_POSITION}
        yield entity


def restated(column: Stored, table: Stored, facts: Facts) -> Entity:
    """A column with other facts. Atlas wants the mandatory attributes and the parent again."""
    required: Json = {
        key: column.attributes[key] for key in ("name", "type") if key in column.attributes
    }
    ends = (*table.related("columns"), *table.related("partitionKeys"))
    kind = next(end["relationshipType"] for end in ends if end["guid"] == column.guid)
    # They go as their own types, since a subtype may have a relationship of its own.
    own, parent = (Name(each.json["typeName"], each.name.qualified) for each in (column, table))
    return Entity(own, required, links={"table": Link(kind, parent)}, facts=facts)
