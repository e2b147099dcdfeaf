"""Lets a dry run see what would be queued, while it leaves the store to the jobs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spark_atlas_bridge.lineage.events import Change, Target
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import State

_BATCH = 100


@contextmanager
def stand_in(store: Store, file: Path) -> Iterator[Store]:
    """An empty store in `file` that passes for the real one, and keeps nothing."""
    with Store(file) as scratch, scratch.database.transaction(keep=False):
        scratch.database.rows("UPDATE about SET value = ? WHERE name = 'id'", store.id)
        scratch.database.path = store.database.path  # by default, the spool lies beside it
        yield scratch


@contextmanager
def queuing_elsewhere(store: Store, scratch: Store) -> Iterator[None]:
    """Undoes what is done to the store within it, and queues in `scratch` what that queued."""
    with store.database.transaction(keep=False):
        newest = store.outbox.newest()
        yield
        for (row,) in store.database.rows("SELECT id FROM outbox WHERE id > ? ORDER BY id", newest):
            if found := store.outbox.read(row):
                scratch.outbox.add(found[1], [found[0]])


def batches(store: Store, scratch: Store, targets: Sequence[Target]) -> Iterator[list[Change]]:
    """All that waits for the targets in either store, with what a flush would try again."""
    for target in targets:
        for state in (State.REFUSED, State.DOUBTFUL, State.PENDING):
            for batch in store.outbox.batches(target, state, _BATCH):
                yield [each.change for each in batch]
        for batch in scratch.outbox.batches(target, size=_BATCH):
            yield [each.change for each in batch if not store.outbox.has(each.change, [target])]
