"""Backfill from SQL scripts and Spark event logs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from spark_atlas_bridge.api import sending
from spark_atlas_bridge.api.arguments import Path, Tell, for_this_store, listed, quietly
from spark_atlas_bridge.backfill import load as backfill
from spark_atlas_bridge.backfill.intake import Report
from spark_atlas_bridge.store import Store

Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]
"""Given the bytes that there are to read, it provides a function to call with those just read."""


def load(
    *paths: Path | Sequence[Path],
    schemas: Path | Sequence[Path] = (),
    variables: Mapping[str, object] | None = None,
    database: str = "default",
    default_fs: str = "file:/",
    encoding: str = "utf-8-sig",
    send: bool = False,
    tell: Tell = quietly,
    progress: Progress = lambda _: nullcontext(lambda _: None),
    **settings: object,
) -> Report:
    """Puts the lineage of SQL scripts and event logs into the store. `schemas` are files of DDL.

    With `send`, the report's `delivered` says whether the destinations took all of it.
    For example: `load("sql/", variables={"day": "2031-03-04"}).writes`.
    """
    loaded = for_this_store(settings)
    sources = backfill.find_sources(path for each in paths for path in listed(each))
    route = backfill.route_of(loaded, send)
    texts = {name: str(value) for name, value in (variables or {}).items()}
    options = backfill.ScriptOptions(listed(schemas), texts, database, default_fs, encoding)
    with Store.open(loaded) as store:
        with progress(sources.size) as advance:
            report = backfill.load(store, loaded, sources, options, route, advance)
        if send:
            sending.send(store, loaded, tell)
            report.add_delivery(*store.outbox.waiting(route.targets))
    return report
