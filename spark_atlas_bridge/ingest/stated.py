"""Writes that a script or a user states, as opposed to ones that were seen to run."""

from __future__ import annotations

from dataclasses import replace

from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.store import Store


def deferring_to_known(store: Store, write: Write) -> Write:
    """A statement only adds columns to a process that has run, or that was linked before.

    The process keeps its job, time and SQL, so stating it again changes nothing.
    """
    lineage = write.lineage
    settled = "p.key = ? AND (p.application != '' OR p.operation = ?)"
    for process in store.processes.where(settled, lineage.key, Operation.LINK.value):
        known = process.write.lineage
        kept = replace(lineage, operation=known.operation, sql=known.sql, gaps=known.gaps)
        return replace(process.write, lineage=kept)
    return write
