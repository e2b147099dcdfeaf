"""What reaches the store: across restarts, through patterns and through folders."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.lineage.events import Describe, Retire
from spark_atlas_bridge.lineage.model import Column, Dataset
from tests.support.values import (
    column,
    create,
    dataset,
    drop,
    overwrite,
    rename,
    run,
    stored_edges,
    write,
)


def test_a_restarted_worker_goes_on_where_its_predecessor_was(site):
    site.start(create("tmp.s", {"x": "raw.a.v"}), overwrite("mart.t", {"x": "tmp.s.x"}))
    site.run(drop("tmp.s"))
    assert site.sent_edges() == {"mart.t.x <- raw.a.v"}
    assert [str(each.dataset) for each in site.sent(Retire)] == ["mart.t"]


def test_a_batch_that_was_stored_but_not_acknowledged_counts_once(site):
    batch = [write("d.a", {"x": "raw.t.x"}, run(2)), rename("d.a", "d.b", run(3))]
    site.start().accept(batch)
    held = site.store.holds.of("app")
    assert site.start(*batch).holds == held != {}
    assert site.store.history.counts("app")["captured"] == 1


@pytest.mark.parametrize(
    "patterns",
    [
        {"exclude": "HR.*"},
        {"include": "mart.*, raw.*"},
        {"hookIgnore": r"x{1,2},hr\..*@prod", "cluster": "Prod"},
    ],
)
def test_a_left_out_table_is_named_nowhere(site, patterns):
    site.configure(**patterns)
    site.run(
        write("hr.pay", {"x": "raw.a.v"}),
        write("mart.t", {"x": "raw.a.v hr.pay.x"}, sql="SELECT v + x FROM raw.a, hr.pay"),
    )
    assert site.sent_edges() == stored_edges(site.store) == {"mart.t.x <- raw.a.v"}
    assert "pay" not in repr(site.sent())
    assert site.sent()[0].lineage.gaps
    assert [each.outcome for each in site.store.history.of("hr.pay")] == ["skipped"]


def test_a_pruned_table_keeps_table_lineage_only(site):
    site.configure(hookPrune=r"raw\.wide@.*")
    site.run(write("mart.t", {"x": "raw.wide.v raw.a.v"}))
    (sent,) = site.sent()
    assert site.sent_edges() == {"mart.t.x <- raw.a.v"}
    assert list(map(str, sent.lineage.inputs)) == ["raw.a", "raw.wide"]
    assert [str(each.id) for each in sent.lineage.datasets if not each.columns] == ["raw.wide"]


def test_columns_are_followed_through_folders(site):
    site.run(
        write("/lake/a", {"m": "raw.cust.email"}),
        write("/lake/b", {"n": "/lake/a.m /lake/b.n"}),
        write("mart.t", {"o": "/lake/b.n"}),
    )
    last = site.sent()[-1]
    assert [(each.target, each.sources) for each in last.through_folders] == [
        (column("/lake/b.n"), (column("raw.cust.email"),))
    ]
    assert dataset("raw.cust") in {each.id for each in last.lineage.datasets}


def test_a_write_into_a_folder_does_not_walk_the_folders_before_it(site):
    site.run(write("/lake/a", {"m": "raw.cust.email"}), write("/lake/b", {"n": "/lake/a.m"}))
    assert [each.through_folders for each in site.sent()] == [(), ()]


def test_added_columns_join_the_known_ones_before_the_partitions(site):
    table = Dataset(dataset("d.t"), (Column("a", "int"), Column("dt", "date", partition=True)))
    added = replace(table, columns=(Column("b", "int"),))
    site.run(Describe(run(), table), Describe(run(2), added, adds_columns=True))
    assert [each.name for each in site.store.datasets.get(table.id).columns] == ["a", "b", "dt"]
