"""Brings the journals of judged processes up to date, just before they are saved."""

from __future__ import annotations

from spark_atlas_bridge.destinations.atlas import journal
from spark_atlas_bridge.destinations.atlas.catalog import Placed
from spark_atlas_bridge.destinations.atlas.inflows import Inflows
from spark_atlas_bridge.destinations.atlas.journal import Journal


def update(placed: Placed, inflows: Inflows) -> None:
    for _, inflow in inflows.items():
        for draft in inflow.drafts.values():
            writes = [each.write for each in draft.writes]
            if (
                not (writes or draft.withdrawn)
                and draft.stored
                and draft.facts == draft.stored.facts
            ):
                continue
            guids = {
                dataset: placed.guids.get(placed.names[dataset], "")
                for write in writes
                for dataset in (*write.lineage.inputs, write.lineage.output)
            }
            old = journal.read(draft.facts, {guid: each for each, guid in guids.items() if guid})
            if old or writes:
                new = (old or Journal()).after_writes(writes)
                new = new.after_endings(inflow.emptyings, draft.withdrawn)
                draft.facts = journal.written(draft.facts, new._replace(guids=guids or new.guids))
