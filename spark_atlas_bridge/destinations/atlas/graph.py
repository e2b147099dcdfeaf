"""Reads our own processes back from Atlas."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from spark_atlas_bridge.destinations.atlas import permitted, processes, times
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Stored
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
    found = [each for each in ours(client, site, guids) if times.LAST_RUN in each.facts]
    return found, hits.count(None)


def children(client: Client, site: Site, parents: Sequence[Stored]) -> dict[str, list[Stored]]:
    """The column lineage of each process, by its guid."""
    found, refusals = readable_children(client, site, parents)
    for refusal in refusals.values():
        raise refusal
    return found


def readable_children(
    client: Client, site: Site, parents: Sequence[Stored]
) -> tuple[dict[str, list[Stored]], dict[str, Forbidden]]:
    """The same, and the refusal for each process with a child that the login may not read."""
    linked = {p.guid: [end["guid"] for end in p.related("columnLineages")] for p in parents}
    guids = [guid for each in linked.values() for guid in each]
    # Without the Spark model there is no such link, and the way is through the output's columns.
    unlinked = [parent for parent in parents if not parent.has_link("columnLineages")]
    outputs = (end["guid"] for parent in unlinked for end in parent.related("outputs"))
    guids += processes.attached(client.fetch(outputs, detail=""))

    found, refusal = readable(client, site, guids)
    by_parent: dict[str, list[Stored]] = {}
    for child in found:
        by_parent.setdefault(processes.parent_name(child, site), []).append(child)
    seen = {child.guid for child in found}
    refusals = {p: refusal for p, each in linked.items() if refusal and not seen.issuperset(each)}
    return {p.guid: by_parent.get(p.name.qualified, []) for p in parents}, refusals
