"""`graph`: the lineage as one HTML page."""

from __future__ import annotations

import click

from spark_atlas_bridge.api.questions import graph
from spark_atlas_bridge.cli._shared import (
    Given,
    as_of_option,
    expect_many_objects,
    note,
    note_all,
    question_options,
)
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.words import counted

_PICTURES = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".dot")


@click.command()
@click.argument("name", required=False)
@click.option(
    "-o", "--output", default="lineage.html", show_default=True, help="The file; - for stdout."
)
@click.option("--depth", type=click.IntRange(min=1), help="Keep within this many steps of NAME.")
@as_of_option
@question_options
def command(
    given: Given, name: str | None, output: str, depth: int | None, as_of: str | None
) -> None:
    """Write a page that draws the lineage, and works offline.

    With NAME, a table, column or field, it holds what is upstream and downstream of that.
    """
    if output.lower().endswith(_PICTURES):
        raise UsageError("The graph is a page, not a picture. Give -o a name that ends in .html.")
    expect_many_objects()
    page = graph(name, depth, as_of=as_of, **given)
    if output == "-":
        click.echo(page.html.encode())
    else:
        note(f"Wrote {page.save(output)}, with {counted(page.tables, 'table')}.")
    note_all(page.basis.notes)
