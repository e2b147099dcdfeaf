"""`impact`: what breaks if a table or column goes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

from spark_atlas_bridge.answers.impact import Breakage, Reason
from spark_atlas_bridge.api.questions import SINCE, impact
from spark_atlas_bridge.cli._shared import (
    Given,
    expect_many_objects,
    note_all,
    print_json_lines,
)
from spark_atlas_bridge.cli._text import aligned, print_lines
from spark_atlas_bridge.cli._walking import time_of, walk_options, with_fields
from spark_atlas_bridge.words import counted

_HEADINGS = ("DEPTH", "BREAKS", "BECAUSE IT", "JOB", "OWNER", "LAST RUN")
_PHRASES = {
    Reason.READS: "reads",
    Reason.VALUE: "is made from",
    Reason.INDIRECT: "filters, joins or groups on",
    Reason.STAR: "takes, through *,",
    Reason.VIEW: "is a view that names",
    Reason.GAP: "has a gap, so may use",
    Reason.QUERY: "reads",
    Reason.QUERY_GAP: "has a gap, so may use",
}


@click.command()
@click.option(
    "--since",
    metavar="AGE",
    default=SINCE,
    show_default=True,
    help="Also count ended flows and queries that ran within this age, or since this time.",
)
@walk_options
def command(given: Given, name: str, depth: int | None, since: str, output_format: str) -> None:
    """List what breaks if a table, column or field goes.

    Exits with 1 if anything does, with 0 if nothing does, and with 2 if NAME is not known.
    """
    expect_many_objects()
    broken = impact(name, depth, since=since, **given)
    if not broken:
        note_all([f"Nothing that the store knows depends on {broken.name}.", *broken.basis.notes])
        return
    if output_format == "json":
        print_json_lines({**row._asdict(), "last_run": time_of(row.last_run)} for row in broken)
    else:
        print_lines(_table(broken))
    affected = counted(len({e.table for e in broken if not e.reads}), "table")
    if readers := {(each.job, each.user) for each in broken if each.reads}:
        affected += f", {counted(len(readers), 'reader')}"
    jobs = counted(broken.basis.jobs, "job")
    note_all([f"Removing {broken.name} affects {affected} and {jobs}.", *broken.basis.notes])
    raise click.exceptions.Exit(1)


def _queries(count: int) -> str:
    return counted(count, "query", "queries")


def _table(broken: Sequence[Breakage]) -> Iterator[str]:
    rows = [
        (
            str(depth),
            _queries(reads) if reads else with_fields(name, fields) if fields else name,
            f"{_PHRASES[reason]} {cause}",
            job,
            owner or "-",
            time_of(last_run),
        )
        for name, depth, reason, cause, _, _, job, owner, last_run, fields, _, reads in broken
    ]
    return aligned([_HEADINGS, *rows])
