"""Options and output that the commands share."""

from __future__ import annotations

import functools
import gc
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from spark_atlas_bridge.cli._text import batches, printable, write_lines
from spark_atlas_bridge.times import timestamp as timestamp

Command = Callable[..., None]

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

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_encode = json.JSONEncoder(check_circular=False).encode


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
    *shown: str, without: tuple[str, ...] = (), loaded: bool = True, **helps: str
) -> Callable[[Command], Command]:
    """Passes `settings` to the command. Each is an option; help lists just the keys in `shown`.

    It also lists those of `helps`, which mean something particular to this command.
    Unless `loaded`, the command gets the options' text, as `given`, and reads them itself.
    """
    from spark_atlas_bridge import settings

    specs = [spec for spec in settings.SPECS if not spec.secret and spec.key not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**arguments: Any) -> None:
            given = {spec.key: arguments.pop(spec.attribute) for spec in specs}
            passed = {"settings": settings.load(given)} if loaded else {"given": given}
            command(**passed, **arguments)

        for spec in reversed(specs):
            text, hidden = helps.get(spec.key, spec.help), spec.key not in (*shown, *helps)
            click.option(spec.option, spec.attribute, help=text, hidden=hidden)(with_settings)
        return with_settings

    return decorate


def conf_option(help: str) -> Callable[[Command], Command]:
    """Passes `conf` to the command: settings as spark-submit takes them."""

    def read(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        if not all("=" in pair for pair in pairs):
            raise click.BadParameter("write it as KEY=VALUE, as in spark.atlas.cluster=prod")
        return dict(pair.split("=", 1) for pair in pairs)

    return click.option("--conf", metavar="KEY=VALUE", multiple=True, callback=read, help=help)


def expect_many_objects() -> None:
    """Reading much of the store makes no cycles, so collecting often only wastes time."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def print_json(value: object) -> None:
    print_json_lines([value])


def print_json_lines(values: Iterable[object]) -> None:
    write_lines(map(_encode, values))


def print_json_rows(keys: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """An object for each row of scalars. Encoding them by column takes half the time."""
    template = "{" + ", ".join(f'"{key}": %s' for key in keys) + "}"
    for batch in batches(rows):
        # JSON escapes the line breaks within strings, so only those between values are left.
        arrays = (json.dumps(column, separators=("\n", "")) for column in zip(*batch, strict=True))
        columns = [array[1:-1].split("\n") for array in arrays]
        write_lines(template % row for row in zip(*columns, strict=True))


def note(message: str) -> None:
    """Anything that is not the command's data goes to stderr."""
    click.echo(printable(message), err=True)
