"""When an application's end allows a catalog to delete what its job no longer runs."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.lineage.events import Retire, Skip
from spark_atlas_bridge.lineage.model import Gap
from spark_atlas_bridge.lineage.rule import Cutoffs, Seen, may_delete
from tests.ingest.nights import NEW, NEW_EDGE, OLD, OLD_EDGE, in_order, like, night
from tests.support.values import (
    create,
    dataset,
    drop,
    overwrite,
    rename,
    stored_edges,
    write,
)


def retired(site, night_number=2):
    """The tables that this night allows deletion in."""
    since = night(night_number).at
    return [str(each.dataset) for each in site.sent(Retire) if each.run.at >= since]


def test_an_overwrite_ends_the_old_flow_at_once_and_retires_it_at_the_end(site):
    site.run(overwrite("mart.t", OLD, night(1)))
    recording = site.start(overwrite("mart.t", NEW, night(2)), application=night(2).application)
    assert (stored_edges(site.store), retired(site)) == ({NEW_EDGE}, [])
    recording.end(complete=True)
    assert retired(site) == ["mart.t"]
    assert stored_edges(site.store, superseded=True) == {OLD_EDGE, NEW_EDGE}


def test_a_changed_column_ends_within_its_process(site):
    site.run(overwrite("mart.t", {"r": "raw.t.a"}, night(1)))
    site.run(overwrite("mart.t", {"r": "raw.t.b"}, night(2)))
    assert stored_edges(site.store) == {"mart.t.r <- raw.t.b"}


def test_an_application_that_was_not_seen_whole_retires_nothing(site):
    site.run(overwrite("mart.t", NEW, night(2)), complete=False)
    assert retired(site) == []


def test_each_job_of_a_shared_server_retires_its_own(site):
    by = [replace(night(2), job=job) for job in ("model.a", "model.b")]
    site.run(overwrite("mart.a", NEW, by[0]), overwrite("mart.b", NEW, by[1]))
    assert [(e.run.job, str(e.dataset)) for e in site.sent(Retire)] == [
        ("model.a", "mart.a"),
        ("model.b", "mart.b"),
    ]


@pytest.mark.parametrize(
    "later",
    [
        pytest.param([overwrite("mart.t", NEW, night(2, certain=False))], id="job not certain"),
        pytest.param([write("mart.t", NEW, night(2))], id="an append"),
        pytest.param([overwrite("mart.t", NEW, night(2), gaps=(Gap("an RDD"),))], id="a gap"),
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
    assert retired(site) == []


@pytest.mark.parametrize(
    ("old", "new", "deleted"),
    [
        (Seen(1000, sole_job="nightly"), Seen(2000), True),
        (Seen(1000, sole_job="other"), Seen(2000), False),
        (Seen(1000), Seen(2000), False),  # a second job has run it
        (Seen(2000, sole_job="nightly"), Seen(2001), False),  # this application ran both
        (Seen(1000, sole_job="nightly"), Seen(2000, has_gaps=True), False),
        (Seen(1000, sole_job="nightly"), Seen(1500), False),  # the new lineage has not arrived
        (Seen(1000, "LINK", "nightly"), Seen(2000), False),
    ],
)
def test_a_catalog_deletes_only_the_jobs_own_replaced_flows(old, new, deleted):
    retire = Retire(night(2), dataset("mart.t"))
    assert may_delete(old, [old, new], Cutoffs(2001), retire) is deleted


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
    is_current = any(edge.endswith("raw.rates.r") for edge in stored_edges(site.store))
    assert is_current or not {"mart.t", "mart.u"} & set(retired(site))


def test_an_overwrite_that_was_held_still_comes_before_its_readers(site):
    site.run(overwrite("mart.t", OLD, night(1)))
    events = create("tmp.s", NEW), overwrite("mart.t", {"r": "tmp.s.r"})
    site.run(*in_order(2, *events, write("mart.u", {"r": "mart.t.r"}), drop("tmp.s")))
    assert stored_edges(site.store) == {NEW_EDGE, "mart.u.r <- mart.t.r"}
    assert retired(site) == ["mart.t"]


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
    (process,) = site.store.processes.all()
    assert process.lineage.inputs == (dataset("raw.rates2"),)
