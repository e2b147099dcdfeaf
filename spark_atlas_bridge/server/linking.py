"""The route of `link`. It takes the write token, so it tells nothing that the caller did not."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace

from starlette.requests import Request

from spark_atlas_bridge.answers.names import UnknownName
from spark_atlas_bridge.api import shapes
from spark_atlas_bridge.api.linking import Link, Linked, record
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.server import bodies
from spark_atlas_bridge.server.collector import Collector
from spark_atlas_bridge.server.gate import Role
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.outbox import State

_POLL_SECONDS = 0.2
_UNKNOWN = (
    "The collector knows no such dataset, column or field, or more than one. "
    "Check each name with `upstream` and the read token."
)


async def link(collector: Collector, request: Request) -> Linked:
    collector.gate.admit(request, Role.WRITE)
    body = await bodies.json_object(request)
    try:
        if strange := body.keys() - set(Link._fields):
            raise ValueError(f"has {min(strange)[:50]!r}, but takes only {', '.join(Link._fields)}")
        asked = shapes.shape(Link).decode(body)
    except ValueError as error:
        raise UsageError(f"The link {error}.") from None
    settings = collector.settings
    lineage = await collector.ask(_record, settings, asked)
    collector.wake()
    deadline = time.monotonic() + settings.flush_timeout
    while waiting := await collector.ask(_undelivered, settings, lineage):
        await asyncio.sleep(_POLL_SECONDS)
        if (
            time.monotonic() > deadline
            or State.PENDING not in waiting.values()
            or collector.failing
        ):
            waiting = await collector.ask(_undelivered, settings, lineage)
            break
    notes = tuple(
        f"The collector has the link, but for {kind} it is {state.value}. `why` says more."
        for kind, state in waiting.items()
    )
    return Linked(replace(lineage, datasets=()), not waiting, notes)


def _record(settings: Settings, asked: Link) -> Lineage:
    with Store.open(settings) as store:
        store.database.sync_each_commit()
        try:
            return record(store, replace(settings, job=""), asked)
        except UsageError as error:
            # Its suggestions, and the types and fields that it names, come from the store.
            if isinstance(error, UnknownName) or isinstance(error.__context__, Exception):
                raise UsageError(_UNKNOWN) from None
            raise


def _undelivered(settings: Settings, lineage: Lineage) -> dict[str, State]:
    with Store.open(settings) as store:
        rows = store.outbox.states_of(str(lineage.output), lineage.key, 0)
    return {kind: State(state) for kind, _, _, state, *_ in rows if kind and state != "delivered"}
