"""`flush`: deliver the outbox and the spool."""

from __future__ import annotations

import click

from spark_atlas_bridge.api.flushing import flush, flush_preview
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    Given,
    format_option,
    note,
    print_json,
    settings_options,
)
from spark_atlas_bridge.delivery.destination import Request

_UNUSUAL = {"held": "Of the pending, held", "unread": "Unread statements, whose lineage is missing"}


@click.command()
@click.option("--dry-run", is_flag=True, help="Print the requests, and change nothing.")
@click.option(
    "--instead-of",
    metavar="ADDRESS",
    help="Also deliver what waits for this mistyped or former address, in the same cluster.",
)
@click.option(
    "--release-held",
    is_flag=True,
    help="Also deliver held changes, without waiting to see whether their jobs still run.",
)
@format_option()
@settings_options(*DELIVERY_KEYS, "spool")
def command(
    given: Given,
    dry_run: bool,
    instead_of: str | None,
    release_held: bool,
    output_format: str,
) -> None:
    """Deliver what waits in the store and the spool, and retry what was refused.

    With no destination set, the spool is still taken into the store.
    """
    if dry_run:
        preview = flush_preview(
            instead_of=instead_of, release_held=release_held, tell=note, **given
        )
        for request in preview:
            _print_request(request, output_format)
        raise click.exceptions.Exit(0 if preview.intact else 1)
    done = flush(instead_of=instead_of, release_held=release_held, tell=note, **given)
    delivered, pending, failed = done[:3]
    unusual = {name: count for name in _UNUSUAL if (count := getattr(done, name))}
    if output_format == "json":
        print_json({"delivered": delivered, "pending": pending, "failed": failed, **unusual})
    else:
        more = "".join(f" {_UNUSUAL[name]}: {count}." for name, count in unusual.items())
        click.echo(f"Delivered {delivered}, pending {pending}, failed {failed}.{more}")
    raise click.exceptions.Exit(0 if done.finished else 1)


def _print_request(request: Request, output_format: str) -> None:
    if output_format == "json":
        print_json(request._asdict())
        return
    print(request.method, request.url)
    if request.body is not None:
        print_json(request.body)
