"""`variables`: drafts the file that gives a repository's variables their values."""

from __future__ import annotations

from typing import Any

import click

from spark_atlas_bridge.api.drafting import variables
from spark_atlas_bridge.cli._scripts import PATH, script_options


@click.command()
@click.argument("folder", type=PATH, default=".")
@click.option("--from-comments", is_flag=True, help="Fill in the examples of `-d name=value`.")
@click.option(
    "-o",
    "--output",
    type=click.File("w", "utf-8", atomic=True, lazy=True),
    default="-",
    help="Write it to this file, which may be the one that it extends.",
)
@script_options
def command(folder: str, output: Any, **options: Any) -> None:
    """Draft the file of variables for a repository, with those that block a name.

    Save it in FOLDER as spark-atlas-bridge.ini and fill it in. parse, load and check find it there.
    """
    output.write(variables(folder, **options))
