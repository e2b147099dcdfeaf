"""What `doctor` asks of Atlas."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from spark_atlas_bridge.delivery.destination import Finding
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.processes import COLUMN_LEVEL, TABLE_LEVEL
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import DeliveryError
from spark_atlas_bridge.settings import PREFIX

_NEEDED_TYPES = ("hive_db", "hive_table", "hive_column", "hive_storagedesc", "hdfs_path")
_DATABASES_SAMPLED = 5_000


def check(client: Client, site: Site) -> Iterator[Finding]:
    """Each check rests on those before it, so the first that cannot run is the last."""
    for subject, test in (
        ("Atlas address", _address),
        ("Atlas login", _login),
        ("Atlas types", _types),
        ("Atlas cluster", _cluster),
    ):
        try:
            yield Finding(subject, *test(client, site))
        except DeliveryError as error:
            # Even the status, which needs no login, is refused with a wrong one.
            yield Finding("Atlas login" if "login" in str(error) else subject, False, str(error))
            return


def _address(client: Client, site: Site) -> tuple[bool, str]:
    status = client.call("GET", "admin/status").get("Status")
    transport = "verified TLS" if client.address.startswith("https:") else "without TLS"
    if status == "ACTIVE" or len(site.settings.url) > 1:
        return True, f"{client.address} is {status} ({transport})."
    return False, f"{client.address} is {status}. List every server of the group in {PREFIX}url."


def _login(client: Client, site: Site) -> tuple[bool, str]:
    return True, f"Accepted by Atlas {client.call('GET', 'admin/version').get('Version')}."


def _types(client: Client, site: Site) -> tuple[bool, str]:
    installed = {each["name"] for each in client.call("GET", "v2/types/typedefs/headers")}
    if lacking := [name for name in _NEEDED_TYPES if name not in installed]:
        return False, (
            f"Atlas lacks {', '.join(lacking)}, or hides them from this login. "
            "Have its Hadoop models installed, and the login allowed to read types."
        )
    if lacking := [name for name in (TABLE_LEVEL, COLUMN_LEVEL) if name not in installed]:
        return True, f"Atlas lacks {' and '.join(lacking)}, so plain Process is used."
    return True, "The Hive and Spark models are installed."


def _cluster(client: Client, site: Site) -> tuple[bool, str]:
    """Names match exactly, so a wrong cluster silently builds a second catalog."""
    cluster = site.settings.cluster
    hits = list(islice(client.search("hive_db"), _DATABASES_SAMPLED))
    if not hits:
        return True, f"Atlas has no Hive databases yet; ours will end in @{cluster}."
    found = {hit.qualified.rpartition("@")[2] for hit in hits if hit}
    if not found:
        return False, "The login may read none of Atlas's Hive databases. Ask its administrator."
    hidden = hits.count(None)
    # A hit that may not be read still shows that something matches.
    if hidden and list(islice(client.search("hive_db", "endsWith", site.suffix), 1)):
        found.add(cluster)
    others = ", ".join(f"@{name}" for name in sorted(found - {cluster})[:10])
    if cluster in found:
        also = f", others in {others}" if others else ""
        unseen = f" The login may not read {hidden} of them." if hidden else ""
        return True, f"Atlas has Hive databases in @{cluster}{also}.{unseen}"
    return False, (
        f"Atlas's Hive databases are in {others}, and none is in @{cluster}. Unless this is a new "
        f"cluster, set {PREFIX}cluster, or each table will be there twice."
    )
