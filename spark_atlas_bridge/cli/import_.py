"""`import`: another system's catalog into the store, and on to the destinations."""

from __future__ import annotations

import re
from typing import Any

import click

from spark_atlas_bridge.api.importing import import_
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
from spark_atlas_bridge.importers.recording import Report
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE, Tls
from spark_atlas_bridge.words import counted

_SECRET_KEY = re.compile(
    r"password|secret|jaas|account\.key\.|(token|credential|\.key|\.key\.pem)$", re.IGNORECASE
)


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
@click.argument("system")
@click.argument("address", default="")
@click.option("--include", multiple=True, help="Take only these: shop.*, orders.")
@click.option("--exclude", multiple=True, help="Never name these, even as inputs.")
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
def command(given: Given, dry_run: bool, output_format: str, **options: Any) -> None:
    """Import tables, views and topics, and send on what changed since the last import.

    \b
    hive   [thrift://host:9083]
    mysql  mysql://user@host:3306[/db]
    doris  doris://user@host:9030[/db]
    kafka  kafka://[user@]host:9092[,host:9092]
    hbase  http[s]://[user@]host:8080
    atlas  [http[s]://host:21000]  with lineage and tags; nothing is sent on
    """
    report, delivered = import_(dry_run=dry_run, tell=note, **options, **given)
    if output_format == "json":
        print_json(_as_json(report, dry_run))
    else:
        print_lines(_as_text(report, dry_run, is_sent=options["system"].lower() != "atlas"))
    raise click.exceptions.Exit(0 if delivered and not report.problems else 1)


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


def _as_text(report: Report, dry_run: bool, is_sent: bool) -> list[str]:
    verb = "send" if is_sent else "store"
    lines = [f"would {verb} {name}" for name in sorted(report.changed)] if dry_run else []
    lines += [f"{'would remove' if dry_run else 'removed'} {n}" for n in sorted(report.removed)]
    summary = (
        f"Read {counted(len(report.read), 'dataset')} ({len(report.traced):,} with lineage): "
        f"{len(report.changed):,} changed, {len(report.read - report.changed):,} unchanged, "
        f"{len(report.removed):,} removed, {counted(len(report.problems), 'problem')}."
    )
    return [*lines, f"{summary} Nothing was stored or sent." if dry_run else summary]
