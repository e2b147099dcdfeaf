"""`purge`: remove processes that we made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import click

from spark_atlas_bridge.answers.names import closest
from spark_atlas_bridge.cli._sending import send
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    format_option,
    note,
    print_json,
    settings_options,
    timestamp,
)
from spark_atlas_bridge.cli._text import counted, print_lines
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.events import Remove, Run
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.settings.types import seconds
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.database import now
from spark_atlas_bridge.store.processes import Outline


@click.command()
@click.option("--job", "job_name", help="Those that this job ran last.")
@click.option("--since", help="Those first seen since then: 2031-03-04T22:00, or an age like 12h.")
@click.option("--yes", is_flag=True, help="Remove them. Without it, they are only listed.")
@format_option()
@settings_options(*DELIVERY_KEYS, without=("job",))
def command(
    settings: Settings, job_name: str | None, since: str | None, yes: bool, output_format: str
) -> None:
    """Remove our processes and their column lineage, from the store and the destinations."""
    if not (job_name or since):
        raise UsageError("Say which processes to remove, with --job, --since or both.")
    earliest = _moment(since) if since else 0
    with Store.open(settings, create=bool(settings.url)) as store:  # Atlas outlives lost stores
        known = {each.key: each for each in _candidates(store, settings)}
        chosen = [
            each
            for each in known.values()
            if each.first_run >= earliest and (not job_name or each.job == job_name)
        ]
        for each in chosen:
            _print(each, output_format)
        if not chosen:
            note(f"No process matches.{_job_hint(job_name, [each.job for each in known.values()])}")
            return
        matches = counted(len(chosen), "process", "processes")
        if not yes:
            note(f"Add --yes to remove {matches}.")
            return
        run, route = Run("purge", now()), Route.of(settings)
        # Without the route's patterns: a table may have been excluded since it was recorded.
        unfiltered = Route(route.targets, route.cluster)
        store.commit([Remove(run, each.output, each.key) for each in chosen], unfiltered)
        if not send(store, settings):
            raise click.exceptions.Exit(1)
    places = ["the store", *(str(target) for target in route.targets if target.kind)]
    note(f"Removed {matches} from {', '.join(places)}.")


def _job_hint(job_name: str | None, jobs: Sequence[str]) -> str:
    similar = closest(job_name, set(jobs)) if job_name and job_name not in jobs else []
    return f" Did you mean --job {' or '.join(similar)}?" if similar else ""


def _candidates(store: Store, settings: Settings) -> Iterator[Outline]:
    """Atlas's come last and so win: it has heard from every store."""
    yield from store.processes.outlines()
    if settings.url:
        from spark_atlas_bridge.destinations import atlas  # slow to import

        for own in atlas.connect(settings).own_processes():
            yield Outline(own.key, own.output, own.inputs, own.job, own.created_at)


def _moment(text: str) -> int:
    if not text.isdigit():  # 20310304 could be a day or an age
        with suppress(ValueError):
            return now() - int(seconds(text) * 1000)
        with suppress(ValueError):
            return int(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1000)
    raise UsageError(
        f"--since {text!r} is neither a time like 2031-03-04T22:00 nor an age like 12h."
    )


def _print(process: Outline, output_format: str) -> None:
    inputs, first_seen = list(map(str, process.inputs)), timestamp(process.first_run)
    if output_format == "json":
        ends = {"inputs": inputs, "outputs": [str(process.output)]}
        print_json({"job": process.job, "first_seen": first_seen, **ends})
    else:
        sources = ", ".join(inputs) or "nothing"
        print_lines([f"{process.output} <- {sources}  ({process.job}, since {first_seen})"])
