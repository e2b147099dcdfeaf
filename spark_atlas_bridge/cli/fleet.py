"""`fleet`: the jobs that a collector has heard from."""

from __future__ import annotations

from collections import Counter

import click

from spark_atlas_bridge.answers.fleet import Job
from spark_atlas_bridge.api.checking import fleet
from spark_atlas_bridge.cli._shared import (
    Given,
    format_option,
    note,
    print_json_lines,
    question_options,
)
from spark_atlas_bridge.cli._text import aligned, print_lines
from spark_atlas_bridge.times import timestamp
from spark_atlas_bridge.words import counted

_HEADINGS = ("JOB", "STATE", "LAST RUN", "JAR", "RUNS", "GAPS", "LOSSES", "REFUSALS", "")


@click.command()
@click.option(
    "--quiet-for",
    metavar="AGE",
    help="When a job counts as quiet. Default: after twice its longest pause.",
)
@format_option()
@question_options
def command(given: Given, quiet_for: str | None, output_format: str) -> None:
    """List each job's last run, jar, gaps, losses and refusals, and the jobs gone quiet."""
    jobs = fleet(quiet_for=quiet_for, **given)
    if not jobs:
        note("No job has sent records to this store by a collector or a spool.")
        return
    if output_format == "json":
        print_json_lines(map(_as_json, jobs))
    else:
        is_mixed = len({each.cluster for each in jobs}) > 1
        print_lines(map(str.rstrip, aligned([_HEADINGS, *(_row(e, is_mixed) for e in jobs)])))
    states = Counter(each.state.value for each in jobs).most_common()
    note(f"{counted(len(jobs), 'job')}: {', '.join(f'{n:,} {state}' for state, n in states)}.")


def _as_json(job: Job) -> dict[str, object]:
    times = {"last_run": timestamp(job.last_run), "last_heard": timestamp(job.last_heard)}
    return {**job._asdict(), **times, "jar": job.jar or None, "refusal": job.refusal or None}


def _row(job: Job, is_mixed: bool) -> tuple[str, ...]:
    name = f"{job.job}@{job.cluster}" if is_mixed else job.job
    counts = map(str, (job.runs, job.gaps, job.losses, job.refusals))
    return (name, job.state.value, timestamp(job.last_run), job.jar or "-", *counts, job.refusal)
