"""The table of scenarios against Purview and OpenMetadata, each as its fake."""

import os
import random

import pytest

from tests.scenarios import script, views, ways
from tests.support import fake_openmetadata, fake_purview
from tests.support.catalogs import Catalog

FAKES = {"purview": fake_purview, "openmetadata": fake_openmetadata}
WAYS = ["one store", "a store each", "a store each, late and twice"]
# Only a process into a table says where it lies, so its reader must come after the folder's writer.
NEED_THE_ORDER = {
    "a table that we did not see created, over a written folder": {"hives <- /warehouse/hives"},
}


@pytest.fixture(params=FAKES)
def view(request):
    with FAKES[request.param].started() as fake:
        catalog = Catalog(request.param, fake)
        found = views.View(
            catalog.settings(),
            lambda: (catalog.active_tables(), catalog.active_columns()),
            has_folder_columns=True,
        )
        found.kind = request.param
        yield found


def drawn(view, flows):
    """OpenMetadata gets no edge from a table to itself unless one column feeds another."""
    loops = {flow for flow in flows if len(set(flow.split(" <- "))) == 1}
    return flows - loops if view.kind == "openmetadata" else flows


def play(view, applications, way, seed):
    if "late" in way:
        applications = random.Random(seed).sample(applications * 2, len(applications) * 2)
    for share in [applications] if "one" in way else [[each] for each in applications]:
        view.deliver(view.changes(share))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("scenario", list(script.load()), ids=lambda scenario: scenario.name)
def test_a_scenario(view, scenario, way):
    warehouse = script.Warehouse()
    play(view, list(map(warehouse.run, scenario.applications)), way, scenario.name)
    missing = NEED_THE_ORDER.get(scenario.name, set()) if "late" in way else set()
    expected = drawn(view, scenario.flows - missing)
    assert view.flows(warehouse) == [expected, expected]


@pytest.mark.parametrize("way", ways.WAYS)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SAB_PIPELINES", "2"))))
def test_a_random_pipeline_is_shown_as_the_store_shows_it(view, seed, way):
    shown, expected = ways.random_flows(view, seed, way)
    assert shown == drawn(view, expected)
