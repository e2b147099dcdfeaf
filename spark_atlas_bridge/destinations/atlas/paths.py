"""Folders, under the types and names that Atlas's Hive hook gives them."""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Entity, Link, named
from spark_atlas_bridge.lineage.model import DatasetId


def chain(path: DatasetId, site: Site) -> list[Entity]:
    """The folder's entity, after those of the levels above it."""
    if path.scheme in ("s3", "s3a"):
        modern = site.settings.s3_model == "v2" and site.has("aws_s3_v2")
        return _s3_v2(path, site) if modern else _s3_v1(path, site)
    if path.scheme in ("abfs", "abfss") and "@" in path.authority and site.has("adls_gen2"):
        return _adls(path, site)
    if path.scheme == "gs" and site.has("gcp_storage"):
        return _gcs(path, site)
    return [_hdfs(path, site)]


def _hdfs(path: DatasetId, site: Site) -> Entity:
    uri, folders, stem = str(path), "/" + "/".join(path.parts), _stem(path, site)
    if site.settings.hdfs_lowercase:
        uri, folders, stem = uri.lower(), folders.lower(), stem.lower()
    return Entity(
        site.name("hdfs_path", stem) if path.scheme == "hdfs" else named("hdfs_path", stem.lower()),
        {"name": folders, "path": uri},
        {"clusterName": site.settings.cluster},
    )


def _stem(path: DatasetId, site: Site) -> str:
    return str(path._replace(parts=site.parts(path)))


def _s3_v1(path: DatasetId, site: Site) -> list[Entity]:
    bucket = _root("aws_s3_bucket", path, site)
    prefix = "/" + "/".join(path.parts).lower()
    name = site.name("aws_s3_pseudo_dir", _stem(path, site).lower())
    folder = Entity(
        name,
        # The prefix must be unique in all of Atlas, so the bare one fails in a second bucket.
        {"name": prefix, "objectPrefix": name.qualified},
        links={"bucket": Link("aws_s3_bucket_aws_s3_pseudo_dirs", bucket.name)},
    )
    return [bucket, folder]


def _s3_v2(path: DatasetId, site: Site) -> list[Entity]:
    levels = [_root("aws_s3_v2_bucket", path, site)]
    for above, folder in _descend(path):
        prefix = f"{above}{folder}/"
        levels.append(
            Entity(
                site.name("aws_s3_v2_directory", f"{path.scheme}://{path.authority}{prefix}"),
                {"name": folder, "objectPrefix": prefix},
                links={"container": Link("aws_s3_v2_container_contained", levels[-1].name)},
            )
        )
    return levels


def _adls(path: DatasetId, site: Site) -> list[Entity]:
    container, _, host = path.authority.partition("@")
    account = host.removesuffix(".dfs.core.windows.net")
    root = f"{path.scheme}://{container}@{account}"
    top = Entity(site.name("adls_gen2_account", f"{path.scheme}://{account}"), {"name": account})
    levels = [
        top,
        Entity(
            site.name("adls_gen2_container", root),
            {"name": container},
            links={"account": Link("adls_gen2_account_containers", top.name)},
        ),
    ]
    for above, folder in _descend(path):
        levels.append(
            Entity(
                site.name("adls_gen2_directory", f"{root}{above}{folder}"),
                {"name": folder},
                links={"parent": Link("adls_gen2_parent_children", levels[-1].name)},
            )
        )
    return levels


def _gcs(path: DatasetId, site: Site) -> list[Entity]:
    levels = [_root("gcp_storage_bucket", path, site)]
    for above, folder in _descend(path):
        levels.append(
            Entity(
                site.name(
                    "gcp_storage_virtual_directory", f"gs://{path.authority}{above}{folder}/"
                ),
                {"name": folder},
                {"objectPrefix": above},
                {"parent": Link("gcp_storage_parent_children", levels[-1].name)},
            )
        )
    return levels


def _root(type_name: str, path: DatasetId, site: Site) -> Entity:
    name = site.name(type_name, f"{path.scheme}://{path.authority}")
    return Entity(name, {"name": path.authority})


def _descend(path: DatasetId) -> Iterator[tuple[str, str]]:
    """For /a/b: ("/", "a"), ("/a/", "b")."""
    above = "/"
    for folder in path.parts:
        yield above, folder
        above += f"{folder}/"
