"""How far a write has come on its way to each destination."""

from __future__ import annotations

from typing import NamedTuple

from spark_atlas_bridge.lineage.events import Target
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import State


class Delivery(NamedTuple):
    target: Target
    state: str  # delivered, pending or refused; stored, where no destination was set
    reason: str  # the destination's refusal, or the last error in reaching it


def deliveries(store: Store, dataset: str, process_key: str, at: int) -> list[Delivery]:
    """Says how far the process's run at `at` has come. A later run stands for it."""
    rows = store.outbox.states_of(dataset, process_key, at)
    found: dict[Target, Delivery] = {}
    for kind, address, cluster, state, reason, last_error in rows:
        target = Target(kind, address, cluster)
        if state == "delivered":
            # Only a record of this very run, queued again, says more than its receipt.
            found.setdefault(target, Delivery(target, state, ""))
        elif state != State.PENDING:
            found.setdefault(target, Delivery(target, "refused", reason))
        else:
            found.setdefault(target, Delivery(target, "pending" if kind else "stored", last_error))
    return list(found.values())
