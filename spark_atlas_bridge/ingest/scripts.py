"""The net effect of a script, which has never run and so may only add flows to the store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

from spark_atlas_bridge.ingest.staging import is_scratch
from spark_atlas_bridge.lineage.events import (
    Describe,
    Drop,
    Event,
    Read,
    Rename,
    RenameColumn,
    Skip,
    Write,
)
from spark_atlas_bridge.settings.routing import UNFILTERED
from spark_atlas_bridge.store import Store


class NetEffects:
    def __init__(self, scratch: str) -> None:
        self._is_scratch = partial(is_scratch, scratch)

    def of(self, events: Sequence[Event]) -> list[Write | Describe | Skip]:
        """The writes and definitions, as they are shown once the script's staging tables are gone.

        It runs in an empty store, so that a script and a job follow the same rule.
        """
        if not any(isinstance(event, Drop | Rename | RenameColumn) for event in events):
            return [event for event in events if isinstance(event, Write | Describe)]
        run = events[0].run
        as_run = (
            replace(event, run=replace(run, at=position, application="script"))
            for position, event in enumerate(events, 1)
            if not isinstance(event, Read)
        )
        with self._store.intake(UNFILTERED, keep=False) as intake:
            intake.take(as_run, self._is_scratch)
            changes = intake.publish()
        return [replace(c, run=run) for c in changes if isinstance(c, Write | Describe | Skip)]

    @cached_property
    def _store(self) -> Store:
        return Store(None)
