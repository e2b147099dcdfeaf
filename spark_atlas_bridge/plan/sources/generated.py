"""Sources that make their rows up, and sinks that keep none or hand them to the job's code."""

from __future__ import annotations

from spark_atlas_bridge.plan.reference import Reference, Resolved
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


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.format == "foreachwritertable":
        return Resolved(gap="Spark does not show where a `foreach` writer puts its rows")
    return Resolved() if reference.format in _WITHOUT_A_DATASET else None
