"""Staging tables, renames, retiring and patterns, from events to the store and its outbox."""

import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_atlas_bridge import settings as settings_module
from spark_atlas_bridge.capture.recording import Recording, release_abandoned
from spark_atlas_bridge.events import Describe, Rename, Settle, Skip, Write, subject
from spark_atlas_bridge.model import Column, Dataset, Gap, Kind, Operation
from spark_atlas_bridge.routing import Route
from spark_atlas_bridge.store import Store
from tests.support.values import (
    column,
    create,
    dataset,
    drop,
    edges,
    overwrite,
    queued,
    rename,
    run,
    stored_edges,
    write,
)


class Site:
    """A store, and applications that run against it."""

    def __init__(self, path):
        self.store = Store(path)
        self.configure()

    def configure(self, **chosen):
        self.settings = settings_module.load(chosen, {})
        self.route = Route.of(self.settings)

    def start(self, *events, application="app"):
        recording = Recording(self.store, self.route, self.settings, application)
        for event in events:
            recording.accept([event])
        return recording

    def run(self, *events, complete=True):
        application = events[0].run.application
        self.start(*events, application=application).end(complete)

    def sent(self, kind=Write | Describe | Rename):
        return [
            each for each in queued(self.store, self.route.targets[0]) if isinstance(each, kind)
        ]

    def sent_edges(self):
        return edges(each.lineage for each in self.sent(Write))


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path / "store.db")
    yield made
    made.store.close()


def night(number, job="nightly", certain=True):
    return run(number * 1000, job, f"{job}-{number}", certain)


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


OLD, NEW = {"r": "raw.rates.r"}, {"r": "raw.rates2.r"}
OLD_EDGE, NEW_EDGE = "mart.t.r <- raw.rates.r", "mart.t.r <- raw.rates2.r"


def test_an_overwrite_retires_the_flow_that_its_job_left(site):
    site.run(overwrite("mart.t", OLD, night(1)))
    recording = site.start(overwrite("mart.t", NEW, night(2)), application=night(2).application)
    assert stored_edges(site.store) == {OLD_EDGE, NEW_EDGE}
    recording.end(complete=True)
    assert stored_edges(site.store, superseded=True) == {NEW_EDGE}


def test_a_changed_column_is_retired_within_its_process(site):
    site.run(overwrite("mart.t", {"r": "raw.t.a"}, night(1)))
    site.run(overwrite("mart.t", {"r": "raw.t.b"}, night(2)))
    assert stored_edges(site.store, superseded=True) == {"mart.t.r <- raw.t.b"}


def test_an_append_only_supersedes(site):
    site.run(write("mart.t", OLD, night(1)))
    site.run(write("mart.t", NEW, night(2)))
    assert stored_edges(site.store) == {NEW_EDGE}
    assert stored_edges(site.store, superseded=True) == {OLD_EDGE, NEW_EDGE}


@pytest.mark.parametrize(
    "later",
    [
        pytest.param([overwrite("mart.t", NEW, night(2, certain=False))], id="job not certain"),
        pytest.param([overwrite("mart.t", NEW, night(2, "other"))], id="another job"),
        pytest.param([overwrite("mart.t", NEW, night(2), gaps=(Gap("an RDD"),))], id="a gap"),
        pytest.param(
            [overwrite("mart.t", NEW, night(2)), write("mart.t", OLD, night(2))], id="ran both"
        ),
        pytest.param(
            [overwrite("mart.t", NEW, night(2)), Skip(night(2), "failed", failed=True)],
            id="a statement failed",
        ),
        pytest.param(
            [write("mart.copy", {"r": "mart.t.r"}, night(2)), overwrite("mart.t", NEW, night(2))],
            id="read before the overwrite",
        ),
    ],
)
def test_nothing_is_retired_without_certainty(site, later):
    site.run(overwrite("mart.t", OLD, night(1)))
    site.run(*later)
    assert OLD_EDGE in stored_edges(site.store, superseded=True)


def test_a_process_once_run_by_a_second_job_is_never_retired(site):
    for by in night(1), night(2, "other"), night(3):
        site.run(overwrite("mart.t", OLD, by))
    site.run(overwrite("mart.t", NEW, night(4)))
    assert stored_edges(site.store) == {OLD_EDGE, NEW_EDGE}


