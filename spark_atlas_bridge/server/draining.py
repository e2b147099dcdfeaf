"""Takes in what drivers spooled while the collector was away, by the way that posts take."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterator
from pathlib import Path

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.lineage.events import Remove
from spark_atlas_bridge.runtime.spool import Replay
from spark_atlas_bridge.runtime.spool_files import SpoolFile
from spark_atlas_bridge.runtime.spool_folders import Folder
from spark_atlas_bridge.server import logs
from spark_atlas_bridge.server.intake import Intake
from spark_atlas_bridge.server.refusal import Refusal
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Parcel, Store
from spark_atlas_bridge.times import now


class Drain:
    """A thread, as a file system may hang. Any file may be taken again, so it can be cut off."""

    def __init__(self, settings: Settings, intake: Intake, every: float) -> None:
        self.last_success = 0  # when the whole spool was last gone through
        self.unreadable: set[str] = set()  # files that wait for a mend or a later release
        self._settings = settings
        self._intake = intake
        self._every = every
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._run, args=(loop,), name="spool", daemon=True)
        self._thread.start()

    async def stop(self) -> None:
        self._stopped.set()
        if self._thread:
            await asyncio.to_thread(self._thread.join, 2)

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        while not self._stopped.is_set():
            try:
                with Store.open(self._settings) as store:
                    turn = _Turn(self._settings, store, self._intake, loop, self._stopped)
                    turn.known_bad = self.unreadable
                    turn.run()
                self.unreadable = turn.bad
                if turn.was_reached:
                    self.last_success = now()
            except BridgeError as error:
                logs.log.warning("Cannot drain the spool: %s", error)
            except Exception as error:
                logs.report(error)
            self._stopped.wait(self._every)


class _Turn(Replay):
    def __init__(
        self,
        settings: Settings,
        store: Store,
        intake: Intake,
        loop: asyncio.AbstractEventLoop,
        stopped: threading.Event,
    ) -> None:
        super().__init__(settings, store)
        self.known_bad: set[str] = set()
        self.bad: set[str] = set()
        self._intake = intake
        self._loop = loop
        self._stopped = stopped

    def _files(self, folder: Folder) -> Iterator[Path]:
        """A file that could not be read is not read again until it changes."""
        for path in super()._files(folder):
            if self._stopped.is_set():
                return
            try:
                name = f"{folder.name}/{path.name} {path.stat().st_size}"
            except OSError:
                continue
            if name in self.known_bad:
                self.bad.add(name)
                continue
            before = len(self.malformed)
            yield path
            if len(self.malformed) > before:
                self.bad.add(name)

    def _store_records(self, file: SpoolFile) -> int:
        origin = self._intake.origin(file.header, is_posted=False)
        taking = self._intake.take(origin, file.lines)
        try:
            return asyncio.run_coroutine_threadsafe(taking, self._loop).result().unreadable
        except Refusal as refusal:
            raise ValueError(refusal.text) from None

    def _adopt(self, parcels: list[Parcel]) -> None:
        """Every job can write to the spool, and none of them may purge."""
        super()._adopt([each for each in parcels if not isinstance(each.change, Remove)])
