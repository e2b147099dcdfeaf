"""The arguments that `upstream`, `downstream` and `impact` share."""

from __future__ import annotations

from functools import cache

import click

from spark_atlas_bridge.cli._shared import Command, format_option, question_options
from spark_atlas_bridge.times import timestamp

# All the columns of a process share its time.
time_of = cache(timestamp)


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
