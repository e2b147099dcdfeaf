"""`serve`: the collector."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import click

from spark_atlas_bridge.cli._shared import DELIVERY_KEYS, Given, settings_options
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.settings.types import positive_seconds

_ONLY_FOR_JOBS = ("job", "python", "enabled", "planBudget")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs tokens.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=21080, show_default=True, help="0 picks one."
)
@click.option("--write-token-file", metavar="FILE", default="", help="For jobs, and for `link`.")
@click.option("--read-token-file", metavar="FILE", default="", help="For questions and the page.")
@click.option("--tls-cert-file", metavar="FILE", default="", help="Serve TLS with this PEM chain.")
@click.option("--tls-key-file", metavar="FILE", default="", help="Its key, if not in that file.")
@click.option(
    "--allow-host",
    metavar="NAME",
    multiple=True,
    help="A name by which browsers reach it, beside this machine's own. Repeatable.",
)
@click.option(
    "--spool-every",
    metavar="AGE",
    help="How often to drain the spool. Default: 5s, or 1m if that takes a JVM.",
)
@click.option(
    "--rate",
    type=click.IntRange(1, 10**9),
    default=1000,
    show_default=True,
    help="The most records a second from one driver.",
)
@settings_options(*DELIVERY_KEYS, "spool", "keep", without=_ONLY_FOR_JOBS)
def command(given: Given, spool_every: str | None, **options: Any) -> None:
    """Run the collector, which takes the records of a whole site's jobs.

    It stores and delivers them, drains the spool, and answers questions over HTTP.
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise BridgeError("The collector needs `pip install 'spark-atlas-bridge[server]'`.")
    from spark_atlas_bridge.server.running import Options, serve

    try:
        every = None if spool_every is None else positive_seconds(spool_every)
    except ValueError as error:
        raise UsageError(f"--spool-every {error}.") from None
    serve(Options(spool_every=every, **options), given)
