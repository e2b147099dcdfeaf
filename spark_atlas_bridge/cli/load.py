"""`load`: backfill from SQL scripts and Spark event logs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

import click

from spark_atlas_bridge.api.loading import load
from spark_atlas_bridge.backfill.intake import Report
from spark_atlas_bridge.cli._scripts import script_options
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    Given,
    expect_many_objects,
    format_option,
    note,
    note_all,
    print_json,
    settings_options,
)
from spark_atlas_bridge.repository.search import summary
from spark_atlas_bridge.words import counted


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--send", "sending", is_flag=True, help="Deliver to the destinations as well.")
@script_options
@format_option()
@settings_options(
    *DELIVERY_KEYS, job="Who ran them. Default: each script's path, or each log's application."
)
def command(
    given: Given, paths: tuple[str, ...], sending: bool, output_format: str, **options: Any
) -> None:
    """Put the lineage of SQL scripts and Spark event logs into the store.

    Each PATH is a script, a notebook, dbt's manifest, an event log, or a folder of them. Loading
    again adds no duplicates.
    """
    expect_many_objects()
    report = load(paths, send=sending, tell=note, progress=_progress_bar, **options, **given)
    note_all(_notes(report))
    if output_format == "json":
        names = [each.name for each in fields(report) if each.name not in ("problems", "notes")]
        facts = {name: getattr(report, name) for name in names}
        print_json({name: fact for name, fact in facts.items() if fact is not None})
    else:
        click.echo(_summary(report))
    raise click.exceptions.Exit(1 if report.delivered is False or report.unreadable else 0)


@contextmanager
def _progress_bar(size: int) -> Iterator[Callable[[int], None]]:
    hidden = not sys.stderr.isatty()
    with click.progressbar(length=size, label="Loading", file=sys.stderr, hidden=hidden) as bar:
        yield bar.update


def _notes(report: Report) -> Iterator[str]:
    yield from map(str, report.problems)
    if unlisted := report.unreadable - len(report.problems):
        yield f"{unlisted:,} more could not be read."
    yield from report.notes
    if report.files or report.passed_over:
        yield summary(report.files, report.passed_over, report.statements, report.unreadable)
    if report.without_text:
        yield (
            f"{counted(report.without_text, 'statement')} had no SQL text. A log holds it only "
            "for spark-sql and the Thrift server; run other jobs under the listener."
        )
    if report.unfinished_logs:
        yield f"{counted(report.unfinished_logs, 'log')} ended early; all up to there was read."
    if report.partial:
        yield (
            f"{counted(report.partial, 'write')} had gaps, which `export` shows. If columns were "
            "unknown, give --schema or run `import hive`, and load again."
        )


def _summary(report: Report) -> str:
    read = [(report.scripts, "script"), (report.logs, "event log")]
    parts = [
        counted(report.writes, "write"),
        counted(report.new_processes, "new process", "new processes"),
        *([f"{report.failed:,} failed and skipped"] if report.failed else []),
        *([f"{report.unreadable:,} unreadable"] if report.unreadable else []),
        *([f"{report.pending:,} pending"] if report.pending else []),
        *([f"{report.refused:,} refused"] if report.refused else []),
    ]
    sources = " and ".join(counted(*each) for each in read if each[0]) or "nothing"
    return f"Loaded {sources}: {', '.join(parts)}."
