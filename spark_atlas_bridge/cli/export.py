"""`export`: the store's current lineage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from spark_atlas_bridge.api.questions import export
from spark_atlas_bridge.cli._shared import (
    Given,
    as_of_option,
    expect_many_objects,
    format_option,
    note,
    note_all,
    print_json,
    question_options,
)
from spark_atlas_bridge.cli._tree import print_lineage
from spark_atlas_bridge.times import timestamp

if TYPE_CHECKING:
    from spark_atlas_bridge.store.processes import Process


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also the flows that have ended.")
@as_of_option
@format_option()
@question_options
def command(given: Given, everything: bool, as_of: str | None, output_format: str) -> None:
    """Print the lineage in the store, one entry for each process."""
    expect_many_objects()
    process, processes = None, export(all=everything, as_of=as_of, **given)
    for process in processes:
        _print(process, output_format)
    if process is None:
        note(f"The store {processes.store} holds no {'' if everything else 'current '}lineage.")
    note_all(processes.basis.notes)


def _print(process: Process, output_format: str) -> None:
    lineage, run, last_run = process.lineage, process.run, timestamp(process.run.at)
    if output_format == "json":
        seen = {"job": run.job, "last_run": last_run, "user": run.user}
        facts = {"rows": process.rows, "sql": lineage.sql, "superseded": process.superseded}
        where = {"jobs": process.jobs, "cluster": process.cluster}
        print_json({**seen, **lineage.as_json(), **facts, **where})
    else:
        state = ", superseded" if process.superseded else ""
        print_lineage(lineage, f"{', '.join(process.jobs)}, {last_run}{state}")
