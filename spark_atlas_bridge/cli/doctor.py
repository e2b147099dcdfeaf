"""`doctor`: check the set-up."""

from __future__ import annotations

from collections.abc import Mapping

import click

from spark_atlas_bridge.api.checking import findings
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    JOBS_COLLECTOR,
    Given,
    conf_option,
    format_option,
    note,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines
from spark_atlas_bridge.words import counted


@click.command()
@conf_option("A setting as the job gives it to Spark.")
@format_option()
@settings_options(*DELIVERY_KEYS, "spool", "python", without=(), **JOBS_COLLECTOR)
def command(given: Given, conf: Mapping[str, str], output_format: str) -> None:
    """Check Spark, Java, Python, the jar, the store, the spool and each destination.

    It reads spark-defaults.conf as a job would, and exits with 1 if a check fails. For jobs that
    have a collector, it checks that in place of Python, the store and the destinations.
    """
    failures = 0
    for finding in findings(conf, given):
        failures += not finding.ok
        if output_format == "json":
            print_json(finding._asdict())
        else:
            print_lines(
                [f"{'ok' if finding.ok else 'FAIL':<6}{finding.subject:<15} {finding.detail}"]
            )
    if failures:
        note(f"{counted(failures, 'check')} failed.")
        raise click.exceptions.Exit(1)
