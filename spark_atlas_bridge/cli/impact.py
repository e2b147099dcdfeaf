"""`impact`: what breaks if a table or column goes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

from spark_atlas_bridge.answers.impact import Breakage, Reason, impact
from spark_atlas_bridge.cli._shared import note, print_json_rows
from spark_atlas_bridge.cli._text import aligned, counted, print_lines
from spark_atlas_bridge.cli._walking import started_at, time_of, walk_command
from spark_atlas_bridge.settings import Settings

_HEADINGS = ("DEPTH", "BREAKS", "BECAUSE IT", "JOB", "OWNER", "LAST RUN")
_PHRASES = {
    Reason.READS: "reads",
    Reason.VALUE: "is made from",
    Reason.INDIRECT: "filters, joins or groups on",
    Reason.STAR: "takes, through *,",
    Reason.VIEW: "is a view that names",
    Reason.GAP: "has a gap, so may use",
}


@walk_command
def command(settings: Settings, name: str, depth: int | None, output_format: str) -> None:
    """List what breaks if a table or column goes.

    Exits with 1 if anything does, with 0 if nothing does, and with 2 if NAME is not known.
    """
    with started_at(settings, name) as (store, start):
        broken = impact(store, start, depth)
    if not broken:
        note(f"Nothing that the store knows depends on {start.name}.")
        return
    if output_format == "json":
        print_json_rows(Breakage._fields, ((*row[:-1], time_of(row.last_run)) for row in broken))
    else:
        print_lines(_table(broken))
    tables = counted(len({each.table for each in broken}), "table")
    jobs = counted(len({each.job for each in broken}), "job")
    note(f"Removing {start.name} affects {tables} and {jobs}.")
    raise click.exceptions.Exit(1)


def _table(broken: Sequence[Breakage]) -> Iterator[str]:
    rows = [
        (str(depth), name, f"{_PHRASES[reason]} {cause}", job, owner or "-", time_of(last_run))
        for name, depth, reason, cause, _, _, job, owner, last_run in broken
    ]
    return aligned([_HEADINGS, *rows])
