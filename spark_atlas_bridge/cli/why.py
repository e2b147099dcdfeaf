"""`why`: what became of a table's writes."""

from __future__ import annotations

from collections.abc import Iterator

import click

from spark_atlas_bridge.answers.why import Outcome, unread_suspects, why
from spark_atlas_bridge.cli._shared import (
    format_option,
    note,
    print_json,
    settings_options,
    timestamp,
)
from spark_atlas_bridge.cli._text import print_lines
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store


@click.command()
@click.argument("table")
@format_option()
@settings_options("store")
def command(settings: Settings, table: str, output_format: str) -> None:
    """Say what became of each recent write to a table, and so why it may be missing."""
    with Store.open(settings, create=False) as store:
        outcomes = why(store, settings, table)
        latest = outcomes[0].at
        suspects = "" if latest is None else unread_suspects(store, since=latest)
    if output_format == "json":
        for each in outcomes:
            facts = {key: value or None for key, value in each._asdict().items()}
            print_json({**facts, "at": None if each.at is None else timestamp(each.at)})
    else:
        print_lines([outcomes[0].name, *(line for each in outcomes for line in _text(each))])
    if suspects:
        note(suspects)


def _text(outcome: Outcome) -> Iterator[str]:
    when = "" if outcome.at is None else f"{timestamp(outcome.at)}  {outcome.job}  "
    where = f" ({outcome.destination})" if outcome.destination else ""
    yield f"  {when}{outcome.state}{where}"
    for label, text in (
        ("", outcome.detail),
        ("as ", outcome.delivered_as),
        ("", outcome.link),
        ("partly understood: ", outcome.gaps),
        ("the plan was taken, as the SQL reader differed: ", outcome.disagreement),
    ):
        if text:
            yield f"      {label}{text}"
