"""Backfill from SQL scripts and Spark event logs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from spark_atlas_bridge.backfill import log_files, script_order
from spark_atlas_bridge.backfill.event_log import EventLog
from spark_atlas_bridge.backfill.intake import Backfill, Report
from spark_atlas_bridge.backfill.log_files import LogFiles
from spark_atlas_bridge.backfill.log_replay import LogReplay
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Run, Target
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.sql import Session, Site, Unreadable
from spark_atlas_bridge.sql.files import (
    STDIN,
    SUFFIXES,
    read_schemas,
    read_script,
    sourced_files,
    visible_files,
)
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import now

_LINES_BEFORE_START = 20
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")  # the history server's download is a zip
_PROGRAMS = (".py", ".ipynb", ".scala", ".java", ".jar")


class ScriptOptions(NamedTuple):
    """As for `parse`."""

    schemas: Sequence[str] = ()
    variables: Mapping[str, str] = MappingProxyType({})
    database: str = "default"
    default_fs: str = Site().base
    encoding: str = "utf-8-sig"


@dataclass(slots=True)
class Sources:
    scripts: dict[str, str] = field(default_factory=dict)  # each one's path, and its job's name
    logs: list[LogFiles] = field(default_factory=list)

    @property
    def size(self) -> int:
        files = [*map(Path, self.scripts), *(file for log in self.logs for file in log.files)]
        return sum(file.stat().st_size for file in files if file.is_file())


def find_sources(paths: Iterable[str]) -> Sources:
    """A file that was named is a script unless it is a log; in a folder, its suffix must say so."""
    scripts: dict[str, str] = {}
    logs: dict[Path, dict[str, Path]] = defaultdict(dict)  # a part may be reached twice
    for path in map(_checked, paths):
        found = False
        for file in map(Path, visible_files(path)) if path.is_dir() else [path]:
            is_script = file.suffix.lower() in SUFFIXES or not file.is_file()
            if not is_script and (log := log_files.identify(file)):
                logs[log][file.name] = file
            elif file == path:
                scripts[str(file)] = "stdin" if str(file) == STDIN else file.name
            elif is_script:
                scripts[str(file)] = file.relative_to(path).as_posix()
            else:
                continue
            found = True
        if not found:
            raise UsageError(f"{path} holds no event log, and no {', '.join(SUFFIXES)} file.")
    return Sources(scripts, [log_files.in_order([*parts.values()]) for parts in logs.values()])


def _checked(text: str) -> Path:
    path = Path(text)
    if "://" in text:
        raise UsageError("Only local files are read. Copy remote ones here first.")
    if text != STDIN and not (text and path.exists()):
        raise UsageError(f"{text or 'An empty path'} does not exist. Name a file or a folder.")
    if text.lower().endswith(_ARCHIVES) and path.is_file():
        raise UsageError(f"{path} is an archive. Unpack it, and load what it holds.")
    return path


def route_of(settings: Settings, send: bool) -> Route:
    """With `send` it is queued for the destinations, and otherwise left for a `flush`."""
    if send and not targets(settings):
        raise UsageError("No destination is set to send to. Give --url, or set SPARK_ATLAS_URL.")
    route = Route.of(settings)
    return route if send else route.to([Target.nowhere(route.cluster)])


def load(
    store: Store,
    settings: Settings,
    sources: Sources,
    options: ScriptOptions,
    route: Route,
    advance: Callable[[int], None] = lambda size: None,
) -> Report:
    """Scripts first, as they may define what the logs use; then logs, oldest first."""
    backfill = Backfill(store, route, settings)
    _Scripts(backfill, settings, options).read(sources.scripts, advance)
    for log in sorted(sources.logs, key=_start_of):
        LogReplay(log, backfill, settings).run(advance)
    backfill.save()
    return backfill.report


def _start_of(files: LogFiles) -> int:
    log = EventLog()
    list(log.read(islice(files.lines(), _LINES_BEFORE_START)))
    return log.started


class _Scripts:
    def __init__(self, backfill: Backfill, settings: Settings, options: ScriptOptions) -> None:
        self._backfill = backfill
        self._settings = settings
        self._options = options
        self._site = Site(settings.catalog_aliases, settings.host_aliases, options.default_fs)
        self._early: dict[DatasetId, Dataset] = {}  # defined by scripts whose turn is yet to come
        schema, problems = read_schemas(
            options.schemas, options.encoding, options.variables, options.database, self._site
        )
        backfill.tables.update(schema)
        for problem in problems:
            backfill.report.add_problem(problem)

    def read(self, jobs: Mapping[str, str], advance: Callable[[int], None]) -> None:
        scripts = []
        for path in jobs:
            text = self._text(path)
            if isinstance(text, Unreadable):
                self._backfill.add_problem(text, self._run(path, jobs))
            else:
                scripts.append((path, text))
        options, sourced = self._options, sourced_files(self._options.encoding)
        previews: dict[int, dict[DatasetId, Dataset]] = {}
        for turn in script_order.turns(scripts, options.variables, options.database, sourced):
            path, text = scripts[turn.script]
            for dataset in previews.pop(turn.script, ()):
                self._early.pop(dataset, None)
            session = Session(self._lookup, options.variables, options.database, self._site)
            outcomes = list(session.read(text, path, sourced))
            defined = {name: dataset for name, dataset in session.tables.items() if dataset}
            if turn.early:
                previews[turn.script] = defined
                self._early.update(defined)
                continue
            self._backfill.tables.update(defined)
            self._backfill.add(outcomes, self._run(path, jobs))
            self._backfill.end()
            self._backfill.report.scripts += 1
            advance(len(text))

    def _run(self, path: str, jobs: Mapping[str, str]) -> Run:
        return Run(self._settings.job or jobs[path], _edited(path))

    def _text(self, path: str) -> str | Unreadable:
        if path.lower().endswith(_PROGRAMS):
            return Unreadable(path, 1, "a program is not SQL; run it under the listener instead")
        return read_script(path, self._options.encoding)

    def _lookup(self, dataset: DatasetId) -> Dataset | None:
        return self._early.get(dataset) or self._backfill.lookup(dataset)


def _edited(path: str) -> int:
    """Stands in for the time of a run, and is the same at each load."""
    file = Path(path)
    return min(file.stat().st_mtime_ns // 1_000_000, now()) if file.is_file() else now()
