"""`parse`: the lineage of SQL scripts, with no Spark and no store."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import click

from spark_atlas_bridge.cli._scripts import PATH, script_options
from spark_atlas_bridge.cli._shared import format_option, note
from spark_atlas_bridge.cli._tree import lineage_tree
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Lineage
from spark_atlas_bridge.sql import Session, Site, Unreadable
from spark_atlas_bridge.sql.files import (
    STDIN,
    read_schemas,
    read_script,
    run_script,
    script_files,
    sourced_files,
)

# Below this much SQL, starting a process costs more than it saves.
_BYTES_PER_PROCESS = 200_000
_FILES_FOR_PROGRESS = 200
# Tells SOURCE from most columns of that name, as looking closely at every file is slow.
_MAY_SOURCE = re.compile(r"source[ \t]+(?![,=)]|(?:as|from|string)[\s,)])")


@dataclass(frozen=True)
class _Job:
    """Turns one file into what is printed for it."""

    schema: dict[DatasetId, Dataset]
    variables: dict[str, str]
    database: str
    site: Site
    encoding: str
    as_json: bool

    def __call__(self, path: str) -> tuple[list[str], list[Unreadable]]:
        printed, problems = [], []
        session = Session(self.schema.get, self.variables, self.database, self.site)
        for outcome in run_script(session, path, self.encoding):
            if isinstance(outcome, Lineage):
                printed.append(self._shown(outcome))
            elif isinstance(outcome, Unreadable):
                problems.append(outcome)
        return printed, problems

    def _shown(self, lineage: Lineage) -> str:
        if self.as_json:
            return json.dumps({"file": lineage.file, "line": lineage.line, **lineage.as_json()})
        return lineage_tree(lineage, f"{lineage.file}:{lineage.line}")


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=PATH)
@script_options
@click.option(
    "--jobs", type=click.IntRange(min=1), help="The most processes to use; by default one a core."
)
@format_option()
def command(
    paths: tuple[str, ...],
    schemas: tuple[str, ...],
    variables: dict[str, str],
    database: str,
    default_fs: str,
    encoding: str,
    jobs: int | None,
    output_format: str,
) -> None:
    """Print the lineage of SQL scripts, without Spark.

    Each FILE is a script of its own. A folder stands for the SQL files within it, and - or no FILE
    at all for standard input.
    """
    if not paths and sys.stdin.isatty():
        raise click.UsageError("name a SQL file or a folder, or pipe SQL in")
    files = list(script_files(paths or [STDIN]))
    site = Site({}, {}, default_fs)
    schema, problems = read_schemas(schemas, encoding, variables, database, site)
    if schemas and not schema:
        note("The schema defines no table or view, so all columns are taken as unknown.")
    job = _Job(schema, variables, database, site, encoding, output_format == "json")
    if any(map(os.path.isdir, paths)):
        files = _without_parts(files, job)
    writes = 0
    is_hidden = len(files) < _FILES_FOR_PROGRESS or sys.stdout.isatty() or not sys.stderr.isatty()
    with click.progressbar(
        _results(job, files, jobs), len(files), "Reading", file=sys.stderr, hidden=is_hidden
    ) as results:
        for printed, unreadable in results:
            for text in printed:
                if job.as_json:
                    sys.stdout.write(f"{text}\n")
                else:
                    click.echo(text)
            writes += len(printed)
            problems += unreadable
    for problem in problems:
        note(str(problem))
    if problems:
        sys.exit(1)
    if not writes:
        note("No statement writes a table, a view or a directory, so there is no lineage.")


def _without_parts(files: list[str], job: _Job) -> list[str]:
    """Alone, a file that another runs by SOURCE would lack that one's USE and SET."""

    def scripts() -> Iterator[tuple[str, str]]:
        for file in filter(os.path.isfile, files):  # a pipe can be read only once
            if isinstance(text := read_script(file, job.encoding), str):
                yield file, text

    if not any(_MAY_SOURCE.search(text.lower()) for _, text in scripts()):
        return files
    from spark_atlas_bridge.backfill import script_order

    read = list(scripts())
    turns = script_order.turns(read, job.variables, job.database, sourced_files(job.encoding))
    parts = {file for file, _ in read} - {read[turn.script][0] for turn in turns}
    return [file for file in files if file not in parts]


def _results(
    job: _Job, files: list[str], jobs: int | None
) -> Iterator[tuple[list[str], list[Unreadable]]]:
    """In the order of the files."""
    size = 0 if STDIN in files else sum(map(_size, files))
    processes = min(jobs or os.cpu_count() or 1, len(files), size // _BYTES_PER_PROCESS)
    if processes < 2:
        yield from map(job, files)
        return
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(job,)) as pool:
        yield from pool.map(_work, files, chunksize=-(-len(files) // (processes * 8)))


def _size(file: str) -> int:
    try:
        return os.stat(file).st_size  # noqa: PTH116
    except OSError:  # such as a broken link, which is reported when its turn comes
        return 0


_worker_jobs: list[_Job] = []  # a process gets the schema once, and not with each chunk of files


def _start_worker(job: _Job) -> None:
    _worker_jobs.append(job)


def _work(path: str) -> tuple[list[str], list[Unreadable]]:
    return _worker_jobs[0](path)
