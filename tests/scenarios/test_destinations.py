"""The table of scenarios against every destination, from one store and from one for each driver."""

import os
import random
import uuid

import pytest

from spark_atlas_bridge.lineage.events import Drop, Rename
from spark_atlas_bridge.store import Store
from tests.scenarios import script, stores, views
from tests.scenarios.pipelines import Pipeline

SCENARIOS = list(script.load())
FAKES = ["fake_atlas"]
REAL = pytest.param("real_atlas", marks=pytest.mark.servers)


@pytest.fixture(params=FAKES)
def view(request):
    return views.of_atlas(request.getfixturevalue(request.param))


@pytest.fixture(params=SCENARIOS, ids=lambda scenario: scenario.name)
def played(request):
    warehouse = script.Warehouse(f"lake{uuid.uuid4().hex[:6]}x")
    return request.param, warehouse, list(map(warehouse.run, request.param.applications))


def assert_shows(view, scenario, warehouse):
    tables, columns = view.flows(warehouse)
    assert tables == scenario.flows
    if not view.has_folder_columns:
        assert columns == {flow for flow in tables if "/" not in flow} | scenario.through_folders


def test_from_one_store(view, played):
    scenario, warehouse, applications = played
    view.deliver(view.changes(applications))
    assert_shows(view, scenario, warehouse)


@pytest.mark.parametrize("view", [*FAKES, REAL], indirect=True)
def test_from_an_empty_store_for_each_application(view, played):
    scenario, warehouse, applications = played
    for events in applications:
        view.deliver(view.changes([events]))
    assert_shows(view, scenario, warehouse)


def test_from_empty_stores_in_any_order_and_twice_over(view, played):
    scenario, warehouse, applications = played
    for events in random.Random(scenario.name).sample(applications * 2, len(applications) * 2):
        view.deliver(view.changes([events]))
    assert_shows(view, scenario, warehouse)


@pytest.mark.parametrize("stores_", ["one", "one, late and twice", "many", "many, late and twice"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("SAB_PIPELINES", "4"))))
def test_a_random_pipeline_is_shown_as_the_store_shows_it(fake_atlas, seed, stores_):
    view, warehouse = views.of_atlas(fake_atlas), script.Warehouse()
    applications = list(map(warehouse.run, Pipeline(seed, length=10).applications))
    with Store(None) as store:
        for events in applications:
            stores.record(store, events)
        expected = stores.flows(store, warehouse)
    if "late" in stores_:
        applications = random.Random(seed).sample(applications * 2, len(applications) * 2)
    for share in [applications] if "one" in stores_ else [[each] for each in applications]:
        view.deliver(view.changes(share))
    # A late write is ended only if Atlas still has its table under that name, to hold the cutoff.
    unsafe = {"one, late and twice": Rename, "many, late and twice": Rename | Drop}.get(stores_, ())
    shown = view.flows(warehouse)[0]
    assert shown >= expected
    if not any(isinstance(event, unsafe) for events in applications for event in events):
        assert shown == expected
