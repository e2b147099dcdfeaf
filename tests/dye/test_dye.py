"""The graph agrees with where the markers lie after random pipelines on real Spark.

SAB_DYE_PIPELINES sets how many run. SAB_DYE_FOLDER keeps them, so that a later run, or `python -m
tests.dye`, needs Spark only for those that it lacks.
"""

import os
from collections import Counter
from pathlib import Path

import pytest

from spark_atlas_bridge.lineage import derivation, rule
from spark_atlas_bridge.lineage.events import Write
from spark_atlas_bridge.store import Store
from tests.dye import answers, exposures, graphs, runs
from tests.dye.graphs import graph_of
from tests.dye.oracle import Oracle
from tests.dye.pipelines import pipeline
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.spark import Spark

pytestmark = pytest.mark.spark

COUNT = int(os.environ.get("SAB_DYE_PIPELINES", "50"))


@pytest.fixture(scope="module")
def dyed(tmp_path_factory):
    """Each pipeline, with the events of its records."""
    folder = Path(os.environ.get("SAB_DYE_FOLDER") or tmp_path_factory.mktemp("dye"))
    return [(ran, graphs.events_of(ran)) for ran in runs.seeded(folder.absolute(), COUNT)]


@pytest.fixture(scope="module")
def stored(dyed, tmp_path_factory):
    """Each pipeline, with the path of a store that has taken it in."""
    folder = tmp_path_factory.mktemp("stores")
    for ran, events in dyed:
        with Store(folder / f"{ran.database}.db") as store:
            graphs.take_in(store, events)
    return [(ran, folder / f"{ran.database}.db") for ran, _ in dyed]


@pytest.fixture(scope="module")
def exposed(stored):
    return [(ran, exposures.verdicts(Oracle(ran), path)) for ran, path in stored]


def assert_no_faults(faults):
    """`faults` pairs each pipeline with a list. The shortest pipeline that has any is shown."""
    failed = sorted((each for each in faults if each[1]), key=lambda each: len(each[0].statements))
    for ran, found in failed:
        pytest.fail(f"{len(failed)} pipelines failed, such as {ran.database}:\n{ran}\n{found}")


def test_spark_runs_nearly_every_statement(dyed):
    outcomes = [outcome for ran, _ in dyed for outcome in ran.outcomes]
    assert len(dyed) == COUNT
    assert sum("refused" in each for each in outcomes) < len(outcomes) / 20


def test_a_flow_is_current_just_while_its_rows_are_in_its_target(dyed):
    assert_no_faults((ran, Oracle(ran).faults(graph_of(events))) for ran, events in dyed)


def test_shuffled_records_twice_over_give_the_same_graph(dyed):
    assert_no_faults(
        (ran, graph_of(events) ^ graph_of(graphs.shuffled_twice(events))) for ran, events in dyed
    )


@pytest.mark.parametrize("one_store", [True, False], ids=["one store", "a store each"])
def test_atlas_shows_the_flows_whose_rows_are_in_their_targets(dyed, one_store):
    def faults(ran, events):
        with faked(FakeAtlas()) as atlas:
            graphs.deliver(atlas, events, one_store)
            return Oracle(ran, folder_columns=False).faults(graphs.active_graph(atlas))

    assert_no_faults((ran, faults(ran, events)) for ran, events in dyed)


def test_downstream_misses_no_copy_without_a_word(stored):
    def unsaid(ran, path):
        oracle = Oracle(ran)
        listings = {marker: answers.downstream(marker, path) for marker in answers.MARKERS}
        return [(m, c) for m, each in listings.items() for c in answers.score(oracle, m, *each)[1]]

    assert_no_faults((ran, unsaid(ran, path)) for ran, path in stored)


@pytest.mark.parametrize("fault", [exposures.MISSED, exposures.UNSAFE], ids=["missed", "safe"])
def test_exposure_gives_no_false_all_clear(exposed, fault):
    assert_no_faults((ran, verdicts[fault]) for ran, verdicts in exposed)


def test_exposure_lists_few_places_that_hold_no_copy(exposed):
    """But for the rows of overwritten partitions: no listener knows which ones a flow wrote."""
    total = Counter()
    for _, verdicts in exposed:
        total.update({figure: len(places) for figure, places in verdicts.items()})
    assert total[exposures.SAFE] > COUNT < total[exposures.COPIES]
    assert total[exposures.EMPTY] - total[exposures.DISPLACED] <= total[exposures.LISTED] * 0.02


def test_a_reader_that_loses_what_is_decrypted_is_caught(dyed, monkeypatch, tmp_path):
    def called_safe(ran):
        with Store(tmp_path / f"{ran.database}.db") as store:
            graphs.take_in(store, graphs.events_of(ran))
        return exposures.verdicts(Oracle(ran), store.database.path)[exposures.UNSAFE]

    monkeypatch.setattr(derivation, "decrypted", lambda values, *_: derivation.shaping(values))
    assert any(called_safe(ran) for ran, _ in dyed if "aes_decrypt" in str(ran))


def test_a_rule_that_ends_nothing_is_caught(dyed, monkeypatch):
    monkeypatch.setattr(rule, "is_current", lambda *_: True)
    assert any(Oracle(ran).stale(graph_of(events)) for ran, events in dyed)


def test_a_rule_that_takes_an_append_for_an_overwrite_is_caught(dyed, monkeypatch):
    def cutoffs_of(change, right=rule.cutoffs_of):
        cutoffs = right(change)
        return cutoffs._replace(rows=change.run.at) if isinstance(change, Write) else cutoffs

    monkeypatch.setattr(rule, "cutoffs_of", cutoffs_of)
    assert any(Oracle(ran).lost(graph_of(events)) for ran, events in dyed)


@pytest.mark.extended
def test_two_real_applications_with_their_workers_and_a_metastore(tmp_path):
    spark = Spark(tmp_path, hive=True)
    pipelines = {runs.database_of(seed): pipeline(seed) for seed in range(4)}
    results = runs.run_as_users_do(spark, pipelines)
    with Store(spark.store) as store:
        shown = [graphs.current_graph(store, ran.database) for ran in results]
    assert all(shown)
    assert_no_faults((r, Oracle(r).faults(graph)) for r, graph in zip(results, shown, strict=True))
