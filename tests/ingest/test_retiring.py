"""When a job's old flows are retired, marked or left alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_atlas_bridge.lineage.events import Skip
from spark_atlas_bridge.lineage.model import Gap
from tests.ingest.nights import NEW, NEW_EDGE, OLD, OLD_EDGE, Site, in_order, like, night
from tests.support.values import (
    create,
    dataset,
    drop,
    overwrite,
    rename,
    run,
    stored_edges,
    write,
)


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


def test_a_late_replay_does_not_bring_a_retired_flow_back(site):
    site.run(overwrite("mart.t", NEW, night(2)))
    site.run(overwrite("mart.t", OLD, night(1)))
    assert stored_edges(site.store, superseded=True) == site.sent_edges() == {NEW_EDGE}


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
def test_no_source_is_retired_while_a_table_holds_its_rows(tmp_path_factory, steps):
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
