"""What `upstream`, `downstream` and `impact` share."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import click

from spark_atlas_bridge.cli._shared import Command, format_option, question_options
from spark_atlas_bridge.times import timestamp

_MOST_FIELDS_NAMED = 4

# All the columns of a process share its time.
time_of = cache(timestamp)


def with_fields(column: str, fields: Sequence[str]) -> str:
    """Such as `t.s.zip`, or `t.s.{city, zip}`. `fields` has full names."""
    if not fields or column in fields:
        return column
    if len(fields) == 1:
        return fields[0]
    named = [each.removeprefix(f"{column}.") for each in fields[:_MOST_FIELDS_NAMED]]
    named += [f"{more:,} more"] if (more := len(fields) - len(named)) else []
    return f"{column}.{{{', '.join(named)}}}"


def walk_options(function: Command) -> Command:
    """Passes `name`, `depth`, `output_format` and `given`."""
    for decorate in (
        question_options,
        format_option(),
        click.option("--depth", type=click.IntRange(min=1), help="Stop after this many steps."),
        click.argument("name"),
    ):
        function = decorate(function)
    return function
