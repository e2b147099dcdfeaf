"""The commands that answer questions, as functions.

Each takes settings as keywords, such as `store="lineage.db"`, over those of the environment, and
raises `errors.BridgeError` where the command would print an error.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from spark_atlas_bridge import destinations
from spark_atlas_bridge.answers import impact as breaking
from spark_atlas_bridge.answers import link as linking
from spark_atlas_bridge.answers import names, walks
from spark_atlas_bridge.answers import why as explaining
from spark_atlas_bridge.answers.edges import Direction
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Kind, Lineage
from spark_atlas_bridge.settings import load as load_settings
from spark_atlas_bridge.store import Store

if TYPE_CHECKING:  # these are slow to import, so only the functions that need them do
    from spark_atlas_bridge.backfill.intake import Report
    from spark_atlas_bridge.delivery.destination import Finding
    from spark_atlas_bridge.viewer import Page

_Path = str | os.PathLike[str]


def upstream(name: str, depth: int | None = None, **settings: object) -> walks.Walk:
    """Where a table or column comes from."""
    with _existing_store(settings) as store:
        return walks.walk(store, names.find(store, name), Direction.UPSTREAM, depth)


def downstream(name: str, depth: int | None = None, **settings: object) -> walks.Walk:
    """Where a table or column ends up."""
    with _existing_store(settings) as store:
        return walks.walk(store, names.find(store, name), Direction.DOWNSTREAM, depth)


def impact(name: str, depth: int | None = None, **settings: object) -> list[breaking.Breakage]:
    """What breaks if a table or column goes."""
    with _existing_store(settings) as store:
        return breaking.impact(store, names.find(store, name), depth)


def graph(name: str | None = None, depth: int | None = None, **settings: object) -> Page:
    """The graph page, which shows inline in a notebook and has `save(path)`."""
    from spark_atlas_bridge import viewer

    with _existing_store(settings) as store:
        return viewer.page(store, name, depth)


def why(table: str, **settings: object) -> list[explaining.Outcome]:
    """What became of the recent writes to a table, newest first."""
    loaded = load_settings(settings)
    with Store.open(loaded, create=False) as store:
        return explaining.why(store, loaded, table)


def doctor(conf: Mapping[str, str] | None = None, **settings: object) -> list[Finding]:
    """Checks the set-up. `conf` is what the job would give to Spark."""
    from spark_atlas_bridge.answers import doctor as checking

    return list(checking.doctor(settings, conf or {}))


def link(
    sources: str | Sequence[str],
    target: str,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    kind: str = "transform",
    **settings: object,
) -> Lineage:
    """Records a flow that we did not see. `columns` maps the target's to their sources.

    It waits for delivery; `why(target)` tells how that went.
    """
    if kind not in list(Kind):
        raise UsageError(f"The kind must be one of {', '.join(Kind)}, not {kind!r}.")
    pairs = {name: _listed(feeding) for name, feeding in (columns or {}).items()}
    loaded = load_settings(settings)
    with Store.open(loaded, create=bool(loaded.url)) as store:
        lineage = linking.link(store, loaded, _listed(sources), target, pairs, Kind(kind))
        destinations.deliver(store, loaded)
    return lineage


def load(
    *paths: _Path | Sequence[_Path],
    schemas: _Path | Sequence[_Path] = (),
    variables: Mapping[str, object] | None = None,
    database: str = "default",
    default_fs: str = "file:/",
    encoding: str = "utf-8-sig",
    send: bool = False,
    **settings: object,
) -> Report:
    """Puts the lineage of SQL scripts and event logs into the store. `schemas` are files of DDL.

    With `send`, the report's `delivered` says whether the destinations took all of it.
    """
    from spark_atlas_bridge.backfill import load as loading

    loaded = load_settings(settings)
    sources = loading.find_sources(path for each in paths for path in _listed(each))
    route = loading.route_of(loaded, send)
    texts = {name: str(value) for name, value in (variables or {}).items()}
    options = loading.ScriptOptions(_listed(schemas), texts, database, default_fs, encoding)
    with Store.open(loaded) as store:
        report = loading.load(store, loaded, sources, options, route)
        if send:
            destinations.deliver(store, loaded)
            report.add_delivery(*store.outbox.waiting(route.targets))
    return report


def _listed(given: _Path | Sequence[_Path]) -> list[str]:
    return list(map(str, [given] if isinstance(given, str | os.PathLike) else given))


def _existing_store(settings: Mapping[str, object]) -> Store:
    return Store.open(load_settings(settings), create=False)
