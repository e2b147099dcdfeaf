"""A gateway's store takes in changes that a driver's store derived from facts that it lacks."""

import pytest

from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.lineage.events import Drop, Remove, Rename, Target, Write
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel, Store
from tests.support.values import create, dataset, queued, rename, run, stored_edges, write

TARGET = Target("atlas", "http://127.0.0.1:1", "primary")
ROUTE = Route((TARGET,), "primary")


@pytest.fixture
def driver():
    with Store(None) as store:
        yield store


@pytest.fixture
def gateway():
    with Store(None) as store:
        yield store


def deliver(store):
    for batch in list(store.outbox.batches(TARGET)):
        store.outbox.delivered(TARGET, batch)


def spooled(driver, *events):
    """The copy of what the events add to the driver's outbox."""
    deliver(driver)
    recording = Recording(driver, ROUTE, load({}, {}), events[0].run.application)
    for event in events:
        recording.accept([event])
    recording.end(complete=False)
    return [Parcel(each, ROUTE, store=driver.id) for each in queued(driver, TARGET)]


def sent(store, kind):
    return [each for each in queued(store, TARGET) if isinstance(each, kind)]


def test_columns_behind_a_folder_arrive_though_the_gateway_never_saw_it_written(driver, gateway):
    spooled(driver, write("/lake/a", {"x": "raw.a.x"}, run(1, application="first")))
    parcels = spooled(driver, write("dw.t", {"x": "/lake/a.x"}, run(2)))
    gateway.adopt(parcels)
    (arrived,) = sent(gateway, Write)
    assert [str(source) for c in arrived.through_folders for source in c.sources] == ["raw.a.x"]


def test_a_rename_still_names_the_processes_that_it_carries(driver, gateway):
    first = write("dw.a", {"x": "raw.a.x"}, run(1, application="first"))
    spooled(driver, first)
    gateway.adopt(spooled(driver, rename("dw.a", "dw.b", run(2))))
    assert [each.carried for each in sent(gateway, Rename)] == [(first.lineage.key,)]
    assert stored_edges(gateway) == stored_edges(driver) == {"dw.b.x <- raw.a.x"}


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize("renamed_again", [False, True])
def test_a_refilled_name_keeps_its_entity_and_its_new_flow(driver, gateway, times, renamed_again):
    spooled(driver, write("dw.live", {"x": "raw.a.x"}, run(1, application="first")))
    swap = [rename("dw.live", "dw.old", run(2)), create("dw.live", {"x": "raw.b.x"}, run(3))]
    parcels = spooled(driver, *swap, *[rename("dw.old", "dw.older", run(4))] * renamed_again)
    for _ in range(times):
        gateway.adopt(parcels)
    assert [each.refilled for each in sent(gateway, Rename)] == [True]
    assert sent(gateway, Drop) == []
    assert stored_edges(gateway) == stored_edges(driver)


@pytest.mark.parametrize("where", ["driver", "gateway"])
def test_a_copy_does_not_undo_a_purge(driver, request, where):
    store, written = request.getfixturevalue(where), write("dw.t", {"x": "/lake/a.x"}, run(2))
    spooled(driver, write("/lake/a", {"x": "raw.a.x"}, run(1, application="first")))
    parcels = spooled(driver, written)
    store.commit([Remove(run(3, "purge", ""), dataset("dw.t"), written.lineage.key)], ROUTE)
    deliver(store)
    store.adopt(parcels)
    assert sent(store, Write) == []
    assert "dw.t.x <- file:/lake/a.x" not in stored_edges(store)


def test_a_store_does_not_send_its_own_changes_again(driver):
    parcels = spooled(driver, write("dw.t", {"x": "raw.a.x"}))
    deliver(driver)
    driver.adopt(parcels)
    assert queued(driver, TARGET) == []
