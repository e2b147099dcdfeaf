"""Takes into a store what drivers left in the spool.

A spool file is a header line and then either `records`, which no worker read, or `changes`, which
were stored but not delivered. Its writer is the JVM's SpoolWriter. The header of an application's
last file of records has `end`: how many records it made in all, or 0 if it missed a statement.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge import settings as known
from spark_atlas_bridge.capture import spool_folders
from spark_atlas_bridge.capture.application import Application
from spark_atlas_bridge.capture.recording import FROM_SPOOL, Recording
from spark_atlas_bridge.errors import BridgeError, StoreError
from spark_atlas_bridge.routing import Route
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store

log = logging.getLogger("spark_atlas_bridge")

_FORMAT = 1
_RECORDS = "records from the spool"


class _File(NamedTuple):
    kind: str
    application: Application
    settings: dict[known.Spec, str]
    lines: list[str]
    end: int | None


def replay(settings: Settings, store: Store, keep: bool = False) -> bool:
    """Each file is deleted once it is in the store, unless `keep`.

    Returns False if something could not be read, which is then logged and left where it is.
    """
    intact = True
    for borrow in spool_folders.find(settings, store.database.path):
        try:
            with borrow as folder:
                intact &= _replay_folder(settings, store, folder, keep)
        except StoreError:
            raise
        except (BridgeError, OSError) as error:
            log.warning("Cannot read the spool: %s", error)
            intact = False
    return intact


def _replay_folder(
    settings: Settings, store: Store, folder: spool_folders.Folder, keep: bool
) -> bool:
    intact = True
    for path in sorted(folder.files.glob("*.jsonl")):  # the order of writing
        try:
            if _take(settings, store, _read(path)) and not keep:
                path.unlink(missing_ok=True)
        except FileNotFoundError:
            continue  # its job is running, and has replaced it
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            log.warning("%s/%s is kept, as it cannot be read: %s.", folder.name, path.name, cause)
            intact = False
    return intact


def _take(settings: Settings, store: Store, file: _File) -> bool:
    """Whether the file is needed no more."""
    if file.kind == "changes":
        return store.adopt(file.lines)
    from spark_atlas_bridge.capture.records import Records  # slow to import, and seldom needed

    settings = _overlaid(settings, file.settings)
    records = Records(file.application, settings)
    events = [event for line in file.lines for event in records.read(line)]
    key, history = file.application.id + FROM_SPOOL, store.history
    with store.database.transaction():
        recording = Recording(store, Route.of(settings), settings, key)
        recording.accept(events)
        history.count(key, [_RECORDS] * len(file.lines))
        if file.end is None:  # a later file may drop or rename its staging tables
            store.holds.leave(key)
        else:
            # A worker, or a flush into another store, may have had some of its records.
            recording.end(complete=0 < file.end == history.counts(key)[_RECORDS])
            history.forget_counts(key)
    if not records.all_read:
        raise ValueError("the statements that could be read were taken, but some could not")
    return True


def _read(path: Path) -> _File:
    first, *lines = [*filter(str.strip, path.read_text(encoding="utf-8-sig").split("\n"))] or [""]
    try:
        header = json.loads(first)
        if header["format"] > _FORMAT:
            raise ValueError("a newer spark-atlas-bridge wrote it. Upgrade this one")
        if len(lines) != header["lines"]:
            raise ValueError(f"it has {len(lines)} of its {header['lines']} lines")
        application = Application(**header["application"])
        end = int(header["end"]) if "end" in header else None
        return _File(header["kind"], application, _texts(application), lines, end)
    except (AttributeError, KeyError, TypeError, json.JSONDecodeError):
        raise ValueError("it does not start as a spool file does") from None


def _overlaid(ours: Settings, jobs: Mapping[known.Spec, str]) -> Settings:
    """The job's settings over ours, which stand in for the site's file that the JVM did not read.

    They only name and route. Delivery is by our own settings, so that a spool file cannot draw our
    login to an address of its choice.
    """
    values = {"job": ""}
    for spec, text in jobs.items():
        try:
            values[spec.attribute] = spec.read(text)
        except ValueError as error:
            if spec.guards:
                raise ValueError(f"its job's {known.PREFIX}{spec.key} {error}") from None
    return replace(ours, **values)  # type: ignore[arg-type]


def _texts(application: Application) -> dict[known.Spec, str]:
    texts = {spec: application.environment.get(spec.variable, "") for spec in known.SPECS}
    texts.update(
        (spec, text) for key, text in application.conf.items() if (spec := known.find(key))
    )
    return {spec: text.strip() for spec, text in texts.items() if text.strip()}
