"""Staging tables and renames, from events to the store and its outbox."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.lineage.events import Describe, Rename, RenameColumn, Withdraw, subject
from spark_atlas_bridge.lineage.model import Dataset, Gap, Kind, Operation
from tests.ingest.nights import NEW, in_order, night
from tests.support.values import (
    column,
    create,
    dataset,
    drop,
    edges,
    overwrite,
    rename,
    run,
    stored_edges,
    write,
)


def test_a_dropped_staging_table_is_bridged_at_column_level(site):
    site.start(
        create(
            "stg.o_20310304",
            {"mail": "raw.cust.email", "id": "raw.cust.id", "unused": "raw.cust.phone"},
            kind=Kind.HASH,
            indirect=(column("raw.banned.id"),),
        ),
        write(
            "mart.daily", {"who": "stg.o_20310304.mail"}, indirect=(column("stg.o_20310304.id"),)
        ),
        drop("stg.o_20310304"),
    )
    (sent,) = site.sent()
    assert site.sent_edges() == {"mart.daily.who <- raw.cust.email"}
    assert sent.lineage.columns[0].kind is Kind.HASH
    assert list(map(str, sent.lineage.inputs)) == ["raw.banned", "raw.cust"]
    assert list(map(str, sent.lineage.indirect)) == ["raw.banned.id", "raw.cust.id"]
    assert "20310304" not in repr(sent)


@pytest.mark.parametrize("order", [("a_tmp", "b_tmp"), ("b_tmp", "a_tmp")])
def test_two_stages_are_bridged_whichever_is_dropped_first(site, order):
    site.run(
        create("w.a_tmp", {"x": "raw.t.v"}),
        create("w.b_tmp", {"y": "w.a_tmp.x"}),
        write("mart.t", {"z": "w.b_tmp.y"}),
        *(drop(f"w.{name}") for name in order),
    )
    assert site.sent_edges() == {"mart.t.z <- raw.t.v"}


def test_a_reused_staging_table_gives_each_reader_only_what_it_held_then(site):
    site.run(
        Describe(run(), Dataset(dataset("tmp.s")), created=True),
        write("tmp.s", {"x": "raw.a.v"}),
        write("tmp.s", {"x": "raw.b.v"}),
        write("mart.one", {"x": "tmp.s.x"}),
        overwrite("tmp.s", {"x": "raw.c.v"}),
        write("mart.two", {"x": "tmp.s.x"}),
        drop("tmp.s"),
    )
    assert site.sent_edges() == {
        "mart.one.x <- raw.a.v",
        "mart.one.x <- raw.b.v",
        "mart.two.x <- raw.c.v",
    }
    assert {str(subject(each)) for each in site.sent()} == {"mart.one", "mart.two"}


def test_a_gap_in_a_staging_column_follows_it(site):
    site.run(
        create("tmp.s", {"x": "", "y": "raw.a.v"}, gaps=(Gap("an RDD", "x"),)),
        write("mart.t", {"p": "tmp.s.x", "q": "tmp.s.y"}),
        drop("tmp.s"),
    )
    assert site.sent()[0].lineage.gaps == (Gap("an RDD", "p"),)


def test_only_what_touches_scratch_is_held_and_it_is_sent_if_it_survives(site):
    recording = site.start(
        create("stg.s", {"x": "raw.a.v"}),
        write("mart.t", {"x": "stg.s.x"}),
        create("mart.u", {"x": "stg.permanent.x"}),
    )
    assert site.sent_edges() == {"mart.u.x <- stg.permanent.x"}
    (hold,) = recording.holds.values()
    recording.release(hold.until - 1)
    assert [each.dataset for each in site.store.holds.waiting()] == ["stg.s", "mart.t"]
    assert "mart.t.x <- stg.s.x" in stored_edges(site.store)
    recording.release(hold.until)
    assert site.sent_edges() > {"stg.s.x <- raw.a.v", "mart.t.x <- stg.s.x"}
    assert site.store.holds.waiting() == []


def test_an_idle_application_holds_only_what_is_surely_scratch(site):
    names = ["d.work_orders", "d.temp_readings", "staging.orders", "d.tmp_x", "d.work_20310304"]
    recording = site.start(*(create(name, {"x": "raw.a.v"}) for name in names))
    assert site.sent() == []
    recording.idle()
    assert [str(subject(each)) for each in site.sent()] == names[:3]


def test_a_table_that_was_delivered_as_real_stays_real_through_its_refreshes(site):
    refresh = create("d.work_orders", {"x": "raw.a.v"}), write("mart.t", {"x": "d.work_orders.x"})
    site.start(*refresh).idle()
    site.start(drop("d.work_orders"), *refresh, drop("d.work_orders")).end(complete=True)
    assert site.sent_edges() == {"d.work_orders.x <- raw.a.v", "mart.t.x <- d.work_orders.x"}


def test_a_dbt_model_is_never_staging(site):
    site.start(create("shop.stg_orders", {"x": "raw.a.v"}, run(job="model.shop.stg_orders")))
    assert site.sent_edges() == {"shop.stg_orders.x <- raw.a.v"}


def test_what_is_held_can_be_told_without_ending_the_hold(site):
    recording = site.start(create("tmp.s", {"x": "raw.a.v"}), write("mart.t", {"x": "tmp.s.x"}))
    assert edges(each.lineage for each in recording.unheld()) == {
        "tmp.s.x <- raw.a.v",
        "mart.t.x <- tmp.s.x",
    }
    site.run(drop("tmp.s"))
    assert site.sent_edges() == {"mart.t.x <- raw.a.v"}


def test_a_staging_table_that_is_left_out_still_leads_to_its_sources(site):
    site.configure(exclude="tmp.*")
    site.run(create("tmp.s", {"x": "raw.a.v"}), write("mart.t", {"x": "tmp.s.x"}), drop("tmp.s"))
    assert site.sent_edges() == {"mart.t.x <- raw.a.v"}
    assert "tmp" not in repr(site.sent(object))


@pytest.mark.parametrize(
    "swap",
    [
        [drop("mart.k"), rename("mart.k_tmp", "mart.k")],
        [rename("mart.k", "mart.k_old"), rename("mart.k_tmp", "mart.k"), drop("mart.k_old")],
    ],
)
def test_build_then_swap_renames_nothing(site, swap):
    site.run(create("mart.k_tmp", {"id": "raw.cust.id"}), *swap)
    assert site.sent_edges() == {"mart.k.id <- raw.cust.id"}
    assert [type(change).__name__ for change in site.sent()] == ["Write", "Describe"]


def test_a_table_that_is_swapped_out_for_keeps_takes_its_flows_along(site):
    site.run(create("mart.k", {"id": "raw.old.id"}, night(1)))
    swap = rename("mart.k", "mart.archive"), rename("mart.k_tmp", "mart.k")
    site.run(*in_order(2, create("mart.k_tmp", {"id": "raw.cust.id"}), *swap))
    assert stored_edges(site.store) == {"mart.k.id <- raw.cust.id", "mart.archive.id <- raw.old.id"}
    assert [(str(e.new), e.refilled) for e in site.sent(Rename)] == [("mart.archive", True)]


def test_readers_of_a_table_that_takes_a_known_name_follow_it(site):
    site.run(create("mart.k", {"id": "raw.old.id"}, night(1, "first")))
    built = create("mart.built", {"id": "raw.cust.id"}), write("mart.m", {"id": "mart.built.id"})
    site.run(*in_order(2, *built, drop("mart.k"), rename("mart.built", "mart.k")))
    assert stored_edges(site.store) == {"mart.m.id <- mart.k.id", "mart.k.id <- raw.cust.id"}
    assert [each.process_key for each in site.sent(Withdraw)] == [built[1].lineage.key]


def test_a_renamed_column_keeps_its_writers_and_its_readers(site):
    people, down = (
        create("d.people", {"mail": "raw.t.mail"}),
        write("d.down", {"m": "d.people.mail"}),
    )
    renamed = RenameColumn(run(), dataset("d.people"), "mail", "contact")
    site.run(people, down, renamed)
    assert stored_edges(site.store) == {
        "d.people.contact <- raw.t.mail",
        "d.down.m <- d.people.contact",
    }
    assert {each.column_keys for each in site.sent(Withdraw)} == {
        (each.lineage.columns[0].key,) for each in (people, down)
    }
    site.run(replace(renamed, old="contact", new=""))
    assert stored_edges(site.store) == {"d.down.m <- d.people.contact"}


def test_renames_count_by_their_net_effect(site):
    site.run(write("d.a", {"x": "raw.t.x"}, night(1)), write("d.out", {"x": "d.a.x"}, night(1)))
    turns = ("d.a", "d.b"), ("d.b", "d.c"), ("d.out", "d.away"), ("d.away", "d.out")
    site.run(*in_order(2, *(rename(*each) for each in turns)))
    assert [(str(each.old), str(each.new)) for each in site.sent(Rename)] == [("d.a", "d.c")]
    assert stored_edges(site.store) == {"d.c.x <- raw.t.x", "d.out.x <- d.c.x"}
    site.run(write("d.out", {"x": "d.c.x"}, night(3)))
    assert len(list(site.store.processes.all(ended=True))) == 2


def test_thirty_nights_of_dated_staging_are_one_process_and_one_change(site):
    for day in range(1, 31):
        staging = f"stg.o_203103{day:02}"
        copy = create(staging, {"x": "raw.orders.x"}), write("mart.daily", {"x": f"{staging}.x"})
        site.run(*in_order(day, *copy, drop(staging)))
    assert len(list(site.store.processes.all())) == len(site.sent(object)) == 1


def test_columns_of_a_staging_table_over_files_are_a_gap_and_not_constants(site):
    over = write("tmp.s", {}, operation=Operation.LOCATION)
    over = replace(over, lineage=replace(over.lineage, inputs=(dataset("/in"),)))
    made = Describe(run(), Dataset(dataset("tmp.s")), created=True)
    site.run(made, over, write("mart.t", {"x": "tmp.s.x", "k": ""}), drop("tmp.s"))
    (sent,) = site.sent()
    assert sent.lineage.inputs == (dataset("/in"),)
    assert [gap.column for gap in sent.lineage.gaps] == ["x"]


def test_two_tables_that_trade_names_keep_the_sources_connected(site):
    turns = ("mart.t", "mart.t_old"), ("mart.t_new", "mart.t"), ("mart.t_old", "mart.t_new")
    site.run(*in_order(1, overwrite("mart.t_new", NEW), *(rename(*each) for each in turns)))
    assert stored_edges(site.store) == {"mart.t.r <- raw.rates2.r"}


def test_a_staging_table_that_feeds_itself_repeats_no_statement(site):
    updates = [write("tmp.s", {"x": "tmp.s.x"}, sql=f"update {n}") for n in range(12)]
    events = create("tmp.s", {"x": "raw.a.v"}, sql="create"), *updates
    site.run(*events, write("mart.t", {"x": "tmp.s.x"}, sql="insert"), drop("tmp.s"))
    (sent,) = site.sent()
    assert sent.lineage.sql.split(";\n") == [*(each.lineage.sql for each in events), "insert"]
