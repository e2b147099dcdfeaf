"""Checking the set-up, with the settings that a job on this host would have."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path

from spark_atlas_bridge import destinations
from spark_atlas_bridge.answers import collector_check, installation, spark_defaults
from spark_atlas_bridge.delivery.destination import Finding
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime import spool_folders
from spark_atlas_bridge.settings import PREFIX, SPECS, Settings, find, load_leniently
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.database import locate

_VARIABLE_PREFIX = "SPARK_ATLAS_"


def doctor(given: Mapping[str, object], conf: Mapping[str, str]) -> Iterator[Finding]:
    """`given` are our settings and `conf` is Spark's; both override spark-defaults.conf."""
    defaults = spark_defaults.location()
    try:
        conf = {**spark_defaults.read(defaults), **conf}
    except (OSError, ValueError) as error:
        yield Finding("Settings", False, f"Cannot read {defaults}: {error}. Mend the file.")
    ours = {key: text for key, text in conf.items() if key.lower().startswith(PREFIX)}
    settings = load_leniently({**ours, **given}, os.environ)
    problems = [*settings.problems, *_mistyped_prefixes(conf), *_mistyped_variables()]
    yield from (Finding("Settings", False, problem) for problem in problems)
    if not problems:
        yield Finding("Settings", True, "Every key is known, and every value is well-formed.")
    yield from installation.check(settings, conf)
    yield from _storage(settings)
    yield from collector_check.check(settings) if settings.collector else _destinations(settings)


def _mistyped_prefixes(conf: Mapping[str, str]) -> Iterator[str]:
    """Such as spark.altas.url, which the listener would never look at."""
    for key in conf:
        head, _, rest = key.removeprefix("spark.").partition(".")
        near = get_close_matches(head.lower(), ["atlas"], cutoff=0.75)
        if near and not key.lower().startswith(PREFIX) and (spec := find(rest)):
            yield f"{key} is not a setting. Did you mean {PREFIX}{spec.key}?"


def _mistyped_variables() -> Iterator[str]:
    known = [spec.variable.removeprefix(_VARIABLE_PREFIX) for spec in SPECS]
    for variable in os.environ:
        name = variable.removeprefix(_VARIABLE_PREFIX)
        if name != variable and name not in known:
            for near in get_close_matches(name, known, n=1, cutoff=0.8):
                yield f"{variable} is not a setting. Did you mean {_VARIABLE_PREFIX}{near}?"


def _storage(settings: Settings) -> Iterator[Finding]:
    try:
        path = locate(settings.store)
        if not settings.collector:
            yield Finding("Store", *_store(path))
    except BridgeError as error:
        yield Finding("Store", False, str(error))
        return
    for borrow in spool_folders.find(settings, path):
        try:
            with borrow as folder:
                finding = Finding("Spool", *_spool(folder, settings))
        except (BridgeError, OSError) as error:
            finding = Finding("Spool", False, f"{error}. Mend it, or set {PREFIX}spool.")
        yield finding


def _store(path: Path) -> tuple[bool, str]:
    if not _is_writable(path.parent):  # SQLite keeps its journal beside the file
        return False, f"{path.parent} cannot be written. Mend it, or set {PREFIX}store."
    if not path.exists():
        return True, f"{path} will be made by the first job."
    with Store(path) as store, store.database.transaction(keep=False):
        processes = store.processes.count()
        backlogs = [each for each in store.outbox.backlogs() if each.target.kind]
    if refused := sum(each.set_aside for each in backlogs):
        return False, (
            f"{path} holds changes that a destination refused: {refused}. "
            "`spark-atlas-bridge flush` tries them again, and prints the reasons."
        )
    pending = sum(each.pending for each in backlogs)
    return True, f"{path} can be written. Processes: {processes}; changes pending: {pending}."


def _spool(folder: spool_folders.Folder, settings: Settings) -> tuple[bool, str]:
    """A remote spool is only read: its files here are copies."""
    if not _is_writable(folder.files):
        return False, f"{folder.name} cannot be written. Mend it, or set {PREFIX}spool."
    if waiting := sum(1 for _ in folder.files.glob("*.jsonl")):
        taker = "the collector" if settings.collector else "`spark-atlas-bridge flush`"
        return True, f"{folder.name} has files that wait for {taker}: {waiting}."
    return True, f"{folder.name} is empty."


def _is_writable(folder: Path) -> bool:
    """A folder that is not there yet counts if it can be made."""
    nearest = next(each for each in (folder, *folder.parents) if os.access(each, os.F_OK))
    try:  # a mode does not tell, as for root on a network file system
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError:
        return False
    return True


def _destinations(settings: Settings) -> Iterator[Finding]:
    if not (found := targets(settings)):
        detail = f"None is set, so lineage stays in the store. For Atlas, set {PREFIX}url."
        yield Finding("Destination", True, detail)
    for target in found:
        try:
            yield from destinations.connect(target, settings).check()
        except BridgeError as error:
            yield Finding(str(target), False, str(error))
