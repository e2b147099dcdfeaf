"""Takes into a store what drivers left in the spool."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spark_atlas_bridge import codec
from spark_atlas_bridge.errors import BridgeError, StoreError
from spark_atlas_bridge.lineage.events import Rename, Retire, subject
from spark_atlas_bridge.runtime import batches, job_settings, spool_files, spool_folders
from spark_atlas_bridge.runtime.spool_files import SpoolFile
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel, Store, format1
from spark_atlas_bridge.store.holds import Waiting
from spark_atlas_bridge.store.migration_graph import is_retired
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.times import now

log = logging.getLogger("spark_atlas_bridge")


class Replay:
    """Each file is deleted once it is in the store, unless `keep`.

    A change that a job held stays in the spool while that job may live, or until `due`.
    """

    def __init__(
        self, settings: Settings, store: Store, keep: bool = False, due: float | None = None
    ) -> None:
        self.intact = True  # False if something could not be read, which is logged and left
        self.was_reached = True  # False if that was a whole folder
        self.malformed: list[str] = []  # files that were left for their content
        self.absent = ""  # the folder that the settings name, if there is no such folder
        self.held: list[Waiting] = []
        self._settings = settings
        self._store = store
        self._keep = keep
        self._due = due
        self._incomplete: set[str] = set()  # applications of which a change could not be read
        self._ended: set[str] = set()  # those whose last file of records was met

    def run(self) -> Replay:
        for borrow in spool_folders.find(self._settings, self._store.database.path):
            try:
                with borrow as folder:
                    self.absent = folder.name if folder.is_missing else self.absent
                    self._take_folder(folder)
            except StoreError:
                raise
            except (BridgeError, OSError) as error:
                log.warning("Cannot read the spool: %s", error)
                self.intact = self.was_reached = False
        return self

    def _take_folder(self, folder: spool_folders.Folder) -> None:
        for path in self._files(folder):
            try:
                file = spool_files.read(path)
                take = self._take_changes if file.header.kind == "changes" else self._take_records
                if take(file) and not self._keep:
                    path.unlink(missing_ok=True)
            except FileNotFoundError:
                continue  # its job is running, and has replaced it
            except (OSError, ValueError, re.error) as error:
                cause = str(error.strerror if isinstance(error, OSError) else error).rstrip(".")
                name = f"{folder.name}/{path.name}"
                log.warning("%s is kept, as it cannot be read: %s.", name, cause)
                self.malformed += [] if isinstance(error, OSError) else [name]
                self.intact = False

    def _files(self, folder: spool_folders.Folder) -> Iterable[Path]:
        return sorted(folder.files.glob("*.jsonl"))  # the order of writing

    def _take_changes(self, file: SpoolFile) -> bool:
        """Returns whether the file is needed no more."""
        application, parcels, unreadable = file.header.application.id, list[Parcel](), 0
        for line in file.lines:
            try:
                parcels += (
                    _old_parcels(line) if file.header.format == 1 else [codec.decode(Parcel, line)]
                )
            except codec.Undecodable:
                unreadable += 1
                self._incomplete.add(application)
        if file.header.format == 1:
            parcels = self._still_needed(parcels)
        due, ended = (
            self._due or now(),
            application in self._ended or file.header.driver.has_ended(),
        )
        taken = []
        for parcel in parcels:
            change, until = parcel.change, parcel.held_until
            if until > due and not ended:
                self.held.append(Waiting(application, change.run.job, str(subject(change)), until))
            # Old lineage is not retired while what replaces it may be among the unreadable.
            elif not (isinstance(change, Retire) and application in self._incomplete):
                taken.append(parcel)
        self._adopt(taken)
        if unreadable:
            raise ValueError(
                f"{unreadable} of its {len(file.lines)} changes are not of this format, being "
                "damaged or from a newer spark-atlas-bridge; the others were taken"
            )
        return len(taken) == len(parcels)

    def _still_needed(self, parcels: list[Parcel]) -> list[Parcel]:
        """Of a file of format 1, which the store may have been ahead of when it was upgraded."""
        renames = [each.change for each in parcels if isinstance(each.change, Rename)]
        return [
            replace(each, change=change)
            for each in parcels
            if not self._is_applied_rename(each)
            and not is_retired(
                self._store, each.route.cluster, change := format1.as_carried(each.change, renames)
            )
        ]

    def _is_applied_rename(self, parcel: Parcel) -> bool:
        """Format 1 kept no trace of a rename. Taken again, it would end what it moved."""
        if not isinstance(rename := parcel.change, Rename):
            return False
        writing, scope = self._store.processes.writing, Scope(rename.run.at, parcel.route.cluster)
        return bool(writing(rename.new, scope)) and not writing(rename.old, scope)

    def _take_records(self, file: SpoolFile) -> bool:
        unreadable = self._store_records(file)
        if file.header.end is not None:
            self._ended.add(file.header.application.id)
        if unreadable:
            raise ValueError("the statements that could be read were taken, but some could not")
        return True

    def _store_records(self, file: SpoolFile) -> int:
        """Returns how many could not be read."""
        settings = job_settings.as_spooled(self._settings, file.header.application)
        origin = batches.Origin(file.header, settings, Route.of(settings))
        records = list(map(batches.reader(origin), file.lines))
        batches.take(self._store, batches.Batch(origin, records))
        return sum(not each.is_readable for each in records)

    def _adopt(self, parcels: list[Parcel]) -> None:
        self._store.adopt(parcels)


def _old_parcels(line: str) -> list[Parcel]:
    changes, fields = format1.unwrapped(line)
    return [codec.decode(Parcel, codec.encode({**fields, "change": each})) for each in changes]
