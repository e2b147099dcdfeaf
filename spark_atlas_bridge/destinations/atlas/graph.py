"""Reads our own processes back from Atlas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spark_atlas_bridge.destinations.atlas import permitted, processes
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.entities import Stored
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import Forbidden


def ours(client: Client, site: Site, guids: Iterable[str]) -> list[Stored]:
    return [each for each in client.fetch(guids) if processes.is_ours(each, site)]


def readable(
    client: Client, site: Site, guids: Iterable[str]
) -> tuple[list[Stored], Forbidden | None]:
    """As `ours`, passing over those that the login may not read, and with the refusal of one."""
    found, refusal = permitted.fetch(client, guids)
    return [each for each in found if processes.is_ours(each, site)], refusal


def search(client: Client, site: Site, prefix: str = "spark:") -> tuple[list[Stored], int]:
    """Our table-level processes, also those whose datasets are gone.

    The number is that of the cluster's processes, ours or not, that the login may not read.
    """
    hits = list(client.search(processes.PLAIN, "endsWith", site.suffix))
    guids = [
        hit.guid
        for hit in hits
        if hit
        and hit.qualified.startswith(prefix)
        and client.subtypes.base(hit.type) in (processes.PLAIN, processes.TABLE_LEVEL)
    ]
    found = [each for each in ours(client, site, guids) if processes.LAST_RUN in each.facts]
    return found, hits.count(None)


def children(client: Client, site: Site, parents: Sequence[Stored]) -> dict[str, list[Stored]]:
    """The column lineage of each process, by its guid."""
    guids = [end["guid"] for parent in parents for end in parent.related("columnLineages")]
    # Without the Spark model there is no such link, and the way is through the output's columns.
    unlinked = [parent for parent in parents if not parent.has_link("columnLineages")]
    outputs = (end["guid"] for parent in unlinked for end in parent.related("outputs"))
    guids += processes.attached(client.fetch(outputs, detail=""))

    by_stem: dict[str, list[Stored]] = {}
    for child in ours(client, site, guids):
        stem = child.name.qualified.removesuffix(site.suffix).rpartition(":")[0]
        by_stem.setdefault(stem + site.suffix, []).append(child)
    return {parent.guid: by_stem.get(parent.name.qualified, []) for parent in parents}
