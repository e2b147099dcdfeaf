"""The table of scenarios, and random pipelines in any order, against the store."""

import os
import random

import pytest

from spark_atlas_bridge.store import Store
from tests.scenarios import script, stores
from tests.scenarios.pipelines import Pipeline

SEEDS = range(int(os.environ.get("SAB_PIPELINES", "40")))


@pytest.mark.parametrize("scenario", list(script.load()), ids=lambda scenario: scenario.name)
def test_a_scenario(scenario):
    warehouse = script.Warehouse()
    with Store(None) as store:
        for application in scenario.applications:
            stores.record(store, warehouse.run(application))
        assert stores.flows(store, warehouse) == scenario.flows


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_facts_in_any_order_and_twice_over_give_the_same_store(seed):
    warehouse = script.Warehouse()
    applications = list(map(warehouse.run, Pipeline(seed).applications))
    events = [event for application in applications for event in application]
    times = sorted({event.run.at for event in events})[::-3]
    with Store(None) as in_order, Store(None) as mixed:
        for application in applications:
            stores.record(in_order, application)
        stores.record_mixed(mixed, random.Random(seed).sample(events * 2, len(events) * 2))
        assert stores.conclusions(mixed, times) == stores.conclusions(in_order, times)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_flows_agree_with_where_the_rows_lie(seed):
    pipeline, warehouse = Pipeline(seed), script.Warehouse()
    with Store(None) as store:
        for application in pipeline.applications:
            stores.record(store, warehouse.run(application))
        flows = [flow.split(" <- ") for flow in stores.flows(store, warehouse)]
        located = [p.lineage for p in store.processes.all() if p.lineage.operation == "LOCATION"]
    for ends in ([each.output, *each.inputs] for each in located):
        assert pipeline.lies_in(*sorted(map(warehouse.short, ends), reverse=True))
    held = pipeline.held()
    assert {target for target, _ in flows} <= held.keys()
    assert [(t, source) for t, source in flows if "raw" in source and source not in held[t]] == []
    targets = pipeline.names_with_rows()
    assert targets <= {target for target, _ in flows}


@pytest.mark.parametrize("seed", SEEDS)
def test_ended_flows_still_lead_from_each_source_to_its_rows(seed):
    """Without renames, as a flow that has ended stays under the name that its target had."""
    pipeline, warehouse = Pipeline(seed, renames=False), script.Warehouse()
    with Store(None) as store:
        for application in pipeline.applications:
            stores.record(store, warehouse.run(application))
        ever = stores.flows(store, warehouse, ended=True)
    assert all(pipeline.held()[name] <= upstream(name, ever) for name in pipeline.names_with_rows())


def upstream(name, flows):
    found = {name}
    for _ in flows:
        found |= {source for target, source in (f.split(" <- ") for f in flows) if target in found}
    return found
