"""What `keep` forgets, and what outlives it."""

import pytest

from spark_atlas_bridge.lineage.events import Remove
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store, expiry
from spark_atlas_bridge.store.processes import Scope
from spark_atlas_bridge.store.values import earliest_kept
from tests.scenarios import script, stores
from tests.scenarios.pipelines import Pipeline
from tests.support.values import create, drop, overwrite, run, stored_edges, write

DAY = 86_400_000
TABLES = (
    "facts",
    "entries",
    "flows",
    "lineages",
    "edges",
    "texts",
    "timelines",
    "datasets",
    "reads",
)


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch):
    monkeypatch.setattr(expiry, "_SECONDS", 60)


def night(day, *events):
    by = [run(day * DAY + n, application=f"night {day}") for n in range(len(events))]
    return [make(*arguments, each) for (make, *arguments), each in zip(events, by, strict=True)]


def test_the_store_stops_growing_and_keeps_what_is_current():
    settings, sizes = load({"keep": "10d"}, {}), []
    with Store(None) as store:
        stores.record(store, night(1, (write, "d.t", {"x": "raw.once.x"})), settings)
        stores.record(store, night(2, (overwrite, "d.u", {"x": "raw.gone.x"})), settings)
        for day in range(3, 50):
            staging = f"stg.o_2031{day:04}"
            events = night(
                day,
                (create, staging, {"x": "raw.a.x"}),
                (write, "d.t", {"x": f"{staging}.x"}),
                (drop, staging),
                (overwrite, "d.u", {"x": "d.t.x"}),
            )
            stores.record(store, events, settings)
            sizes.append([store.database.value(f"SELECT count(*) FROM {each}") for each in TABLES])
        current = {"d.t.x <- raw.once.x", "d.t.x <- raw.a.x", "d.u.x <- d.t.x"}
        assert sizes[-1] == sizes[-11]
        assert stored_edges(store) == current
        assert "d.u.x <- raw.gone.x" not in stored_edges(store, superseded=True)
        assert 38 * DAY < earliest_kept(store.database) < 40 * DAY
        assert len(list(store.processes.all(Scope(45 * DAY + 9)))) == 3

        # A fact that is older than the kept ones counts only if its rows may still be there.
        stores.record(store, night(0, (write, "d.t", {"x": "raw.late.x"})), settings)
        stores.record(store, night(0, (write, "d.u", {"x": "raw.late.x"})), settings)
        assert stored_edges(store) == current | {"d.t.x <- raw.late.x"}
        once = write("d.t", {"x": "raw.once.x"}).lineage
        store.commit([Remove(run(60 * DAY), once.output, once.key)], Route.of(settings))
        assert "d.t.x <- raw.once.x" not in stored_edges(store, superseded=True)


@pytest.mark.parametrize("seed", range(10))
def test_expiry_changes_nothing_that_is_true_now(seed):
    warehouse = script.Warehouse()
    applications = list(map(warehouse.run, Pipeline(seed, length=24).applications))
    with Store(None) as whole, Store(None) as short:
        for events in applications:
            stores.record(whole, events)
            stores.record(short, events)
            expiry.expire(short.database, short.datasets, events[-1].run.at + 2, keep=1)
        assert stores.flows(short, warehouse) == stores.flows(whole, warehouse)
