"""The catalogs that we deliver to. Each is a module with `connect(settings) -> Destination`."""

from __future__ import annotations

import threading
from dataclasses import replace
from functools import partial
from importlib import import_module

from spark_atlas_bridge.delivery.destination import Destination
from spark_atlas_bridge.delivery.sender import Sender, drain
from spark_atlas_bridge.lineage.events import Target
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.store import Store

# The destinations share modules, and threads that import them at once can get half-loaded ones.
_IMPORTING = threading.Lock()


def connect(target: Target, settings: Settings) -> Destination:
    # Imported on demand, so that a job pays only for the clients that it uses.
    with _IMPORTING:
        module = import_module(f"{__name__}.{target.kind}")
    destination: Destination = module.connect(settings)
    return destination


def start_senders(store: Store, settings: Settings, for_job: bool = True) -> list[Sender]:
    """One thread for each destination, so that one being down delays no other.

    A job's senders also deliver for other jobs on the store, whose lineage its `include` would
    hold back. Its own has passed `include` by then.
    """
    filters = replace(Route.of(settings), include=() if for_job else settings.include)
    # A command can be run again, so it allows an unreachable server just one quick retry.
    wait = 1.0 if for_job else 0.2
    return [
        Sender(store, target, partial(connect, target, settings), filters, wait)
        for target in targets(settings)
    ]


def deliver(store: Store, settings: Settings) -> bool:
    """Empty the outbox, for as long as that makes progress. Returns whether nothing is pending."""
    senders = start_senders(store, settings, for_job=False)
    try:
        return drain(senders, store.outbox, settings.flush_timeout, settings.request_timeout)
    finally:
        for sender in senders:
            sender.stop()
