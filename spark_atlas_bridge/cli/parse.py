"""`parse`: the lineage of SQL scripts, with no Spark and no store."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from spark_atlas_bridge.api.parsing import FileParser, Parsed
from spark_atlas_bridge.cli._scripts import PATH, script_options
from spark_atlas_bridge.cli._shared import format_option, json_line, note, note_all
from spark_atlas_bridge.cli._tree import lineage_tree
from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.repository.search import Options, summary
from spark_atlas_bridge.sql.files import STDIN

_FILES_FOR_PROGRESS = 200


@click.command()
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=PATH)
@script_options
@click.option(
    "--jobs", type=click.IntRange(min=1), help="The most processes to use; by default one a core."
)
@format_option()
def command(paths: tuple[str, ...], jobs: int | None, output_format: str, **options: Any) -> None:
    """Print the lineage of SQL scripts, without Spark.

    Each FILE is a script of its own. A folder stands for the SQL, shell, Python, notebooks and dbt
    within it, and - or no FILE at all for standard input.
    """
    if not paths and sys.stdin.isatty():
        raise click.UsageError("name a SQL file or a folder, or pipe SQL in")
    as_json = output_format == "json"
    show = _json if as_json else _tree
    parser = FileParser(show, paths or [STDIN], Options(**options))
    if options["schemas"] and not parser.schema:
        note("The schema defines no table or view, so all columns are taken as unknown.")
    found = parser.find()
    scripts = found.scripts
    results = parser.parse_all(scripts, jobs)
    if len(scripts) >= _FILES_FOR_PROGRESS and sys.stderr.isatty() and not sys.stdout.isatty():
        results = _with_progress(results, len(scripts))
    writes, statements, problems = 0, 0, [*parser.schema_problems]
    for shown, unreadable, count in results:
        for text in shown:
            if as_json:
                sys.stdout.write(f"{text}\n")
            else:
                click.echo(text)
        writes += len(shown)
        statements += count
        problems += unreadable
    note_all([*map(str, problems), *found.notes])
    if any(map(os.path.isdir, paths)):
        note(summary(found.files, found.passed_over, statements, len(problems)))
    if problems:
        sys.exit(1)
    if not writes:
        note("No statement writes a table, a view or a directory, so there is no lineage.")


def _with_progress(results: Iterator[Parsed], count: int) -> Iterator[Parsed]:
    with click.progressbar(results, count, "Reading", file=sys.stderr) as bar:
        yield from bar


def _json(lineage: Lineage) -> str:
    return json_line({"file": lineage.file, "line": lineage.line, **lineage.as_json()})


def _tree(lineage: Lineage) -> str:
    return lineage_tree(lineage, f"{lineage.file}:{lineage.line}")
