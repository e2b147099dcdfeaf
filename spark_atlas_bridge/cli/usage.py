"""`usage`: who reads a table or column."""

from __future__ import annotations

import click

from spark_atlas_bridge.answers.usage import Reader
from spark_atlas_bridge.api.questions import usage
from spark_atlas_bridge.cli._shared import (
    Given,
    format_option,
    note,
    note_all,
    print_json_lines,
    question_options,
)
from spark_atlas_bridge.cli._text import abridged, aligned, print_lines
from spark_atlas_bridge.times import timestamp

_HEADINGS = ("LAST READ", "READS", "JOB", "USER", "HOW")


@click.command()
@click.argument("name")
@click.option(
    "--since",
    metavar="AGE",
    help="Only the days within this age, or since this time. Default: all.",
)
@format_option()
@question_options
def command(given: Given, name: str, since: str | None, output_format: str) -> None:
    """List who reads a table, column or field in queries that write nothing, latest first."""
    found = usage(name, since=since, **given)
    if not found:
        note(f"No query that the store knows has read {found.name}.")
    elif output_format == "json":
        print_json_lines({**e._asdict(), "last_read": timestamp(e.last_read)} for e in found)
    else:
        rows = [
            (timestamp(e.last_read), f"{e.reads:,}", e.job, e.user or "-", _how(e)) for e in found
        ]
        print_lines(aligned([_HEADINGS, *rows]))
    note_all(found.basis.notes)


def _how(reader: Reader) -> str:
    columns = f": {abridged(', '.join(reader.columns))}" if reader.columns else ""
    through = f" (as {', '.join(reader.through)})" if reader.through else ""
    return f"{reader.how}{columns}{through}"
