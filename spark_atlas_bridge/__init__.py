"""Table and column lineage from Spark, delivered to Apache Atlas."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_atlas_bridge.api.checking import doctor, fleet, status
    from spark_atlas_bridge.api.comparing import check
    from spark_atlas_bridge.api.drafting import variables
    from spark_atlas_bridge.api.flushing import flush, flush_preview
    from spark_atlas_bridge.api.importing import import_
    from spark_atlas_bridge.api.linking import link
    from spark_atlas_bridge.api.loading import load
    from spark_atlas_bridge.api.purging import purge
    from spark_atlas_bridge.api.questions import (
        downstream,
        export,
        exposure,
        graph,
        history,
        impact,
        unused,
        upstream,
        usage,
        why,
    )
    from spark_atlas_bridge.runtime.attach import attach
    from spark_atlas_bridge.sql import parse

__all__ = [
    "attach",
    "check",
    "doctor",
    "downstream",
    "export",
    "exposure",
    "fleet",
    "flush",
    "flush_preview",
    "graph",
    "history",
    "impact",
    "import_",
    "link",
    "load",
    "parse",
    "purge",
    "status",
    "unused",
    "upstream",
    "usage",
    "variables",
    "why",
]

_MODULES = {
    "attach": "runtime.attach",
    "check": "api.comparing",
    "doctor": "api.checking",
    "fleet": "api.checking",
    "flush": "api.flushing",
    "flush_preview": "api.flushing",
    "import_": "api.importing",
    "link": "api.linking",
    "load": "api.loading",
    "parse": "sql",
    "purge": "api.purging",
    "status": "api.checking",
    "variables": "api.drafting",
}


def __getattr__(name: str) -> object:
    # Lazy, since the worker and each command import this package and need little of it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api.questions')}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]  # for completion in notebooks
