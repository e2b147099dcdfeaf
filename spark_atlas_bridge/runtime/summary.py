"""The counts of one application, as its closing line gives them."""

from __future__ import annotations

from dataclasses import dataclass

from spark_atlas_bridge.ingest.recording import DISSOLVED, application_of
from spark_atlas_bridge.store import Store


@dataclass(frozen=True, slots=True)
class Summary:
    """What became of an application's statements."""

    captured: int
    delivered: int
    skipped: int
    failed: int  # statements that failed, and writes that a destination refused
    pending: int
    disagreements: int
    unread: int  # statements that may have changed data in a way that we could not tell
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        counts = (
            f"captured {self.captured}, delivered {self.delivered}, skipped {self.skipped}, "
            f"failed {self.failed}, pending {self.pending}."
        )
        return " ".join((counts, *self.notes))


def summarize(store: Store, owner: str) -> Summary:
    counts = store.history.counts(owner)
    queued, refused = store.outbox.outstanding_writes(application_of(owner))
    waiting = store.holds.waiting() if store.holds.of(owner) else []
    held = sum(each.is_write for each in waiting if each.application == owner)
    due = counts["captured"] - counts[DISSOLVED]
    pending = min(queued + held, due)  # a rename queues earlier writes again
    return Summary(
        captured=counts["captured"],
        delivered=max(due - pending - refused, 0),
        skipped=counts["skipped"] + counts[DISSOLVED],
        failed=counts["failed"] + refused,
        pending=pending,
        disagreements=counts["disagreements"],
        unread=counts["unread"],
    )
