"""`graph`: the lineage as one HTML page."""

from __future__ import annotations

from pathlib import Path

import click

from spark_atlas_bridge.cli._shared import expect_many_objects, note, settings_options
from spark_atlas_bridge.cli._text import counted
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store

_PICTURES = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".dot")


@click.command()
@click.argument("name", required=False)
@click.option(
    "-o", "--output", default="lineage.html", show_default=True, help="The file; - for stdout."
)
@click.option("--depth", type=click.IntRange(min=1), help="Keep within this many steps of NAME.")
@settings_options("store")
def command(settings: Settings, name: str | None, output: str, depth: int | None) -> None:
    """Write a page that draws the lineage, and works offline.

    With NAME, a table or column, it holds what is upstream and downstream of that.
    """
    from spark_atlas_bridge import viewer  # slow to import, and help needs none of it

    if output.lower().endswith(_PICTURES):
        raise UsageError("The graph is a page, not a picture. Give -o a name that ends in .html.")
    expect_many_objects()
    with Store.open(settings, create=False) as store:
        if Path(output).expanduser().resolve() == store.database.path.resolve():
            raise UsageError(f"{output} is the store itself. Give another -o, such as page.html.")
        page = viewer.page(store, name, depth)
    if output == "-":
        click.echo(page.html.encode())
    else:
        note(f"Wrote {page.save(output)}, with {counted(page.tables, 'table')}.")
    if page.left_out:
        which = "farthest from the name" if name else "least recently used"
        note(f"The {page.left_out:,} {which} did not fit. Give a name or --depth to choose.")
