"""The options of the commands that read SQL scripts."""

from __future__ import annotations

from collections.abc import Callable

import click

from spark_atlas_bridge.cli._shared import Command
from spark_atlas_bridge.sql import Site

PATH = click.Path(exists=True, allow_dash=True)


def script_options(command: Command) -> Command:
    """Passes each field of the scripts' `Options` to the command."""
    options: list[Callable[[Command], Command]] = [
        click.option(
            "--schema",
            "schemas",
            metavar="DDL",
            type=PATH,
            multiple=True,
            help="A file or folder of CREATE statements; may be repeated.",
        ),
        click.option(
            "--var",
            "variables",
            metavar="NAME=VALUE",
            multiple=True,
            callback=_variables,
            help="The value of ${NAME}; may be repeated.",
        ),
        click.option(
            "--var-file",
            metavar="FILE",
            help="Values for each file or glob. Default: spark-atlas-bridge.ini in the folder.",
        ),
        click.option(
            "--database", default="default", callback=_database, help="Where each script starts."
        ),
        click.option(
            "--default-fs",
            metavar="URI",
            default=Site().base,
            help="Completes paths that have no scheme, as in hdfs://prod/user/etl.",
        ),
        click.option(
            "--encoding",
            default="utf-8-sig",
            callback=_encoding,
            help="Of the files, if not UTF-8.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _variables(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all(pair.find("=") > 0 for pair in pairs):
        raise click.BadParameter("write it as NAME=VALUE")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in pairs)}


def _database(_: click.Context, __: click.Parameter, name: str) -> str:
    if not all(name.split(".")):
        raise click.BadParameter("name a database, or catalog.database")
    return name


def _encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "x".encode(name)
    except LookupError:
        raise click.BadParameter("name a text encoding, such as gbk or utf-16") from None
    return name
