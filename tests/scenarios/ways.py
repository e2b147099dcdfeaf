"""Plays applications to a destination in some way, and gives its flows beside the store's."""

import random
import uuid

from spark_atlas_bridge.store import Store
from tests.scenarios import script, stores
from tests.scenarios.pipelines import Pipeline

WAYS = ["one store", "one store, late and twice", "a store each", "a store each, late and twice"]


def flows(view, applications, order, one_store):
    """What the destination shows, and what a store does that got them all in time."""
    warehouse = script.Warehouse(f"lake{uuid.uuid4().hex[:6]}x")
    played = list(map(warehouse.run, applications))
    with Store(None) as store:
        for events in played:
            stores.record(store, events)
        expected = stores.flows(store, warehouse)
    arriving = [played[each] for each in order]
    for share in [arriving] if one_store else [[each] for each in arriving]:
        view.deliver(view.changes(share))
    return view.flows(warehouse)[0], expected


def random_flows(view, seed, way):
    pipeline = Pipeline(seed, length=10)
    order = list(range(len(pipeline.applications)))
    if "late" in way:
        order = random.Random(seed).sample(order * 2, len(order) * 2)
    both = flows(view, pipeline.applications, order, "one store" in way)
    return both if "one store" in way else [_without_unused(each, pipeline) for each in both]


def _without_unused(flows, pipeline):
    """The flow from a table to its own folder is made once somebody needs it, and then stays.

    A store remembers that need longer than a catalog, so it counts only while rows pass along it.
    """
    edges = [tuple(each.split(" <- ")) for each in flows]
    return flows - {
        f"{folder} <- {table}"
        for folder, table in edges
        if pipeline.lies_in(table, folder)
        and not (
            any(source == folder and target != table for target, source in edges)
            and any(target == table and source != folder for target, source in edges)
        )
    }
