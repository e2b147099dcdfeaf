"""Names the datasets that a plan reads or writes.

Each module here has `resolve(reference, site) -> Resolved | None`, and returns None for what is not
its kind. A module may set `RANK`: the lowest is asked first, and 0 is the default.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from spark_atlas_bridge.plan import plugins
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site


def resolve(reference: Reference, site: Site) -> Resolved:
    for resolver in _resolvers():
        if source := resolver(reference, site):
            return source
    name = reference.typed or reference.format or "used"
    return Resolved(gap=f"the data source {name} is not supported")


@cache
def _resolvers() -> list[Callable[[Reference, Site], Resolved | None]]:
    ranked = sorted(plugins.modules(__name__), key=lambda module: getattr(module, "RANK", 0))
    return [module.resolve for module in ranked]
