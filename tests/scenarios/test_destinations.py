"""The table of scenarios against every destination, from one store and from one for each driver."""

import os
import random
import uuid

import pytest

from tests.scenarios import script, views, ways
from tests.scenarios.overtaken import OVERTAKEN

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


@pytest.mark.parametrize(
    "second",
    [
        "create s_tmp <- /f; insert u <- s_tmp; drop s_tmp; drop t",
        "create u <- /f; replace t <- b",
    ],
)
def test_a_folders_reader_has_its_columns_after_the_table_there_is_gone(view, second):
    warehouse = script.Warehouse()
    for application in ("first: define t at /f; insert t <- a", f"second: {second}"):
        view.deliver(view.changes([warehouse.run(application)]))
    tables, columns = view.flows(warehouse)
    assert {"/f <- a", "u <- /f"} <= tables
    assert "u <- a" in columns


@pytest.mark.parametrize("way", ways.WAYS)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SAB_PIPELINES", "4"))))
def test_a_random_pipeline_is_shown_as_the_store_shows_it(view, seed, way):
    shown, expected = ways.random_flows(view, seed, way)
    assert shown == expected


@pytest.mark.parametrize("one_store", [True, False], ids=["one store", "a store each"])
@pytest.mark.parametrize("name", OVERTAKEN)
def test_what_was_overtaken_is_shown_as_the_store_shows_it(view, name, one_store):
    order, *applications = OVERTAKEN[name]
    shown, expected = ways.flows(view, applications, list(map(int, order)), one_store)
    assert shown == expected
