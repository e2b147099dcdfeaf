"""`unused`: what is written and not read, and what is written no more."""

from __future__ import annotations

import click

from spark_atlas_bridge.answers.unused import Idle
from spark_atlas_bridge.api.questions import UNUSED_FOR, unused
from spark_atlas_bridge.cli._shared import (
    Given,
    expect_many_objects,
    format_option,
    note,
    note_all,
    print_json_lines,
    question_options,
)
from spark_atlas_bridge.cli._text import aligned, print_lines
from spark_atlas_bridge.cli._walking import time_of
from spark_atlas_bridge.words import counted

_HEADINGS = ("NAME", "REASON", "JOB", "LAST WRITTEN", "LAST READ", "CERTAIN")


@click.command()
@click.option(
    "--for",
    "for_",
    metavar="AGE",
    default=UNUSED_FOR,
    show_default=True,
    help="How long it must have gone unread, or unwritten.",
)
@format_option()
@question_options
def command(given: Given, for_: str, output_format: str) -> None:
    """List the tables and columns that are written and not read, and the flows that stopped."""
    expect_many_objects()
    found = unused(for_=for_, **given)
    if not found:
        note(f"Nothing that the store knows has been unused for {for_}.")
    elif output_format == "json":
        print_json_lines(map(_as_json, found))
    else:
        print_lines(aligned([_HEADINGS, *map(_cells, found)]))
    if doubtful := sum(not each.certain for each in found):
        note(f"{counted(doubtful, 'name')} may be in use all the same. Drop none on this alone.")
    note_all(found.basis.notes)


def _as_json(idle: Idle) -> dict[str, object]:
    last_read = idle.last_read and time_of(idle.last_read)
    return {**idle._asdict(), "last_written": time_of(idle.last_written), "last_read": last_read}


def _cells(idle: Idle) -> tuple[str, ...]:
    last_read = time_of(idle.last_read) if idle.last_read else "-"
    certain = "yes" if idle.certain else f"no: {idle.doubt}"
    return idle.name, idle.reason, idle.job, time_of(idle.last_written), last_read, certain
