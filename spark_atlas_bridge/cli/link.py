"""`link`: record a flow that we did not see."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import click

from spark_atlas_bridge.api.linking import link_and_send
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    Given,
    format_option,
    note,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import print_lines
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.words import counted


class _ManySources(click.Command):
    """Reads `--from a b` as `--from a --from b`; click's options take a fixed number of values."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        for argument in args:
            if argument.startswith("--from="):
                spelt_out += argument.split("=", 1)
            elif spelt_out[-2:-1] == ["--from"] and not argument.startswith("-"):
                spelt_out += ["--from", argument]
            else:
                spelt_out.append(argument)
        return super().parse_args(ctx, spelt_out)


@click.command(cls=_ManySources)
@click.option(
    "--from",
    "sources",
    metavar="NAME...",
    multiple=True,
    required=True,
    help="Inputs.",
)
@click.option("--to", "targets", metavar="NAME", multiple=True, required=True, help="The output.")
@click.option(
    "--column",
    "pairs",
    metavar="TARGET=SOURCE",
    multiple=True,
    help="An output column or field, and its sources with commas. Repeatable.",
)
@click.option(
    "--kind",
    type=click.Choice(Kind, case_sensitive=False),
    default=Kind.TRANSFORM,
    help="What happens to those columns' values. Default: transform.",
)
@format_option()
@settings_options(
    *DELIVERY_KEYS,
    "collector",
    collectorTokenFile="A file that holds its write token.",
    job="Who moves the data. Default: link.",
)
def command(
    given: Given,
    sources: tuple[str, ...],
    targets: tuple[str, ...],
    pairs: tuple[str, ...],
    kind: Kind,
    output_format: str,
) -> None:
    """Record a flow that did not run under the listener, and deliver it.

    Each NAME is a dataset in the store, or a qualified name or GUID in Atlas.
    """
    if len(targets) > 1:
        raise UsageError("A link has one output: give one --to.")
    columns = _columns(pairs)
    lineage, delivered, _ = link_and_send(sources, targets[0], columns, kind, note, given)
    if output_format == "json":
        print_json(lineage.as_json())
    else:
        inputs, paired = ", ".join(map(str, lineage.inputs)), counted(len(columns), "column")
        print_lines([f"Linked {inputs} to {lineage.output}, with {paired}."])
    raise click.exceptions.Exit(0 if delivered else 1)


def _columns(pairs: Sequence[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = defaultdict(list)
    for pair in pairs:
        target, equals, sources = pair.partition("=")
        if not equals:
            raise UsageError(f"--column takes TARGET=SOURCE, as in total=amount, not {pair!r}.")
        columns[target.strip().lower()] += sources.split(",")
    return columns
