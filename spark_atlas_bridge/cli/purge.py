"""`purge`: remove processes that we made."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from spark_atlas_bridge.api.purging import purge
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    Given,
    format_option,
    note_all,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines
from spark_atlas_bridge.times import timestamp

if TYPE_CHECKING:
    from spark_atlas_bridge.store.processes import Outline


@click.command()
@click.option("--job", help="Those that this job ran last.")
@click.option("--since", help="Those first seen since then: 2031-03-04T22:00, or an age like 12h.")
@click.option("--not-run-for", metavar="AGE", help="Those that have not run for this long: 200d.")
@click.option("--yes", is_flag=True, help="Remove them. Without it, they are only listed.")
@format_option()
@settings_options(*DELIVERY_KEYS, without=("job",))
def command(given: Given, output_format: str, **options: Any) -> None:
    """Remove our processes and their column lineage, from the store and the destinations."""
    notes: list[str] = []
    processes, delivered = purge(tell=notes.append, **options, **given)
    for each in processes:
        _print(each, output_format)
    note_all(notes)
    raise click.exceptions.Exit(0 if delivered else 1)


def _print(process: Outline, output_format: str) -> None:
    inputs, first_seen = list(map(str, process.inputs)), timestamp(process.first_run)
    if output_format == "json":
        ends = {"inputs": inputs, "outputs": [str(process.output)]}
        more = {"last_run": timestamp(process.last_run), "cluster": process.cluster}
        print_json({"job": process.job, "first_seen": first_seen, **ends, **more})
    else:
        sources = ", ".join(inputs) or "nothing"
        print_lines([f"{process.output} <- {sources}  ({process.job}, since {first_seen})"])
