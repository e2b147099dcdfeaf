"""`conf`: the lines for `spark-defaults.conf`."""

from __future__ import annotations

import fcntl
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import click
import javaproperties

from spark_atlas_bridge.answers import spark_defaults
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    JOBS_COLLECTOR,
    Given,
    format_option,
    note,
    note_all,
    print_json,
    settings_options,
)
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.runtime.launch import LISTENER
from spark_atlas_bridge.settings import PREFIX, SPECS, Settings, load
from spark_atlas_bridge.settings.types import items

_LISTENERS = "spark.extraListeners"


@click.command()
@format_option()
@settings_options(*DELIVERY_KEYS, "spool", "python", without=(), **JOBS_COLLECTOR)
def command(given: Given, output_format: str) -> None:
    """Print the lines for spark-defaults.conf that switch lineage on for a whole site.

    Any setting given as an option or a variable is included, except secrets. The listeners that
    the file names already are kept.
    """
    settings = load(given)
    appended_to = _file_appended_to()
    present = _read(appended_to or spark_defaults.location())
    listeners = dict.fromkeys([*items(present.get(_LISTENERS, "")), LISTENER])
    defaults = Settings()
    lines = {_LISTENERS: ",".join(listeners)} | {
        PREFIX + spec.key: _as_text(value)
        for spec in SPECS
        if not spec.secret
        and (value := getattr(settings, spec.attribute)) != getattr(defaults, spec.attribute)
    }
    jar = str(build_jar())
    if settings.collector:
        note_all(_collector_notes(settings))
    if output_format == "json":
        print_json({"jar": jar, "conf": lines})
        return
    if appended_to and lines.items() <= present.items():
        note("The file has these settings already, so nothing was added.")
        return
    click.echo(
        # These end the file's last line, even if it has no line break and ends in a backslash.
        "\n\n"
        "# First, on every host that runs a driver:\n"
        f'#   cp {shlex.quote(jar)} "$SPARK_HOME/jars/"\n'
        "# Do not name the jar in spark.jars: a job's own --jars replaces that setting.\n"
        f"# Only the last {_LISTENERS} in this file counts, so name every listener there."
    )
    width = max(map(len, lines))
    for key, text in lines.items():
        # Only keys need a colon or an equals sign escaped.
        escaped = javaproperties.join_key_value("", text, separator="")
        click.echo(f"{key:<{width}}  {escaped}".replace(r"\:", ":").replace(r"\=", "="))


def _collector_notes(settings: Settings) -> Iterator[str]:
    from spark_atlas_bridge.answers.collector_check import exposure  # slow to import

    if warning := exposure(settings):
        yield warning
    if settings.collector_token:
        yield "The token is left out. Put it in a file, and give --collector-token-file."
    if not settings.spool:
        yield (
            "While the collector is away, each user's lineage waits for that user's next job. "
            "For the collector to fetch it, give the same --spool here and to `serve`."
        )


def _file_appended_to() -> Path | None:
    """The file after `>>`, where the system shows it. It need not be this host's Spark's."""
    try:
        descriptor = sys.stdout.fileno()
    except ValueError:  # the output is captured in memory
        return None
    path = Path(f"/proc/self/fd/{descriptor}")
    is_appended = path.is_file() and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
    return path.resolve() if is_appended else None


def _read(path: Path) -> dict[str, str]:
    try:
        return spark_defaults.read(path)
    except (OSError, ValueError) as error:
        raise BridgeError(
            f"Cannot read the listeners that {path} names: {error}. Mend the file or its mode."
        ) from None


def _as_text(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.0f}s" if value.is_integer() else f"{value * 1000:.0f}ms"
        case tuple():
            return ",".join(value)
        case Mapping():
            return ",".join(f"{name}={text}" for name, text in value.items())
    return str(value)
