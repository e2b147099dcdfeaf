"""After `import atlas`, a gateway answers as the store that captured the jobs does."""

import os
import uuid

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.names import Names
from tests.scenarios import script, stores, views
from tests.scenarios.pipelines import Pipeline
from tests.support.values import queued

SCENARIOS = list(script.load())
# In these, `impact` counts an ended flow that Atlas and the store have under different names.
_UNTOLD = {
    "one staging name for two sources",
    "a view shows what its table holds now",
    "a name that is used again on a later day",
    "a table is emptied between two renames",
    "an external table is swapped out and dropped",
}
_NOTHING = (set(), set())


class Site:
    """Jobs that one store captures and delivers."""

    def __init__(self, atlas, folder):
        self.captured, self.gateway = folder / "captured.db", folder / "gateway.db"
        self.view, self._conf = views.of_atlas(atlas), atlas.conf
        self._warehouse = script.Warehouse(f"lake{uuid.uuid4().hex[:6]}x")

    def run(self, application):
        (target,) = targets(self.view.settings)
        with Store(self.captured) as store:
            stores.record(store, self._warehouse.run(application), self.view.settings)
            self.view.deliver(queued(store, target))
            for batch in store.outbox.batches(target):
                store.outbox.delivered(target, batch)

    def import_into(self, store):
        bridge.import_("atlas", store=store, **self._conf)

    def answers(self, store, since="100d"):
        """For each table and folder that exists, and for its column."""
        with Store(self.captured) as captured:
            names = Names(captured.database).existing()
        asked = (each for name in names for each in (name, f"{name}.x"))
        return {name: found for name in asked if any(found := _answers(name, store, since))}

    def differences(self, since="100d"):
        """The questions to which the gateway gives another answer."""
        one, other = self.answers(self.gateway, since), self.answers(self.captured, since)
        return {
            f"{question} {name.removesuffix('.x')}"
            for name in {*one, *other}
            for at, question in enumerate(("downstream", "impact"))
            if one.get(name, _NOTHING)[at] != other.get(name, _NOTHING)[at]
        }


def _answers(name, store, since="100d"):
    try:
        return (
            {(step.name, step.depth) for step in bridge.downstream(name, store=store)},
            {
                (b.name, b.depth, b.reason.value, b.job)
                for b in bridge.impact(name, since=since, store=store)
            },
        )
    except BridgeError:  # an unknown name
        return ()


def play(atlas, folder, applications, each_time=False):
    site = Site(atlas, folder)
    for application in applications:
        site.run(application)
        if each_time:
            site.import_into(site.gateway)
    site.import_into(site.gateway)
    return site


@pytest.mark.parametrize("each_time", [False, True], ids=["once", "after each application"])
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_a_scenario(fake_atlas, tmp_path, scenario, each_time):
    site = play(fake_atlas, tmp_path, scenario.applications, each_time)
    differences = {each.split()[0] for each in site.differences()}
    assert differences <= ({"impact"} if scenario.name in _UNTOLD else set())


def test_rows_that_were_read_before_their_source_was_emptied(fake_atlas, tmp_path):
    job = "job: create mid <- a; create tmp_1 <- mid; truncate mid; insert b <- tmp_1; drop tmp_1"
    site = play(fake_atlas, tmp_path, [job])
    assert ("d.b", 2) in site.answers(site.gateway)["d.a"][0]
    assert not site.differences()


@pytest.mark.parametrize("renames", [False, True])
@pytest.mark.parametrize("seed", range(int(os.environ.get("SAB_PIPELINES", "4"))))
def test_a_random_pipeline(fake_atlas, tmp_path, seed, renames):
    applications = Pipeline(seed, 10, renames=renames).applications
    site = play(fake_atlas, tmp_path, applications, seed % 2)
    assert not site.differences(since="2040-01-01"), applications  # see `_UNTOLD`


@pytest.mark.parametrize("seed", range(int(os.environ.get("SAB_PIPELINES", "4"))))
def test_the_store_that_captured_the_jobs_is_left_as_it_is(fake_atlas, tmp_path, seed):
    site = Site(fake_atlas, tmp_path)
    for application in Pipeline(seed, length=10).applications:
        site.run(application)
        with Store(site.captured) as store:
            before = stores.conclusions(store, [2**62])
            site.import_into(site.captured)
            assert stores.conclusions(store, [2**62]) == before, Pipeline(seed, 10).applications


@pytest.mark.servers
def test_in_the_real_atlas(real_atlas, tmp_path):
    applications = [
        "nightly: create mid <- a; insert b <- mid c; overwrite /x <- b",
        "other: insert b <- mid c; define e at /x; view v <- e; create old <- c",
        "nightly: truncate mid; rename old new; overwrite t <- a",
        "nightly: overwrite t <- new; drop v",
    ]
    site = play(real_atlas, tmp_path, applications)
    expected = site.answers(site.captured)
    assert {"d.a", "d.a.x", "d.c", "d.new.x"} <= expected.keys()
    assert site.answers(site.gateway) == expected
