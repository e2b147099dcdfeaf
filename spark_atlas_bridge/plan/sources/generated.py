"""Sources that make their rows up, and sinks that keep none or hand them to the job's code."""

from __future__ import annotations

from spark_atlas_bridge.plan.reference import Reference, Source
from spark_atlas_bridge.plan.site import Site

_WITHOUT_A_DATASET = frozenset(
    {
        "consoletable",
        "consolesinkprovider",
        "foreachbatchsink",
        "memorysink",
        "nooptable",
        "ratepermicrobatchtable",
        "ratestreamtable",
    }
)


def resolve(reference: Reference, site: Site) -> Source | None:
    if reference.format == "foreachwritertable":
        return Source(gap="Spark does not show where a `foreach` writer puts its rows")
    return Source() if reference.format in _WITHOUT_A_DATASET else None
