"""`history`: what happened to a table or column."""

from __future__ import annotations

import click

from spark_atlas_bridge.api.questions import history
from spark_atlas_bridge.cli._shared import (
    Given,
    format_option,
    note,
    note_all,
    print_json_lines,
    question_options,
)
from spark_atlas_bridge.cli._text import aligned, print_lines
from spark_atlas_bridge.times import timestamp


@click.command()
@click.argument("name")
@format_option()
@question_options
def command(given: Given, name: str, output_format: str) -> None:
    """List the runs, failures and changes of a table, column or field, newest first."""
    found = history(name, **given)
    if not found:
        note(f"The store has seen {found.name} only being read.")
    elif output_format == "json":
        print_json_lines({**each._asdict(), "at": timestamp(each.at)} for each in found)
    else:
        is_mixed = len({each.cluster for each in found}) > 1
        rows = [
            (timestamp(e.at), e.event, f"{e.job}@{e.cluster}" if is_mixed else e.job, e.detail)
            for e in found
        ]
        print_lines(map(str.rstrip, aligned([("AT", "EVENT", "JOB", "DETAIL"), *rows])))
    note_all(found.basis.notes)
