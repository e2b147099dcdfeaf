"""Applies the filters again to changes that were queued under other settings or by another job."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Remove, Skip, Write
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import Queued


class Filtered(NamedTuple):
    sent: list[Queued]  # as they may be sent
    kept: set[int]  # the rows that `include` holds back, wholly or in part, for a later flush


def filtered(store: Store, batch: Iterable[Queued], route: Route) -> Filtered:
    """What `exclude` or an ignore pattern matches leaves the outbox, and `why` says so."""
    found = Filtered([], set())
    denying = replace(route, include=())
    for queued in batch:
        change = queued.change
        # `purge` is how a site takes back what was sent before it had the filter.
        if isinstance(change, Remove):
            found.sent.append(queued)
        elif isinstance(allowed := denying.admit(change), Skip):
            with store.database.transaction():
                store.outbox.remove([queued])
                if isinstance(change, Write):
                    store.history.add(allowed)
        else:
            included = route.admit(change) if route.include else allowed
            if not isinstance(included, Skip):
                found.sent.append(queued._replace(change=included))
            if included != allowed:
                found.kept.add(queued.id)
    return found


def admitted(store: Store, batch: Iterable[Queued], route: Route) -> list[Queued]:
    """Returns the batch as it may be sent."""
    return filtered(store, batch, route).sent
