"""`upstream`: where a table, column or field comes from."""

from __future__ import annotations

import click

from spark_atlas_bridge.api.questions import upstream
from spark_atlas_bridge.cli._shared import (
    Given,
    as_of_option,
    expect_many_objects,
)
from spark_atlas_bridge.cli._walk_output import print_walk
from spark_atlas_bridge.cli._walking import walk_options


@click.command()
@as_of_option
@walk_options
def command(
    given: Given, name: str, depth: int | None, as_of: str | None, output_format: str
) -> None:
    """Show where a table, column or field comes from.

    NAME is db.table or the URI of another dataset, and then any .column and .field.
    """
    expect_many_objects()
    print_walk(upstream(name, depth, as_of=as_of, **given), output_format)
