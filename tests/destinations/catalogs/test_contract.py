"""What holds in Purview and in OpenMetadata alike."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.errors import Denied, Refused, ServerError, Unavailable
from spark_atlas_bridge.lineage.events import Remove
from spark_atlas_bridge.lineage.model import Gap
from tests.support.catalogs import OTHER_SYSTEMS, copy, everything, retire
from tests.support.fake_http import CUT, Reply
from tests.support.values import column, dataset, overwrite, rename, run, write

JOIN = write(
    "dw.t", {"x": "ods.a.x ods.b.x", "y": "ods.a.y", "z": ""}, indirect=(column("ods.c.k"),)
)
JOIN_COLUMNS = {"dw.t.x <- ods.a.x", "dw.t.x <- ods.b.x", "dw.t.y <- ods.a.y"}


def night(number, columns, job="nightly"):
    return overwrite("dw.t", columns, run(number * 1000, job, f"{job}-{number}"))


def test_a_filter_is_an_input_but_feeds_no_column(catalog):
    catalog.deliver(JOIN)
    assert catalog.tables() == {"dw.t <- ods.a", "dw.t <- ods.b", "dw.t <- ods.c"}
    assert catalog.columns() == JOIN_COLUMNS


def test_an_application_that_repeats_a_statement_writes_nothing(catalog):
    catalog.deliver(JOIN)
    assert catalog.deliver(JOIN, replace(JOIN, run=run(50), rows=7)) == []


@pytest.mark.parametrize("other", OTHER_SYSTEMS, ids=str)
def test_every_system_is_read_and_written(catalog, other):
    changes = copy(other, dataset("dw.sink")), copy(dataset("dw.source"), other)
    catalog.deliver(*changes)
    (middle,) = {source for source, target in catalog.fake.table_edges() if "sink" in target}
    assert {target for source, target in catalog.fake.table_edges() if "source" in source} == {
        middle
    }
    has_columns = (catalog.kind, other.scheme) != ("openmetadata", "kafka")
    assert len(catalog.columns()) == (2 if has_columns else 0)
    assert catalog.deliver(*changes) == []


def test_repeating_everything_leaves_the_same_lineage(catalog):
    catalog.deliver(*everything())
    once = catalog.tables(), catalog.fake.column_edges()
    catalog.deliver(*everything())
    assert (catalog.tables(), catalog.fake.column_edges()) == once
    assert "dw.u.x <- dw.t.x" in catalog.columns()


@pytest.mark.parametrize("lost", range(4))
def test_a_reply_lost_at_any_write_is_mended_by_the_retry(catalog, lost):
    wide = write("dw.t", {f"c{n}": f"ods.a.c{n}" for n in range(60)})
    seen = iter(range(1000))
    catalog.server.inject(CUT, when=lambda r: r.method != "GET" and next(seen) == lost)
    with pytest.raises(Unavailable):
        catalog.deliver(wide)
    catalog.deliver(wide)
    assert len(catalog.fake.column_edges()) == len(catalog.columns()) == 60
    assert catalog.deliver(wide) == []


def test_statements_with_the_same_ends_add_up(catalog):
    both = (
        night(1, {"x": "ods.a.x"}),
        write("dw.t", {"y": "ods.a.y"}, run(1001, "nightly", "nightly-1")),
    )
    catalog.deliver(*both, settle(*both))
    assert catalog.columns() == {"dw.t.x <- ods.a.x", "dw.t.y <- ods.a.y"}


def test_an_answer_with_gaps_only_adds(catalog):
    catalog.deliver(night(1, {"x": "ods.a.x"}))
    catalog.deliver(write("dw.t", {"x": "", "y": "ods.a.y"}, run(2000), gaps=(Gap("udf", "x"),)))
    assert catalog.columns() == {"dw.t.x <- ods.a.x", "dw.t.y <- ods.a.y"}


@pytest.mark.parametrize("now", ["ods.b.x", "ods.a.y"], ids=["another table", "another column"])
def test_a_full_overwrite_retires_what_the_job_left_behind(catalog, now):
    catalog.deliver(night(1, {"x": "ods.a.x"}))
    changed = night(2, {"x": now})
    catalog.deliver(changed, retire(changed))
    assert catalog.columns() == {f"dw.t.x <- {now}"}
    assert catalog.tables() == {f"dw.t <- {now[:-2]}"}
    assert catalog.deliver(changed, retire(changed)) == []


def test_an_append_retires_nothing(catalog):
    catalog.deliver(night(1, {"x": "ods.a.x"}))
    changed = night(2, {"x": "ods.b.x"})
    catalog.deliver(changed, settle(changed, replaced_all=False))
    assert catalog.columns() == {"dw.t.x <- ods.a.x", "dw.t.x <- ods.b.x"}


@pytest.mark.parametrize("order", [1, -1])
def test_what_another_job_also_ran_is_never_retired(catalog, order):
    catalog.deliver(*[night(1, {"x": "ods.a.x"}), night(2, {"x": "ods.a.x"}, "other")][::order])
    for job in "nightly", "other":
        changed = night(3, {"x": "ods.b.x"}, job)
        catalog.deliver(changed, retire(changed))
    assert "dw.t.x <- ods.a.x" in catalog.columns()


def test_another_jobs_links_between_the_same_tables_stay(catalog):
    theirs = night(1, {"x": "ods.a.x", "y": "ods.a.y ods.c.y"}, "other")
    catalog.deliver(theirs, night(2, {"x": "ods.a.x", "z": "ods.a.z"}))
    changed = night(3, {"x": "ods.b.x"})
    catalog.deliver(changed, retire(changed))
    assert catalog.columns() == {
        "dw.t.x <- ods.a.x",
        "dw.t.y <- ods.a.y",
        "dw.t.y <- ods.c.y",
        "dw.t.x <- ods.b.x",
    }


@pytest.mark.parametrize("order", [1, -1])
def test_a_loaded_script_is_no_second_job(catalog, order):
    loaded = overwrite("dw.t", {"x": "ods.a.x"}, run(1500 - 1000 * order, "etl.sql", ""))
    catalog.deliver(*[loaded, night(1, {"x": "ods.a.x"})][::order])
    changed = night(3, {"x": "ods.b.x"})
    catalog.deliver(changed, retire(changed))
    assert catalog.tables() == {"dw.t <- ods.b"}


def test_a_real_run_that_arrives_after_a_later_load_is_still_its_jobs(catalog):
    loaded = overwrite("dw.t", {"x": "ods.a.x"}, run(2000, "etl.sql", ""))
    catalog.deliver(loaded, night(1, {"x": "ods.a.x"}), night(3, {"x": "ods.a.x"}, "other"))
    changed = night(4, {"x": "ods.b.x"}, "other")
    catalog.deliver(changed, retire(changed))
    assert "dw.t <- ods.a" in catalog.tables()


def test_a_late_replay_retires_nothing_newer(catalog):
    catalog.deliver(night(5, {"x": "ods.a.new"}), night(5, {"x": "ods.b.x"}))
    late = night(1, {"x": "ods.a.old"})
    catalog.deliver(late, retire(late))
    assert catalog.columns() >= {"dw.t.x <- ods.a.new", "dw.t.x <- ods.b.x"}


def test_removing_a_process_leaves_the_others(catalog):
    other = write("dw.t", {"y": "ods.a.y"})
    catalog.deliver(JOIN, other)
    removal = Remove(run(), dataset("dw.t"), JOIN.lineage.key)
    catalog.deliver(removal)
    assert (catalog.tables(), catalog.columns()) == ({"dw.t <- ods.a"}, {"dw.t.y <- ods.a.y"})
    assert catalog.deliver(removal) == []


def test_a_rename_links_the_old_name_to_the_new(catalog):
    catalog.deliver(write("dw.t", {"x": "ods.a.x"}))
    catalog.deliver(rename("dw.t", "dw.u"))
    assert catalog.columns() == {"dw.t.x <- ods.a.x", "dw.u.x <- dw.t.x"}
    assert catalog.deliver(rename("dw.t", "dw.u")) == []


def test_changes_to_what_is_not_there_do_nothing(catalog):
    catalog.deliver(write("dw.other", {"x": "ods.a.x"}))
    absent = dataset("dw.t")
    changes = (
        rename("dw.t", "dw.u"),
        retire(JOIN),
        Remove(run(), absent),
        Remove(run(), absent, "k"),
    )
    assert catalog.deliver(*changes) == []


@pytest.mark.parametrize(
    "name",
    ['a"b', "a::b>c", "a b/c?d&e#f%g", "{x}", "naïve 表", "a\nb", "\udc80", "x" * 3000],
    ids=lambda name: ascii(name[:20]),
)
def test_any_name_stays_text(catalog, name):
    odd = dataset("dw.t")._replace(parts=(name, name))
    changes = copy(odd, dataset("dw.t"), name, run(job=name)), copy(dataset("dw.t"), odd, name)
    catalog.deliver(*changes)
    assert len(catalog.tables()) == len(catalog.columns()) == 2
    assert catalog.deliver(*changes) == []


def test_a_preview_changes_nothing_and_tells_the_writes(catalog):
    destination = catalog.connect()
    previewed = list(destination.preview([JOIN]))
    assert catalog.writes() == []
    destination.deliver([JOIN])
    assert [(each.method, each.url) for each in previewed] == [
        (each.method, catalog.server.url + each.target) for each in catalog.writes()
    ]
    catalog.server.requests.clear()
    assert destination.preview(everything())
    assert catalog.writes() == []


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Reply(400, {"message": "bad"}), Refused),
        (Reply(413, b"<html>"), Refused),
        (Reply(404, {"errorCode": "ATLAS-404-00-00A"}), ServerError),
        (Reply(404, b"<html>"), Denied),
        (Reply(200, b"<html>Sign in</html>"), Denied),
        (Reply(409, {"message": "conflict"}), ServerError),
        (Reply(429, headers={"Retry-After": "1"}), Unavailable),
    ],
)
def test_a_failed_write_tells_the_sender_what_to_do(catalog, reply, error):
    catalog.server.inject(reply, when=lambda request: request.method == "POST")
    with pytest.raises(error) as raised:
        catalog.deliver(JOIN)
    assert type(raised.value) is error


def test_the_check_passes_on_a_sound_set_up_and_names_a_wrong_address(catalog):
    assert [finding.ok for finding in catalog.connect().check()] == [True, True]
    assert catalog.writes() == []
    (finding,) = catalog.connect(url=f"{catalog.server.url}/elsewhere").check()
    assert not finding.ok
    assert f"spark.atlas.{catalog.kind}.url" in finding.detail
