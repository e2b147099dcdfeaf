"""Folders and files on any Hadoop file system."""

from __future__ import annotations

import json
import posixpath
from collections import Counter
from collections.abc import Sequence

from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

RANK = 2  # last: tables and many connectors have a `path` option too

_MOST_NAMED_IN_A_FOLDER = 10


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.files == "":  # what load() or save() was given is a name in another system
        return None
    if not (paths := _paths(reference)):
        return None
    return Resolved(
        tuple(Dataset(name, reference.columns) for name in _fold(paths, site)),
        whole=len(paths) == 1 and site.is_whole(paths[0]),
        overwrites=reference.files is None,  # a connector that we do not know may ignore the mode
    )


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
