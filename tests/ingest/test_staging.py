"""Staging tables and renames, from events to the store and its outbox."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_atlas_bridge import settings as settings_module
from spark_atlas_bridge.ingest.staging import Staging
from spark_atlas_bridge.lineage.events import Describe, Rename, Write, subject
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
    site.start(
        create("w.a_tmp", {"x": "raw.t.v"}),
        create("w.b_tmp", {"y": "w.a_tmp.x"}),
        write("mart.t", {"z": "w.b_tmp.y"}),
        *(drop(f"w.{name}") for name in order),
    )
    assert site.sent_edges() == {"mart.t.z <- raw.t.v"}


def test_a_reused_staging_table_gives_each_reader_only_what_it_held_then(site):
    site.start(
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
    site.start(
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
    recording.release(recording.held[0].until - 1)
    assert len(recording.held) == 2
    recording.release(recording.held[0].until)
    assert site.sent_edges() > {"stg.s.x <- raw.a.v", "mart.t.x <- stg.s.x"}
    assert site.store.holds.count() == 0


@pytest.mark.parametrize(
    "swap",
    [
        [drop("mart.k"), rename("mart.k_tmp", "mart.k")],
        [rename("mart.k", "mart.k_old"), rename("mart.k_tmp", "mart.k")],
        [rename("mart.k", "mart.k_old"), rename("mart.k_tmp", "mart.k"), drop("mart.k_old")],
    ],
)
def test_build_then_swap_renames_nothing(site, swap):
    site.run(create("mart.k_tmp", {"id": "raw.cust.id"}), *swap)
    assert site.sent_edges() == {"mart.k.id <- raw.cust.id"}
    assert len(site.sent()) == 1


def test_a_table_that_is_swapped_out_for_keeps_stays_downstream_of_its_old_name(site):
    swap = rename("mart.k", "mart.archive"), rename("mart.k_tmp", "mart.k")
    site.run(create("mart.k_tmp", {"id": "raw.cust.id"}), *swap)
    assert site.sent_edges() == {"mart.k.id <- raw.cust.id"}
    flows = [(str(each.lineage.output), *map(str, each.lineage.inputs)) for each in site.sent()]
    assert flows == [("mart.k", "raw.cust"), ("mart.archive", "mart.k")]


def test_a_table_built_by_an_earlier_job_brings_its_lineage_to_the_name_it_takes(site):
    site.run(create("mart.k", {"id": "raw.old.id"}, night(1, "first")))
    site.run(create("mart.built", {"id": "raw.cust.id"}, night(2, "build")))
    site.run(drop("mart.k", night(3, "swap")), rename("mart.built", "mart.k", night(3, "swap")))
    assert stored_edges(site.store) == {"mart.k.id <- raw.old.id", "mart.k.id <- raw.cust.id"}
    assert edges([site.sent()[-1].lineage]) == {"mart.k.id <- raw.cust.id"}


def test_readers_of_a_table_that_takes_a_known_name_keep_their_sources(site):
    site.run(create("mart.k", {"id": "raw.old.id"}, night(1, "first")))
    built = create("mart.built", {"id": "raw.cust.id"}), write("mart.m", {"id": "mart.built.id"})
    site.run(*in_order(2, *built, drop("mart.k"), rename("mart.built", "mart.k")))
    assert stored_edges(site.store) > {
        "mart.m.id <- mart.built.id",
        "mart.built.id <- raw.cust.id",
        "mart.k.id <- raw.cust.id",
    }


def test_renames_count_by_their_net_effect(site):
    site.run(write("d.a", {"x": "raw.t.x"}, night(1)), write("d.out", {"x": "d.a.x"}, night(1)))
    site.run(
        rename("d.a", "d.b", night(2)),
        rename("d.b", "d.c", night(2)),
        rename("d.out", "d.away", night(2)),
        rename("d.away", "d.out", night(2)),
    )
    assert [(str(each.old), str(each.new)) for each in site.sent(Rename)] == [("d.a", "d.c")]
    assert stored_edges(site.store) == {"d.c.x <- raw.t.x", "d.out.x <- d.c.x"}
    site.run(write("d.out", {"x": "d.c.x"}, night(3)))
    assert len(list(site.store.processes.all(superseded=True))) == 2


def test_thirty_nights_leave_the_store_as_night_one_did(site):
    def sizes():
        tables = ("datasets", "processes", "flows", "sources", "outbox", "held")
        return [site.store.database.value(f"SELECT count(*) FROM {name}") for name in tables]

    seen = []
    for day in range(1, 31):
        staging, by = f"stg.o_203103{day:02}", night(day)
        site.run(
            create(staging, {"x": "raw.orders.x"}, by),
            write("mart.daily", {"x": f"{staging}.x"}, by),
            drop(staging, by),
        )
        seen.append(sizes())
    assert seen == [seen[0]] * 30


def test_columns_of_a_staging_table_over_files_are_a_gap_and_not_constants(site):
    over = write("tmp.s", {}, operation=Operation.LOCATION)
    over = replace(over, lineage=replace(over.lineage, inputs=(dataset("/in"),)))
    site.run(over, write("mart.t", {"x": "tmp.s.x", "k": ""}), drop("tmp.s"))
    (sent,) = site.sent()
    assert sent.lineage.inputs == (dataset("/in"),)
    assert [gap.column for gap in sent.lineage.gaps] == ["x"]


def test_two_tables_that_trade_names_keep_the_sources_connected(site):
    turns = ("mart.t", "mart.t_old"), ("mart.t_new", "mart.t"), ("mart.t_old", "mart.t_new")
    site.run(*in_order(1, overwrite("mart.t_new", NEW), *(rename(*each) for each in turns)))
    assert site.sent_edges() == {"mart.t_new.r <- raw.rates2.r", "mart.t.r <- mart.t_new.r"}


def test_a_staging_table_that_feeds_itself_repeats_no_statement(site):
    updates = [write("tmp.s", {"x": "tmp.s.x"}, sql=f"update {n}") for n in range(12)]
    events = create("tmp.s", {"x": "raw.a.v"}, sql="create"), *updates
    site.run(*events, write("mart.t", {"x": "tmp.s.x"}, sql="insert"), drop("tmp.s"))
    (sent,) = site.sent()
    assert sent.lineage.sql.split(";\n") == [*(each.lineage.sql for each in events), "insert"]


_NAMES = ["d.a", "d.b", "d.a_tmp", "d.b_tmp", "d.c_tmp"]
_VERBS = ["create", "insert", "overwrite", "rename", "drop"]
_STEPS = st.tuples(*map(st.sampled_from, (_VERBS, _NAMES, [*_NAMES, "raw"])))


@settings(max_examples=150)
@given(st.lists(_STEPS, min_size=8, max_size=40))
def test_every_source_stays_upstream_of_the_tables_that_hold_its_rows(steps):
    rows, events = {}, []  # for each table that exists, the sources of its rows
    for number, (verb, table, other) in enumerate(steps):
        if (table in rows) == (verb == "create"):
            continue
        if verb == "drop":
            del rows[table]
            events.append(drop(table))
        elif verb != "rename":
            source = other if other in rows else f"raw.t{number}"
            kept = rows[table] if verb == "insert" else set()
            rows[table] = kept | rows.get(source, {source})
            make = {"create": create, "insert": write, "overwrite": overwrite}[verb]
            events.append(make(table, {"x": f"{source}.x"}))
        elif table.endswith("_tmp") and other in _NAMES and other not in rows:
            rows[other] = rows.pop(table)
            events.append(rename(table, other))
    staging = Staging(settings_module.Settings().scratch)
    for event in events:
        staging.add(event, until=1)
    staging.release(1)
    flows = [each.lineage for each in staging.released if isinstance(each, Write)]
    for table, sources in rows.items():
        upstream = {table}
        for _ in flows:
            upstream |= {
                str(i) for flow in flows if str(flow.output) in upstream for i in flow.inputs
            }
        assert sources <= upstream
    named = {str(each) for flow in flows for each in (flow.output, *flow.inputs)}
    assert {name for name in named if name.endswith("_tmp")} <= rows.keys()