def test_a_restarted_worker_goes_on_where_its_predecessor_was(site):
    site.start(create("tmp.s", {"x": "raw.a.v"}), overwrite("mart.t", {"x": "tmp.s.x"}))
    site.run(drop("tmp.s"))
    assert site.sent_edges() == {"mart.t.x <- raw.a.v"}
    assert [len(each.flows) for each in site.sent(Settle)] == [1]


def test_a_batch_that_was_stored_but_not_acknowledged_counts_once(site):
    batch = [write("d.a", {"x": "raw.t.x"}), rename("d.a", "d.b"), rename("d.c", "d.a")]
    site.start().accept(batch)
    held = site.store.holds.of("app")
    assert site.start(*batch).held == held
    assert site.store.history.counts("app")["captured"] == 1


def test_a_late_replay_does_not_bring_a_retired_flow_back(site):
    site.run(overwrite("mart.t", NEW, night(2)))
    site.run(overwrite("mart.t", OLD, night(1)))
    assert stored_edges(site.store, superseded=True) == site.sent_edges() == {NEW_EDGE}


def test_what_a_dead_worker_held_is_sent_on(site):
    site.start(create("tmp.s", {"x": "raw.a.v"}))
    release_abandoned(site.store, site.settings)
    assert site.sent() == []
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    site.store.database.rows("UPDATE holders SET pid = ?", ended.pid)
    release_abandoned(site.store, site.settings)
    assert site.sent_edges() == {"tmp.s.x <- raw.a.v"}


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
    assert [(each.target, each.sources) for each in last.beyond] == [
        (column("/lake/b.n"), (column("raw.cust.email"),))
    ]
    assert dataset("raw.cust") in {each.id for each in last.lineage.datasets}


def test_a_write_into_a_folder_does_not_walk_the_folders_before_it(site):
    site.run(write("/lake/a", {"m": "raw.cust.email"}), write("/lake/b", {"n": "/lake/a.m"}))
    assert [each.beyond for each in site.sent()] == [(), ()]


def test_added_columns_join_the_known_ones_before_the_partitions(site):
    table = Dataset(dataset("d.t"), (Column("a", "int"), Column("dt", "date", partition=True)))
    added = replace(table, columns=(Column("b", "int"),))
    site.run(Describe(run(), table), Describe(run(2), added, adds_columns=True))
    assert [each.name for each in site.store.datasets.get(table.id).columns] == ["a", "b", "dt"]


def in_order(number, *events):
    """The events as one night's application runs them, a millisecond apart."""
    by = night(number)
    return [replace(each, run=replace(by, at=by.at + n)) for n, each in enumerate(events)]


def like(table, template):
    made = write(table, {}, operation=Operation.CREATE_TABLE_LIKE)
    return replace(made, lineage=replace(made.lineage, inputs=(dataset(template),)))


KEEPING_OLD_ROWS = {
    "copied into the table that is swapped in": [
        create("mart.t_tmp", NEW),
        write("mart.t_tmp", {"r": "mart.t.r"}),
        drop("mart.t"),
        rename("mart.t_tmp", "mart.t"),
    ],
    "copied out between the build and the swap": [
        create("mart.t_tmp", NEW),
        write("mart.copy", {"r": "mart.t.r"}),
        drop("mart.t"),
        rename("mart.t_tmp", "mart.t"),
    ],
    "copied out before a rename": [
        write("mart.copy", {"r": "mart.t.r"}),
        rename("mart.t", "mart.u"),
        overwrite("mart.u", NEW),
    ],
    "renamed over what the job overwrote": [
        overwrite("mart.u", NEW),
        drop("mart.u"),
        rename("mart.t", "mart.u"),
    ],
    "parked in a staging table": [
        create("tmp.s", {"r": "mart.t.r"}),
        overwrite("mart.t", NEW),
        write("mart.copy", {"r": "tmp.s.r"}),
        write("mart.t", {"r": "mart.copy.r"}),
        drop("tmp.s"),
    ],
    "parked in a staging table that another name takes": [
        create("tmp.s", {"r": "mart.t.r"}),
        overwrite("mart.t", NEW),
        rename("tmp.s", "mart.copy"),
    ],
    "copied out of the table that was renamed away": [
        rename("mart.t", "mart.t_old"),
        create("mart.t", NEW),
        write("mart.copy", {"r": "mart.t_old.r"}),
        drop("mart.t_old"),
    ],
    "renamed away and back": [
        rename("mart.t", "mart.t_old"),
        create("mart.t", NEW),
        drop("mart.t"),
        rename("mart.t_old", "mart.t"),
    ],
    "renamed away before the new table was read": [
        rename("mart.t", "mart.archive"),
        create("mart.t", NEW),
        write("mart.copy", {"r": "mart.t.r"}),
    ],
    "read from the table that was renamed away": [
        rename("mart.t", "mart.t_old"),
        create("mart.t", {"r": "mart.t_old.r raw.rates2.r"}),
    ],
}


