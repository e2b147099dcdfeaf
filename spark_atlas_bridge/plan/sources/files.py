"""Folders and files on any Hadoop file system."""

from __future__ import annotations

import json
import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from spark_atlas_bridge.lineage.model import Dataset, DatasetId, ReadOrder
from spark_atlas_bridge.lineage.privacy.columns import is_plain, masks
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

RANK = 2  # last: tables and many connectors have a `path` option too

_MOST_NAMED_IN_A_FOLDER = 10
_PARTITION = re.compile(r"/(\w+)=")


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.files == "":  # what load() or save() was given is a name in another system
        return None
    if not (paths := _paths(reference)):
        return None
    folders = _fold(paths, site)
    return Resolved(
        tuple(Dataset(name, reference.columns) for name in folders),
        whole=len(paths) == 1 and site.is_whole(paths[0]),
        overwrites=reference.files is None,  # a connector that we do not know may ignore the mode
        read_orders=_read_orders(reference, paths, folders),
    )


def _read_orders(
    reference: Reference, paths: Sequence[str], folders: Sequence[DatasetId]
) -> tuple[ReadOrder, ...]:
    connector, count = reference.connector, reference.connector.text("partitionCount")
    if not count or "csv" not in (connector.node("fileFormat").text("shortName"), reference.format):
        return ()
    names = [each.name.lower() for each in reference.columns]
    mask, end = masks(names), len(names) - int(count)
    safe = tuple(mask.get(each, each) for each in names)
    # The files of one partition lack its column, though their reader does not get it.
    keys = {key for path in paths for key in _PARTITION.findall(path.lower()) if is_plain(key)}
    partitions = tuple(sorted(keys.difference(safe).union(safe[end:])))
    return tuple(ReadOrder(each, safe[:end], partitions) for each in folders)


def _paths(reference: Reference) -> list[str]:
    """Options come first, since they hold a glob as typed, and the index all that it matched."""
    options, connector = reference.options, reference.connector
    if typed := options.get("basepath") or options.get("path"):
        return [typed]
    listed = connector.node("location").texts("rootPaths") or connector.texts("paths")
    listed = listed or json.loads(options.get("paths", "[]"))
    return listed or ([reference.files] if reference.files else [])


def _fold(paths: Sequence[str], site: Site) -> list[DatasetId]:
    """A long list of files or dated folders, as code builds it, stands for their folder."""
    siblings = Counter(map(_folder, set(paths)))  # masking makes id=1/out and id=2/out the same
    roots = {
        _folder(path) if siblings[_folder(path)] > _MOST_NAMED_IN_A_FOLDER else path
        for path in paths
    }
    return sorted(set(map(site.path, roots)))


def _folder(path: str) -> str:
    return posixpath.dirname(path.rstrip("/"))
