"""Table and column lineage from Spark, delivered to Apache Atlas."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spark_atlas_bridge.api import doctor, downstream, graph, impact, link, load, upstream, why
    from spark_atlas_bridge.runtime.attach import attach
    from spark_atlas_bridge.sql import parse

__all__ = [
    "attach",
    "doctor",
    "downstream",
    "graph",
    "impact",
    "link",
    "load",
    "parse",
    "upstream",
    "why",
]

_MODULES = {"attach": "runtime.attach", "parse": "sql"}


def __getattr__(name: str) -> object:
    # Lazy, since the worker and each command import this package and need little of it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]  # for completion in notebooks
