"""Delivery as the operations do it: they wait for it, and then say what is left."""

from __future__ import annotations

from spark_atlas_bridge import destinations
from spark_atlas_bridge.api.arguments import Tell
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store

_MOST_NAMED = 10


def send(store: Store, settings: Settings, tell: Tell) -> bool:
    """Delivers the outbox, and returns whether every destination took all of its share."""
    finished = destinations.deliver(store, settings)
    ours = targets(settings)
    refusals = [each for each in dict.fromkeys(store.outbox.refusals()) if each.target in ours]
    for refusal in refusals[:_MOST_NAMED]:
        tell(f"Refused {refusal.dataset}: {refusal.reason}")
    if more := len(refusals[_MOST_NAMED:]):
        tell(f"Refused {more} more. `spark-atlas-bridge why TABLE` gives a table's reason.")
    return finished and not refusals
