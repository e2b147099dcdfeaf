"""The command line. Each module of this package that has no leading `_` is one command."""

from __future__ import annotations

import errno
import gc
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from keyword import iskeyword
from typing import Any

import click

from spark_atlas_bridge.cli._shared import note
from spark_atlas_bridge.errors import BridgeError, UsageError


@contextmanager
def _uncollected() -> Iterator[None]:
    """What imports make lives until the exit, so looking for garbage in it is a waste."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class _Commands(Mapping[str, click.Command]):
    """Imports only the command that runs, which keeps start-up short."""

    def __getitem__(self, name: str) -> click.Command:
        module = f"{__name__}.{name}_" if iskeyword(name) else f"{__name__}.{name}"
        if not (name.isalpha() and find_spec(module)):
            raise KeyError(name)
        with _uncollected():
            command: click.Command = import_module(module).command
        command.name = name
        command.short_help = command.get_short_help_str(limit=200)  # wrapped, rather than cut
        return command

    def __iter__(self) -> Iterator[str]:
        from pkgutil import iter_modules

        names = (module.name for module in iter_modules(__path__))
        return (name.rstrip("_") for name in names if not name.startswith("_"))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a name's letters
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except (BridgeError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise  # click ends quietly, as `| head` expects
            note(f"Error: {error}")
            ctx.exit(2 if isinstance(error, UsageError) else 1)


@click.group(
    cls=_Program, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="spark-atlas-bridge")
def main() -> None:
    """Table and column lineage from Spark, delivered to Apache Atlas."""
