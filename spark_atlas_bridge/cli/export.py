"""`export`: the store's current lineage."""

from __future__ import annotations

from dataclasses import replace

import click

from spark_atlas_bridge.cli._shared import (
    expect_many_objects,
    format_option,
    note,
    print_json,
    settings_options,
    timestamp,
)
from spark_atlas_bridge.cli._tree import print_lineage
from spark_atlas_bridge.lineage.rewriting import merged_columns
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Process


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also flows that their job has left.")
@format_option()
@settings_options("store")
def command(settings: Settings, everything: bool, output_format: str) -> None:
    """Print the lineage in the store, one entry for each process."""
    expect_many_objects()
    process = None
    with Store.open(settings, create=False) as store:
        for process in store.processes.all(ended=everything):
            _print(process, output_format)
    if process is None:
        note(f"The store {store.database.path} holds no lineage yet.")


def _print(process: Process, output_format: str) -> None:
    write = process
    lineage = replace(write.lineage, columns=merged_columns(write.lineage.columns))
    last_run = timestamp(write.run.at)
    if output_format == "json":
        seen = {"job": write.run.job, "last_run": last_run, "user": write.run.user}
        facts = {"rows": write.rows, "sql": lineage.sql, "superseded": process.superseded}
        print_json({**seen, **lineage.as_json(), **facts})
    else:
        state = ", superseded" if process.superseded else ""
        print_lineage(lineage, f"{write.run.job}, {last_run}{state}")
