"""`flush`: deliver the outbox and the spool."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence

import click

from spark_atlas_bridge import destinations
from spark_atlas_bridge.cli._held import note_held
from spark_atlas_bridge.cli._sending import send
from spark_atlas_bridge.cli._shared import (
    DELIVERY_KEYS,
    format_option,
    note,
    print_json,
    settings_options,
)
from spark_atlas_bridge.cli._text import counted
from spark_atlas_bridge.delivery.destination import Request
from spark_atlas_bridge.delivery.filtering import admitted
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.ingest.recording import release_abandoned
from spark_atlas_bridge.lineage.events import Target
from spark_atlas_bridge.runtime.spool import Replay
from spark_atlas_bridge.settings import Settings, routing
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.database import locate
from spark_atlas_bridge.store.outbox import Backlog, Queued, State

_NAME_ONE = "Give --url, or set SPARK_ATLAS_URL."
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
    settings: Settings,
    dry_run: bool,
    instead_of: str | None,
    release_held: bool,
    output_format: str,
) -> None:
    """Deliver what waits in the store and the spool, and retry what was refused.

    With no destination set, the spool is still taken into the store.
    """
    targets = routing.targets(settings)
    if (dry_run or instead_of) and not targets:
        raise UsageError(f"No destination is set. {_NAME_ONE}")
    if settings.store and not (path := locate(settings.store)).exists():
        note(f"There is no store at {path} yet, so only the spool has anything to deliver.")
    due = math.inf if release_held else None
    with Store.open(settings) as store:
        if dry_run:
            intact = _preview(store, settings, instead_of, due, output_format)
            raise click.exceptions.Exit(0 if intact else 1)
        intact, unusual = _take_in(store, settings, due)
        _gather(store, settings, instead_of)
        if routing.Route.of(settings).has_filters:  # so that what they drop is not counted
            deque(_filtered(store, settings), maxlen=0)
        before = store.outbox.waiting(targets)[0]
        finished = send(store, settings)
        pending, failed = store.outbox.waiting(targets)
        elsewhere = _note_other_targets(store, targets)
    if not targets:
        note(f"No destination is set, so nothing was sent. {_NAME_ONE}")
        pending = sum(each.pending for each in elsewhere)
        finished = not any(each.target.kind for each in elsewhere)
    delivered = max(before - pending - failed, 0)
    pending += unusual.get("held", 0)
    if output_format == "json":
        print_json({"delivered": delivered, "pending": pending, "failed": failed, **unusual})
    else:
        more = "".join(f" {_UNUSUAL[name]}: {count}." for name, count in unusual.items())
        click.echo(f"Delivered {delivered}, pending {pending}, failed {failed}.{more}")
    raise click.exceptions.Exit(0 if finished and intact else 1)


def _take_in(
    store: Store, settings: Settings, due: float | None, keep: bool = False
) -> tuple[bool, dict[str, int]]:
    """Returns whether all of the spool was read, and the counts of `_UNUSUAL` that are not 0."""
    unread = store.history.counts()["unread"]
    replay = Replay(settings, store, keep, due).run()
    release_abandoned(store, settings, due=due)
    counts = {
        "held": note_held(store.holds.waiting(), replay.held),
        "unread": store.history.counts()["unread"] - unread,
    }
    if replay.absent:
        note(
            f"There is no spool at {replay.absent}. Check its spelling; "
            "if no job has needed it yet, create the folder."
        )
    # A site's setting names the folder long before a job first needs it and makes it.
    mistyped = replay.absent and click.get_current_context().params["spool"]
    return replay.intact and not mistyped, {name: count for name, count in counts.items() if count}


def _preview(
    store: Store, settings: Settings, instead_of: str | None, due: float | None, output_format: str
) -> bool:
    """Returns whether all of the spool was read."""
    targets = routing.targets(settings)
    with store.database.transaction(keep=False):
        intact, _ = _take_in(store, settings, due, keep=True)
        _gather(store, settings, instead_of)
        batches = list(_filtered(store, settings))
    connected = {target: destinations.connect(target, settings) for target in targets}
    for target, batch in batches:
        for request in connected[target].preview([queued.change for queued in batch]):
            _print_request(request, output_format)
    return intact


def _filtered(store: Store, settings: Settings) -> Iterator[tuple[Target, list[Queued]]]:
    """What waits for our destinations, as the senders would send it."""
    route = routing.Route.of(settings)
    for target in routing.targets(settings):
        for batch in store.outbox.batches(target):
            if sent := admitted(store, batch, route):
                yield target, sent


def _print_request(request: Request, output_format: str) -> None:
    if output_format == "json":
        print_json(request._asdict())
        return
    print(request.method, request.url)
    if request.body is not None:
        print_json(request.body)


def _gather(store: Store, settings: Settings, instead_of: str | None) -> None:
    if not (targets := routing.targets(settings)):
        return
    if instead_of:
        _redirect(store, settings, instead_of)
    # A job that named its cluster meant it; one that did not takes ours.
    for cluster in {settings.cluster, Settings().cluster}:
        store.readdress(Target.nowhere(cluster), routing.Route.of(settings))
    for target in targets:
        _revive(store, target)


def _redirect(store: Store, settings: Settings, address: str) -> None:
    """To our destination of the same kind only, as each other one had a copy of its own."""
    route = routing.Route.of(settings)
    waiting = {backlog.target for backlog in store.outbox.backlogs()}
    moves = [
        (former, target)
        for target in route.targets
        if (former := target._replace(address=address.rstrip("/"))) in waiting - {target}
    ]
    if not moves:
        raise UsageError(
            f"Nothing of cluster {settings.cluster} waits for the address in --instead-of. "
            "`spark-atlas-bridge status` lists the addresses."
        )
    for former, target in moves:
        _revive(store, former)
        store.readdress(former, route.to([target]))


def _revive(store: Store, target: Target) -> None:
    store.outbox.revive(target, State.REFUSED)
    store.outbox.revive(target, State.DOUBTFUL)


def _note_other_targets(store: Store, targets: Sequence[Target]) -> list[Backlog]:
    others = [
        b for b in store.outbox.backlogs() if b.target not in targets and b.pending + b.set_aside
    ]
    for backlog in others:
        if targets or backlog.target.kind:
            note(
                f"Waiting for {backlog.target}, cluster {backlog.target.cluster}: "
                f"{counted(backlog.pending + backlog.set_aside, 'change')}. "
                "Run flush with those settings to deliver them."
            )
            if any(backlog.target._replace(address=each.address) == each for each in targets):
                note(f"If that address is wrong, add --instead-of {backlog.target.address}")
    return others
