"""Backfill from SQL scripts and Spark event logs."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spark_atlas_bridge.backfill import log_files
from spark_atlas_bridge.backfill.event_log import EventLog
from spark_atlas_bridge.backfill.intake import Backfill, Report
from spark_atlas_bridge.backfill.log_files import LogFiles
from spark_atlas_bridge.backfill.log_replay import LogReplay
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Run, Target
from spark_atlas_bridge.repository import variables_file
from spark_atlas_bridge.repository.reading import InOrder, Reading
from spark_atlas_bridge.repository.search import Found, Options, files_in, nothing_in
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.sql import Site
from spark_atlas_bridge.sql.files import STDIN, SUFFIXES
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import now

_LINES_BEFORE_START = 20
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")  # the history server's download is a zip
_NO_LOGS = (*SUFFIXES, ".py", ".sh", ".ipynb")
_WEIGHT_OF_SCRIPTS = 50_000_000


@dataclass(slots=True)
class Sources:
    reading: Reading
    variables: variables_file.VariablesFile
    found: Found  # in all files that are no logs
    logs: list[LogFiles]

    @property
    def size(self) -> int:
        """In bytes. All of the files count as much as one small log, as most hold no SQL."""
        parts = (file for log in self.logs for file in log.files)
        return _WEIGHT_OF_SCRIPTS + sum(file.stat().st_size for file in parts if file.is_file())


def find_sources(given: Iterable[str], settings: Settings, options: Options) -> Sources:
    paths = [str(_checked(each)) for each in given]
    files = files_in(paths)
    logs: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file in [Path(each) for each in files if not each.lower().endswith(_NO_LOGS)]:
        if file.is_file() and (log := log_files.identify(file)):
            logs[log][file.name] = file
            del files[str(file)]
    site = Site(settings.catalog_aliases, settings.host_aliases, options.default_fs)
    reading, variables = Reading(options, site), variables_file.find(options.var_file, paths)
    found = reading.find(files, variables)
    if not (found.scripts or logs) and any(map(os.path.isdir, paths)):
        raise UsageError(f"{nothing_in(paths, found)} It has no event log either.")
    ordered = [log_files.in_order([*each.values()]) for each in logs.values()]
    return Sources(reading, variables, found, ordered)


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
    route: Route,
    advance: Callable[[int], None] = lambda size: None,
) -> Report:
    """Scripts first, as they may define what the logs use; then logs, oldest first."""
    backfill = Backfill(store, route, settings)
    _load_scripts(backfill, settings, sources, advance)
    for log in sorted(sources.logs, key=_start_of):
        LogReplay(log, backfill, settings).run(advance)
    backfill.save()
    return backfill.report


def _start_of(files: LogFiles) -> int:
    log = EventLog()
    list(log.read(islice(files.lines(), _LINES_BEFORE_START)))
    return log.started


def _load_scripts(
    backfill: Backfill, settings: Settings, sources: Sources, advance: Callable[[int], None]
) -> None:
    reading, found, report = sources.reading, sources.found, backfill.report
    schema, problems = reading.schemas(sources.variables)
    backfill.tables.update(schema)
    for problem in problems:
        report.add_problem(problem)
    report.files, report.passed_over, report.notes = found.files, found.passed_over, found.notes
    in_order = InOrder(reading, backfill.lookup)
    for script, result in in_order.read(found.scripts):
        backfill.add(result.outcomes, Run(settings.job or script.job, _edited(script.path)))
        backfill.end()
        report.scripts += bool(script.runs)
        report.statements += result.statements
        advance(_WEIGHT_OF_SCRIPTS // len(found.scripts))
    backfill.tables.update(in_order.tables)


def _edited(path: str) -> int:
    """Stands in for the time of a run, and is the same at each load."""
    file = Path(path)
    return min(file.stat().st_mtime_ns // 1_000_000, now()) if file.is_file() else now()
