"""Options and output that the commands share."""

from __future__ import annotations

import functools
import gc
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import click

from spark_atlas_bridge.cli._text import printable, write_lines

Command = Callable[..., None]
Given = Mapping[str, Any]
"""The settings that were given as options, by key."""

DELIVERY_KEYS = (
    "url",
    "cluster",
    "user",
    "passwordFile",
    "hook.url",
    "purview.url",
    "openmetadata.url",
    "store",
)
JOBS_COLLECTOR = {
    "collector": "The collector that jobs post to.",
    "collectorTokenFile": "A file on the drivers that holds its write token.",
}

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
json_line = json.JSONEncoder(check_circular=False).encode


def format_option(*more: str) -> Callable[[Command], Command]:
    """Passes `output_format` to the command."""
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", *more], case_sensitive=False),
        default="text",
        help="json prints one object a line.",
    )


def settings_options(
    *shown: str, without: tuple[str, ...] = (), **helps: str
) -> Callable[[Command], Command]:
    """Makes each setting an option, and passes those that were used to the command as `given`.

    Help lists the keys in `shown`, and those of `helps`, which mean something particular here.
    """
    from spark_atlas_bridge import settings

    if "collector" in shown:
        helps = {"collector": "The address of a collector, in place of --store.", **helps}
        helps.setdefault("collectorTokenFile", "A file that holds its read token.")
    specs = [spec for spec in settings.SPECS if not spec.secret and spec.key not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**arguments: Any) -> None:
            texts = {spec.key: arguments.pop(spec.attribute) for spec in specs}
            command(given={k: text for k, text in texts.items() if text is not None}, **arguments)

        for spec in reversed(specs):
            text, hidden = helps.get(spec.key, spec.help), spec.key not in (*shown, *helps)
            click.option(spec.option, spec.attribute, help=text, hidden=hidden)(with_settings)
        return with_settings

    return decorate


def question_options(command: Command) -> Command:
    """The settings of a command that only asks the store."""
    return settings_options(
        "store", "collector", cluster="Only this one. Default: all that it knows."
    )(command)


as_of_option = click.option(
    "--as-of", metavar="TIME", help="As it was then: 2031-03-04T22:00, or an age like 12h."
)


def conf_option(help: str) -> Callable[[Command], Command]:
    """Passes `conf` to the command: settings as spark-submit takes them."""

    def read(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        if not all("=" in pair for pair in pairs):
            raise click.BadParameter("write it as KEY=VALUE, as in spark.atlas.cluster=prod")
        return dict(pair.split("=", 1) for pair in pairs)

    return click.option("--conf", metavar="KEY=VALUE", multiple=True, callback=read, help=help)


def expect_many_objects() -> None:
    """Bulk work on the store makes few cycles, so collecting often only wastes time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def print_json(value: object) -> None:
    print_json_lines([value])


def print_json_lines(values: Iterable[object]) -> None:
    write_lines(map(json_line, values))


def note(message: str) -> None:
    """Anything that is not the command's data goes to stderr."""
    click.echo(printable(message), err=True)


def note_all(messages: Iterable[str]) -> None:
    for message in messages:
        note(message)