@pytest.mark.parametrize("case", KEEPING_OLD_ROWS)
def test_nothing_is_retired_if_the_old_rows_live_on(site, case):
    site.run(overwrite("mart.t", OLD, night(1)))
    site.run(*in_order(2, *KEEPING_OLD_ROWS[case]))
    assert any(edge.endswith("raw.rates.r") for edge in stored_edges(site.store, superseded=True))


def test_an_overwrite_that_was_held_still_comes_before_its_readers(site):
    site.run(overwrite("mart.t", OLD, night(1)))
    events = create("tmp.s", NEW), overwrite("mart.t", {"r": "tmp.s.r"})
    site.run(*in_order(2, *events, write("mart.u", {"r": "mart.t.r"}), drop("tmp.s")))
    assert stored_edges(site.store, superseded=True) == {NEW_EDGE, "mart.u.r <- mart.t.r"}


@pytest.mark.parametrize(
    "ending",
    [
        [drop("mart.t"), rename("mart.t_tmp", "mart.t")],
        [overwrite("mart.t", {"r": "mart.t_tmp.r"}), drop("mart.t_tmp")],
    ],
)
def test_the_template_of_a_staging_table_is_no_source(site, ending):
    site.run(overwrite("mart.t", OLD, night(1)))
    site.run(*in_order(2, like("mart.t_tmp", "mart.t"), overwrite("mart.t_tmp", NEW), *ending))
    (process,) = site.store.processes.all(superseded=True)
    assert process.write.lineage.inputs == (dataset("raw.rates2"),)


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


_NAMES = ["d.a", "d.b", "d.c", "d.a_tmp", "d.b_tmp", "d.a_old"]
_VERBS = ["create", "insert", "overwrite", "rename", "rename", "drop"]
_STEPS = st.tuples(*map(st.sampled_from, (_VERBS, _NAMES, [*_NAMES, "raw"])))


def played(steps, rows):
    """The steps that Spark would run. `rows` holds, for each table, the sources of its rows."""
    for number, (verb, table, other) in enumerate(steps):
        if (table in rows) == (verb == "create"):
            continue
        if verb == "drop":
            del rows[table]
            yield drop(table)
        elif verb != "rename":
            source = other if other in rows else f"raw.t{number}"
            kept = rows[table] if verb == "insert" else set()
            rows[table] = kept | rows.get(source, {source})
            make = {"create": create, "insert": write, "overwrite": overwrite}[verb]
            yield make(table, {"x": f"{source}.x"})
        elif other in _NAMES and other not in rows:
            rows[other] = rows.pop(table)
            yield rename(table, other)


@settings(max_examples=300)
@given(st.lists(_STEPS, min_size=4, max_size=30))
def test_every_source_stays_upstream_of_the_tables_that_hold_its_rows(tmp_path_factory, steps):
    rows = {"d.a": {"raw.a"}, "d.b": {"raw.b"}}
    site = Site(tmp_path_factory.mktemp("store") / "store.db")
    with site.store as store, store.database.transaction(keep=False):
        site.run(*in_order(1, *(create(t, {"x": f"{s}.x"}) for t, (s,) in rows.items())))
        site.run(*in_order(2, Skip(run(), "a read"), *played(steps, rows)))
        flows = [each.write.lineage for each in store.processes.all(superseded=True)]
    for table in rows.keys() & {"d.a", "d.b", "d.c"}:
        upstream = {table}
        for _ in flows:
            upstream |= {
                str(i) for flow in flows if str(flow.output) in upstream for i in flow.inputs
            }
        assert rows[table] <= upstream
    named = {str(each) for flow in flows for each in (flow.output, *flow.inputs)}
    assert {name for name in named if "_" in name} <= rows.keys()
