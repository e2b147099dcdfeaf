"""`demo`: the example pipeline on real Spark, under the listener."""

from __future__ import annotations

import shlex
import shutil
import sys
from pathlib import Path

import click

from spark_atlas_bridge.api.demonstrating import demo
from spark_atlas_bridge.cli._shared import (
    conf_option,
    format_option,
    note,
    print_json,
)
from spark_atlas_bridge.cli._tree import print_lineage

_PROGRAM = "spark-atlas-bridge"


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="lineage-demo",
    show_default=True,
    help="The folder for the store, the graph page and Spark's logs.",
)
@conf_option("A setting for both jobs, such as spark.atlas.url=http://localhost:21000.")
@format_option()
def command(output: Path, conf: dict[str, str], output_format: str) -> None:
    """Run a small pipeline on real Spark and show its lineage. It needs Java, and no server."""
    store_file, page, processes = demo(output, conf, note)
    for process in processes:
        if output_format == "json":
            print_json({"job": process.run.job, **process.lineage.as_json()})
        else:
            print_lineage(process.lineage, process.run.job)
    note(f"The graph: {page.absolute().as_uri()}")
    question = [*_as_typed(), "impact", "ods.orders.price", "--store", str(store_file)]
    note(f"Next, try: {shlex.join(question)}")


def _as_typed() -> list[str]:
    """After `make demo`, the program is in a folder that is not on PATH."""
    if shutil.which(_PROGRAM):
        return [_PROGRAM]
    return (
        [sys.argv[0]]
        if sys.argv[0].endswith(_PROGRAM)
        else [sys.executable, "-m", "spark_atlas_bridge"]
    )
