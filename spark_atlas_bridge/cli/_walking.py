"""What `upstream`, `downstream` and `impact` share: their arguments, and where they start."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import click

from spark_atlas_bridge.answers import names
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.cli._shared import (
    Command,
    expect_many_objects,
    format_option,
    settings_options,
    timestamp,
)
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store

# All the columns of a process share its time.
time_of = cache(timestamp)


def walk_command(function: Command) -> click.Command:
    """Passes `name`, `depth`, `output_format` and `settings`."""
    for decorate in (
        settings_options("store"),
        format_option(),
        click.option("--depth", type=click.IntRange(min=1), help="Stop after this many steps."),
        click.argument("name"),
    ):
        function = decorate(function)
    return click.command()(function)


@contextmanager
def started_at(settings: Settings, name: str) -> Iterator[tuple[Store, Node]]:
    expect_many_objects()
    with Store.open(settings, create=False) as store:
        yield store, names.find(store, name)
