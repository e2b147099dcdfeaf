"""The listener's records as events, live or from the spool. One bad record never stops the rest."""

from __future__ import annotations

import json
import traceback
from dataclasses import replace
from pathlib import Path

from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.ingest.statements import StatementReader
from spark_atlas_bridge.lineage.events import Event, Skip
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.times import now


class Records:
    def __init__(self, application: Application, settings: Settings) -> None:
        self._run = application.run(settings.job)
        self.events = StatementReader(settings, self._run).read

    def read(self, line: str) -> list[Event]:
        try:
            return self.events(json.loads(line))
        except Exception as error:
            return [Skip(replace(self._run, at=now()), failure(error), unread=True)]


def failure(error: BaseException) -> str:
    return f"our reader failed with {describe_fault(error)}; please report this"


def describe_fault(error: BaseException) -> str:
    """Its type and place, without its text, which may quote SQL."""
    frames = traceback.extract_tb(error.__traceback__)[-1:]
    places = [f" at {Path(frame.filename).name}:{frame.lineno}" for frame in frames]
    return type(error).__name__ + "".join(places)
