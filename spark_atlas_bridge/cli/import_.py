"""`import`: another system's catalog into the store, and on to the destinations."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from spark_atlas_bridge import importers
from spark_atlas_bridge.cli._sending import send
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    format_option,
    note,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import counted, print_lines, printable
from spark_atlas_bridge.errors import StoreError, UsageError
from spark_atlas_bridge.importers.recording import Import, Report
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE, Selection, Source, Tls
from spark_atlas_bridge.settings import Settings, secret
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.settings.types import items
from spark_atlas_bridge.store import Store

_SECRET_KEY = re.compile(
    r"password|secret|jaas|account\.key\.|(token|credential|\.key|\.key\.pem)$", re.IGNORECASE
)
_PROGRESS_SECONDS = 10.0


def _system(_context: object, _option: object, given: str) -> str:
    """It is never echoed, as it may be an address with a password."""
    if given.lower() not in importers.SYSTEMS:
        raise UsageError(
            f"Name one of {', '.join(importers.SYSTEMS)} first, as in "
            "`import mysql mysql://user@host/db`."
        )
    return given.lower()


def _globs(_context: object, _option: object, given: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(glob for text in given for glob in items(text))


def _pairs(_context: object, _option: object, given: tuple[str, ...]) -> dict[str, str]:
    """A value is never echoed."""
    split = [text.partition("=") for text in given]
    if not all(key.strip() and equals for key, equals, _ in split):
        raise UsageError("--conf takes KEY=VALUE.")
    for key, _, value in split:
        if _SECRET_KEY.search(key) or "password=" in value.lower():
            raise UsageError(
                f"--conf {key} would show a secret to `ps`. Use --source-password-file or, for "
                "Hive, hive-site.xml or spark-defaults.conf."
            )
    return {key.strip(): value for key, _, value in split}


@click.command()
@click.argument("system", callback=_system)
@click.argument("address", default="")
@click.option("--include", multiple=True, callback=_globs, help="Take only these: shop.*, orders.")
@click.option("--exclude", multiple=True, callback=_globs, help="Never name these, even as inputs.")
@click.option("--remove-missing", is_flag=True, help="Remove what was imported and is now gone.")
@click.option("--dry-run", is_flag=True, help="List what would change, and change nothing.")
@click.option("--source-password-file", default="", help=f"Or set {PASSWORD_VARIABLE}.")
@click.option("--source-kerberos", is_flag=True, help="Log in to HBase or Kafka with the ticket.")
@click.option(
    "--source-tls",
    type=click.Choice([each.value for each in Tls], case_sensitive=False),
    help="Default: verify, wherever a password leaves this machine.",
)
@click.option("--source-ca-file", default="", help="PEM certificates to trust for the source.")
@click.option("--source-cert-file", default="", help="A PEM client certificate for the source.")
@click.option("--source-key-file", default="", help="Its key, if not in the same file.")
@click.option("--conf", multiple=True, callback=_pairs, help="KEY=VALUE for Spark or for Kafka.")
@format_option()
@settings_options(*DELIVERY_KEYS, "hostAliases", without=("include", "exclude"))
def command(
    settings: Settings,
    system: str,
    remove_missing: bool,
    dry_run: bool,
    output_format: str,
    **options: Any,
) -> None:
    """Import tables, views and topics, and send on what changed since the last import.

    \b
    hive   [thrift://host:9083]
    mysql  mysql://user@host:3306[/db]
    doris  doris://user@host:9030[/db]
    kafka  kafka://[user@]host:9092[,host:9092]
    hbase  http[s]://[user@]host:8080
    """
    source = _source(settings, options)
    with Store.open(settings) as store:
        with importers.connect(system, source) as catalog:
            note(f"Reading {catalog.origin}.")
            report = Import(catalog, source.selection, store, dry_run).run(
                remove_missing, lambda count: note(f"Read {count:,} so far.")
            )
        for problem in report.problems:
            note(printable(str(problem)))
        for glob in source.selection.unmatched(report.read | report.removed):
            note(f"--include {glob} took nothing. Its wildcards are * and ?.")
        delivered = dry_run or _deliver(store, settings, report)
    if output_format == "json":
        print_json(_as_json(report, dry_run))
    else:
        print_lines(_as_text(report, dry_run))
    raise click.exceptions.Exit(0 if delivered and not report.problems else 1)


def _source(settings: Settings, options: dict[str, Any]) -> Source:
    file = options["source_password_file"]
    return Source(
        options["address"],
        Selection(Route.of(settings), options["include"], options["exclude"]),
        password=secret("" if file else os.environ.get(PASSWORD_VARIABLE, ""), file),
        kerberos=options["source_kerberos"],
        tls=Tls(options["source_tls"]) if options["source_tls"] else None,
        ca_file=options["source_ca_file"],
        cert_file=options["source_cert_file"],
        key_file=options["source_key_file"],
        conf=options["conf"],
        catalog_aliases=settings.catalog_aliases,
        host_aliases=settings.host_aliases,
        timeout=settings.request_timeout,
    )


def _deliver(store: Store, settings: Settings, report: Report) -> bool:
    count = len(report.changed | report.removed)
    if not (ours := targets(settings)):
        if count:
            note("No destination is set, so it stays in the store. `flush --url` sends it on.")
        return True
    if count:
        note(f"Sending {counted(count, 'dataset')} to {', '.join(map(str, ours))}.")
    with _telling_progress(settings):
        delivered = send(store, settings)
    if not delivered:
        note("Not all of it was delivered. It waits in the store for `flush` or the next import.")
    return delivered


@contextmanager
def _telling_progress(settings: Settings) -> Iterator[None]:
    """A catalog takes many minutes over thousands of tables."""
    done = threading.Event()

    def tell() -> None:
        while not done.wait(_PROGRESS_SECONDS):
            with suppress(StoreError), Store.open(settings) as store:
                for backlog in store.outbox.backlogs():
                    if backlog.pending and backlog.target in targets(settings):
                        note(f"{backlog.pending:,} still to send to {backlog.target}.")

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _as_json(report: Report, dry_run: bool) -> dict[str, object]:
    return {
        "read": len(report.read),
        "with_lineage": len(report.traced),
        "unchanged": len(report.read - report.changed),
        "changed": sorted(map(str, report.changed)),
        "removed": sorted(map(str, report.removed)),
        "problems": [problem._asdict() for problem in report.problems],
        "dry_run": dry_run,
    }


def _as_text(report: Report, dry_run: bool) -> list[str]:
    lines = [f"would send {name}" for name in sorted(report.changed)] if dry_run else []
    lines += [f"{'would remove' if dry_run else 'removed'} {n}" for n in sorted(report.removed)]
    summary = (
        f"Read {counted(len(report.read), 'dataset')} ({len(report.traced):,} with lineage): "
        f"{len(report.changed):,} changed, {len(report.read - report.changed):,} unchanged, "
        f"{len(report.removed):,} removed, {counted(len(report.problems), 'problem')}."
    )
    return [*lines, f"{summary} Nothing was stored or sent." if dry_run else summary]
