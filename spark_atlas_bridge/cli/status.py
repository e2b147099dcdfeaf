"""`status`: counts of what was captured, and the backlog of each destination."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import click

from spark_atlas_bridge.answers.metrics import metrics
from spark_atlas_bridge.api.checking import status
from spark_atlas_bridge.cli._shared import (
    Given,
    format_option,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines
from spark_atlas_bridge.times import timestamp

if TYPE_CHECKING:
    from spark_atlas_bridge.store.history import Unread
    from spark_atlas_bridge.store.outbox import Backlog


@click.command()
@format_option("prometheus")
@settings_options("store", "collector")
def command(given: Given, output_format: str) -> None:
    """Count what was captured, and what waits for each destination."""
    path, counts, backlogs, unread = status(**given)
    if output_format == "json":
        lists = {
            "destinations": list(map(_as_json, backlogs)),
            "latest_unread": list(map(_unread_as_json, unread)),
        }
        print_json({"store": path, **counts, **lists})
    elif output_format == "prometheus":
        click.echo("\n".join(metrics(counts, backlogs)))
    else:
        print_lines([*_text(path, counts, backlogs), *_unread_text(unread)])


def _unread_as_json(unread: Unread) -> dict[str, object]:
    return {**unread._asdict(), "at": timestamp(unread.at), "dataset": unread.dataset or None}


def _unread_text(unread: Sequence[Unread]) -> Iterator[str]:
    if unread:
        yield ""
        yield "the latest unread statements, whose lineage is missing"
    for at, job, reason, dataset in unread:
        yield f"  {timestamp(at)}  {job}  {f'{dataset}: ' if dataset else ''}{reason}"


def _as_json(backlog: Backlog) -> dict[str, object]:
    return {
        **backlog.target._asdict(),
        "pending": backlog.pending,
        "refused": backlog.set_aside,
        "oldest_pending": backlog.oldest_pending and timestamp(backlog.oldest_pending),
        "last_success": backlog.last_success and timestamp(backlog.last_success),
        "last_error": backlog.last_error or None,
    }


def _text(path: str, counts: Mapping[str, int], backlogs: Sequence[Backlog]) -> Iterator[str]:
    yield f"{'store':<19}{path}"
    yield from (f"{name.replace('_', ' '):<19}{value}" for name, value in counts.items())
    for backlog in backlogs:
        yield ""
        yield f"{backlog.target}, cluster {backlog.target.cluster}"
        for name, value in _as_json(backlog).items():
            if name not in backlog.target._fields and value is not None:
                yield f"  {name.replace('_', ' '):<17}{value}"
