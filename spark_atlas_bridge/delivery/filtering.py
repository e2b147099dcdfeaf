"""The filters' last word, on changes that were queued under other settings or by another job."""

from __future__ import annotations

from collections.abc import Iterable

from spark_atlas_bridge.lineage.events import Remove, Skip, Write
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import Queued


def admitted(store: Store, batch: Iterable[Queued], route: Route) -> list[Queued]:
    """The batch as it may be sent. What is left out whole leaves the outbox, and `why` says so."""
    sent = []
    for queued in batch:
        change = queued.change
        # `purge` is how a site takes back what was sent before it had the filter.
        found = change if isinstance(change, Remove) else route.admit(change)
        if not isinstance(found, Skip):
            sent.append(queued._replace(change=found))
            continue
        with store.database.transaction():
            store.outbox.remove([queued])
            if isinstance(change, Write):
                store.history.add(found)
    return sent
