"""`why`: what became of a table's writes."""

from __future__ import annotations

from collections.abc import Iterator

import click

from spark_atlas_bridge.answers.why import Outcome
from spark_atlas_bridge.api.questions import why
from spark_atlas_bridge.cli._shared import (
    Given,
    format_option,
    note,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines
from spark_atlas_bridge.times import timestamp


@click.command()
@click.argument("table")
@format_option()
@settings_options("store", "collector")
def command(given: Given, table: str, output_format: str) -> None:
    """Say what became of each recent write to a table, and so why it may be missing."""
    outcomes = why(table, **given)
    if output_format == "json":
        for each in outcomes:
            facts = {key: value or None for key, value in each._asdict().items()}
            print_json({**facts, "at": None if each.at is None else timestamp(each.at)})
    else:
        print_lines([outcomes[0].name, *(line for each in outcomes for line in _text(each))])
    if outcomes.suspects:
        note(outcomes.suspects)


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
