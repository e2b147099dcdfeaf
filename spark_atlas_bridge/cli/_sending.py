"""Delivery as the commands do it: wait for it, then say what is left."""

from __future__ import annotations

from spark_atlas_bridge import destinations
from spark_atlas_bridge.cli._shared import note
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store

_MOST_NAMED = 10


def send(store: Store, settings: Settings) -> bool:
    """Deliver the outbox, and return whether every destination took all of its share."""
    finished = destinations.deliver(store, settings)
    ours = targets(settings)
    refusals = [each for each in dict.fromkeys(store.outbox.refusals()) if each.target in ours]
    for refusal in refusals[:_MOST_NAMED]:
        note(f"Refused {refusal.dataset}: {refusal.reason}")
    if more := len(refusals[_MOST_NAMED:]):
        note(f"Refused {more} more. `spark-atlas-bridge why TABLE` gives a table's reason.")
    return finished and not refusals
