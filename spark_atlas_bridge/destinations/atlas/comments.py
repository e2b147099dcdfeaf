"""Tells a comment that we wrote, which we may replace, from a steward's or a hook's."""

from __future__ import annotations

from spark_atlas_bridge.destinations.atlas.times import Facts, timestamp
from spark_atlas_bridge.destinations.entities import Entity, Stored
from spark_atlas_bridge.destinations.texts import digest

# When the comment was made, and its digest. Atlas's `updatedBy` cannot tell: a steward may share
# our login, jobs may each have their own, and any later update hides who made the one before.
_WRITTEN = "bridgeComment"


def facts(entity: Entity, at: int) -> Facts:
    """What must be saved with the entity's comment."""
    comment = entity.attributes.get("comment")
    return {_WRITTEN: f"{timestamp(at)} {digest([comment])}"} if comment else {}


def is_due(entity: Entity, found: Stored, at: int, corrects: bool, unsigned: bool) -> bool:
    """Whether the entity's comment, as of `at`, is to replace that of `found`.

    Unless it `corrects`, it only fills a blank. `unsigned` says that release 0.1.0 made the table,
    which did not note what it wrote.
    """
    new, old = entity.attributes.get("comment"), found.attributes.get("comment")
    written_at, _, written = found.facts.get(_WRITTEN, "").partition(" ")
    if not new or new == old or timestamp(at) < written_at:
        return False
    if not old:
        return digest([new]) != written  # or else somebody has erased this very comment
    if written:
        return corrects and digest([old]) == written
    return corrects and unsigned and found.json.get("updatedBy") == found.json.get("createdBy")
