"""Backfill from SQL scripts and Spark event logs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from spark_atlas_bridge.api import sending
from spark_atlas_bridge.api.arguments import Path, Tell, for_this_store, listed, quietly
from spark_atlas_bridge.backfill import load as backfill
from spark_atlas_bridge.backfill.intake import Report
from spark_atlas_bridge.repository.search import Options
from spark_atlas_bridge.store import Store

Progress = Callable[[int], AbstractContextManager[Callable[[int], None]]]
"""Given the bytes that there are to read, it provides a function to call with those just read."""


def load(
    *paths: Path | Sequence[Path],
    send: bool = False,
    tell: Tell = quietly,
    progress: Progress = lambda _: nullcontext(lambda _: None),
    **settings: Any,
) -> Report:
    """Puts the lineage of SQL scripts and event logs into the store.

    Beside the settings it takes `schemas`, which are files of DDL, and `variables`, `var_file`,
    `database`, `default_fs` and `encoding`.
    With `send`, the report's `delivered` says whether the destinations took all of it.
    For example: `load("sql/", variables={"day": "2031-03-04"}).writes`.
    """
    options = script_options(settings)
    loaded = for_this_store(settings)
    route = backfill.route_of(loaded, send)
    given = (path for each in paths for path in listed(each))
    sources = backfill.find_sources(given, loaded, options)
    with Store.open(loaded) as store:
        with progress(sources.size) as advance:
            report = backfill.load(store, loaded, sources, route, advance)
        if send:
            sending.send(store, loaded, tell)
            report.add_delivery(*store.outbox.waiting(route.targets))
    return report


def script_options(given: dict[str, Any]) -> Options:
    """Takes them out of `given`."""
    taken = {name: given.pop(name, None) for name in Options._fields}
    options = Options(**{name: value for name, value in taken.items() if value is not None})
    return options._replace(
        schemas=listed(options.schemas),
        variables={name: str(value) for name, value in options.variables.items()},
        var_file=options.var_file and str(options.var_file),
    )
