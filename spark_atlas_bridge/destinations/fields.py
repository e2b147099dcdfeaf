"""Catalogs keep top-level columns, so a column's fields are a line of text for people."""

from __future__ import annotations

from collections import defaultdict

from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.model import ColumnLineage


def described(column: ColumnLineage) -> str:
    """Such as `profile.id <- crm.people.email (hash)`. Empty if its kind says it all."""
    if not any(column.fields_as_json()):
        return ""
    sources: dict[str, dict[str, None]] = defaultdict(dict)
    for strand in column.fields:
        kind = "" if strand.effect.kind == "readable" else f" ({strand.effect.kind})"
        target = paths.shown(column.target.name, strand.target)
        sources[target][paths.shown(strand.source, strand.path) + kind] = None
    return "; ".join(f"{target} <- {', '.join(each)}" for target, each in sources.items())
