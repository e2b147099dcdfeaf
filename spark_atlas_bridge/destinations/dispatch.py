"""How a destination works through a batch of changes, for real or as a preview."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, Protocol

from spark_atlas_bridge.delivery.destination import Request
from spark_atlas_bridge.delivery.permissions import PartlyForbidden
from spark_atlas_bridge.lineage.events import Change, subject

log = logging.getLogger("spark_atlas_bridge")

Handler = Callable[[list[Any]], object]


class Rehearsing(Protocol):
    rehearsal: list[Request] | None  # while set, it takes the writes


def dispatch(changes: Iterable[Change], handlers: Mapping[type, Handler]) -> None:
    """Keeps the order. Neighbours with the same handler go to it together, to share requests."""
    for handler, alike in groupby(changes, lambda change: handlers[type(change)]):
        handler(list(alike))


def preview(
    client: Rehearsing, deliver: Callable[[Sequence[Change]], None], changes: Sequence[Change]
) -> list[Request]:
    """Runs `deliver` while the client only notes its writes, and returns those."""
    requests = client.rehearsal = []
    try:
        deliver(changes)
    except PartlyForbidden as error:
        for change, reason in error.reasons.items():
            log.warning("The lineage of %s would be set aside: %s", subject(change), reason)
    finally:
        client.rehearsal = None
    return requests
