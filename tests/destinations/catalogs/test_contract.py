"""What holds in Purview and in OpenMetadata alike."""

import hashlib
import json
import re
from dataclasses import replace

import pytest

from spark_atlas_bridge import destinations
from spark_atlas_bridge.destinations.notes import Notes
from spark_atlas_bridge.errors import Denied, Refused, ServerError, Unavailable
from spark_atlas_bridge.lineage.events import Remove, RenameColumn, Withdraw, Write
from spark_atlas_bridge.lineage.model import Gap, Lineage, Operation
from spark_atlas_bridge.settings.routing import targets
from tests.support.catalogs import OTHER_SYSTEMS, copy, everything, retire
from tests.support.fake_http import CUT, Reply
from tests.support.values import column, dataset, drop, overwrite, rename, run, truncate, write

JOIN = write(
    "dw.t", {"x": "ods.a.x ods.b.x", "y": "ods.a.y", "z": ""}, indirect=(column("ods.c.k"),)
)
JOIN_COLUMNS = {"dw.t.x <- ods.a.x", "dw.t.x <- ods.b.x", "dw.t.y <- ods.a.y"}


def active(catalog):
    return {f"{target} <- {source}" for source, target in catalog.active_columns()}


def night(number, columns, job="nightly"):
    return overwrite("dw.t", columns, run(number * 1000, job, f"{job}-{number}"))


def test_a_filter_is_an_input_but_feeds_no_column(catalog):
    catalog.deliver(JOIN)
    assert catalog.tables() == {"dw.t <- ods.a", "dw.t <- ods.b", "dw.t <- ods.c"}
    assert catalog.columns() == JOIN_COLUMNS


def test_only_a_later_run_writes_again(catalog):
    catalog.deliver(replace(JOIN, run=run(50)))
    assert catalog.deliver(JOIN, replace(JOIN, run=run(50), rows=7)) == []


def test_a_late_truncate_between_two_runs_of_one_application_ends_nothing(catalog):
    catalog.deliver(JOIN, replace(JOIN, run=run(50)), truncate("dw.t", run(20)))
    assert active(catalog) == JOIN_COLUMNS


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
    assert "dw.u.z <- ods.a.x" in active(catalog)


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
    catalog.deliver(*both, retire(both[0]))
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


@pytest.mark.parametrize("now", ["ods.b.x", "ods.a.y"], ids=["another table", "another column"])
def test_an_ended_flow_is_marked_and_kept_until_it_runs_again(catalog, now):
    catalog.deliver(night(1, {"x": "ods.a.x"}))
    catalog.deliver(night(2, {"x": now}, "other"))
    assert catalog.columns() == {"dw.t.x <- ods.a.x", f"dw.t.x <- {now}"}
    assert (active(catalog), catalog.active_tables()) == (
        {f"dw.t.x <- {now}"},
        {(now[:-2], "dw.t")},
    )
    catalog.deliver(write("dw.t", {"x": "ods.a.x"}, run(3000)))
    assert active(catalog) == catalog.columns() == {"dw.t.x <- ods.a.x", f"dw.t.x <- {now}"}


def test_a_nights_writes_do_not_grow_with_the_flows_that_have_ended(catalog):
    for number in range(1, 6):
        catalog.deliver(night(number, {"x": f"ods.s{number}.x"}, f"job{number}"))
    (sent,) = catalog.deliver(night(6, {"x": "ods.s5.x"}, "job5"))
    assert len(sent.json.get("entities", [sent])) == 1


def test_a_late_write_does_not_bring_back_what_was_retired(catalog):
    changed = night(2, {"x": "ods.b.x"})
    catalog.deliver(night(1, {"x": "ods.a.x"}), changed, retire(changed))
    catalog.deliver(night(1, {"x": "ods.a.x"}))
    assert catalog.tables() == {"dw.t <- ods.b"}


def test_an_overwrite_with_gaps_deletes_nothing(catalog):
    unsure = overwrite("dw.t", {"x": "ods.b.x"}, run(2000), gaps=(Gap("udf"),))
    catalog.deliver(night(1, {"x": "ods.a.x"}), unsure, retire(unsure))
    assert catalog.tables() == {"dw.t <- ods.a", "dw.t <- ods.b"}


def test_a_link_outlasts_overwrites_of_the_same_process(catalog):
    stated = write("dw.t", {"y": "ods.a.y"}, run(1, "link", "", False), Operation.LINK)
    changed = night(3, {"x": "ods.b.x"})
    catalog.deliver(stated, night(2, {"x": "ods.a.x"}), changed, retire(changed))
    assert active(catalog) == catalog.columns() == {"dw.t.y <- ods.a.y", "dw.t.x <- ods.b.x"}


def test_a_purge_leaves_the_cutoff_for_a_late_write(catalog):
    last = night(3, {"x": "ods.b.x"})
    catalog.deliver(night(2, {"x": "ods.c.x"}, "other"), last)
    catalog.deliver(Remove(run(4000), dataset("dw.t"), last.lineage.key))
    catalog.deliver(night(1, {"x": "ods.a.x"}, "third"))
    assert (len(catalog.columns()), active(catalog)) == (2, set())


FILLED = write("dw.t", {"x": "ods.a.x", "y": "ods.a.y ods.b.y"}, run(10))
READER = write("dw.r", {"v": "dw.t.x"}, run(20, "reader"))
Y = {"dw.t.y <- ods.a.y", "dw.t.y <- ods.b.y"}


def column_rename(at, old, new=""):
    return RenameColumn(run(at), dataset("dw.t"), old, new)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ([truncate("dw.t", run(30))], {"dw.r.v <- dw.t.x"}),
        ([drop("dw.t", run(30))], {"dw.r.v <- dw.t.x"}),
        ([Withdraw(run(30), dataset("dw.t"), FILLED.lineage.key)], {"dw.r.v <- dw.t.x"}),
        (
            [
                Withdraw(
                    run(30), dataset("dw.t"), FILLED.lineage.key, (FILLED.lineage.columns[0].key,)
                )
            ],
            {*Y, "dw.r.v <- dw.t.x"},
        ),
        ([column_rename(30, "x", "z")], {*Y, "dw.t.z <- ods.a.x", "dw.r.v <- dw.t.z"}),
        ([column_rename(30, "y")], {"dw.t.x <- ods.a.x", "dw.r.v <- dw.t.x"}),
        (
            [column_rename(30, "x", "z"), column_rename(40, "z", "x")],
            {*Y, "dw.t.x <- ods.a.x", "dw.r.v <- dw.t.x"},
        ),
        (
            [rename("dw.t", "dw.u", run(30)), drop("dw.t", run(30))],
            {"dw.u.x <- ods.a.x", "dw.u.y <- ods.a.y", "dw.u.y <- ods.b.y", "dw.r.v <- dw.u.x"},
        ),
    ],
    ids=[
        "truncate",
        "drop",
        "withdraw",
        "a column withdrawn",
        "renamed",
        "dropped",
        "back",
        "table",
    ],
)
@pytest.mark.parametrize("order", ["in order", "first", "between"])
def test_a_change_acts_on_what_other_drivers_wrote_before_or_after(
    catalog, change, expected, order
):
    drivers = [[FILLED], [READER]]
    drivers.insert({"in order": 2, "first": 0, "between": 1}[order], change)
    for changes in drivers * 2:
        catalog.deliver(*changes)
    assert active(catalog) == expected


def test_a_rename_does_not_carry_what_had_ended(catalog):
    moved = rename("dw.t", "dw.u", run(3000)), drop("dw.t", run(3000))
    catalog.deliver(night(1, {"x": "ods.a.x"}), night(2, {"x": "ods.a.y"}, "other"), *moved, *moved)
    assert active(catalog) == {"dw.u.x <- ods.a.y"}


def test_a_rename_does_not_carry_what_is_excluded_by_now(catalog):
    catalog.deliver(FILLED)
    filtered = replace(catalog.settings(), exclude=("ods.b",))
    destinations.connect(*targets(filtered), filtered).deliver([rename("dw.t", "dw.u", run(30))])
    assert {each for each in catalog.tables() if "dw.u" in each} == {"dw.u <- ods.a"}


def as_release_0_1_0_left_it(catalog):
    """Its claims had six keys, and plain marks as links."""

    def old(text):
        claim = json.loads(text)
        marks = {at: re.findall(r"\b(\w{8})\.", each) for at, each in claim["links"].items()}
        kept = {key: claim[key] for key in ("process", "job", "application", "at", "shared")}
        return json.dumps(kept | {"links": {at: " ".join(each) for at, each in marks.items()}})

    if catalog.kind == "purview":
        for process in catalog.fake.live("spark_bridge_process"):
            process.attributes["bridgeClaim"] = old(process.attributes["bridgeClaim"])
        return
    for details in catalog.fake.edges.values():
        del details["description"]
        details["sqlQuery"] = re.sub(r"\{.*", lambda found: old(found[0]), details["sqlQuery"])


def test_old_claims_are_not_doubled_and_are_retired(catalog):
    catalog.deliver(night(1, {"x": "ods.a.x", "y": "ods.a.y"}), night(1, {"x": "ods.b.x"}))
    as_release_0_1_0_left_it(catalog)
    changed = night(2, {"x": "ods.a.x"})
    catalog.deliver(changed)
    assert (len(catalog.fake.column_edges()), active(catalog)) == (3, {"dw.t.x <- ods.a.x"})
    catalog.deliver(retire(changed))
    assert catalog.columns() == {"dw.t.x <- ods.a.x"}


def test_an_old_location_and_an_old_link_outlast_a_truncate(catalog):
    located = Lineage(Operation.LOCATION, dataset("dw.t"), (dataset("/x"),))
    stated = write("dw.t", {"y": "ods.a.y"}, run(1, "link", "", False), Operation.LINK)
    catalog.deliver(Write(run(), located), stated, write("dw.t", {"x": "ods.b.x"}))
    as_release_0_1_0_left_it(catalog)
    catalog.deliver(truncate("dw.t", run(5)))
    assert catalog.active_tables() == {("file:/x", "dw.t"), ("ods.a", "dw.t")}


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
    loaded = overwrite("dw.t", {"x": "ods.a.x"}, run(1500 - 1000 * order, "etl.sql", "", False))
    catalog.deliver(*[loaded, night(1, {"x": "ods.a.x"})][::order])
    changed = night(3, {"x": "ods.b.x"})
    catalog.deliver(changed, retire(changed))
    assert catalog.tables() == {"dw.t <- ods.b"}


def test_a_real_run_that_arrives_after_a_later_load_is_still_its_jobs(catalog):
    loaded = overwrite("dw.t", {"x": "ods.a.x"}, run(2000, "etl.sql", "", False))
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


@pytest.mark.parametrize("is_carried", [False, True])
def test_a_rename_links_the_old_name_only_for_flows_that_cannot_be_carried(catalog, is_carried):
    old = write("dw.t", {"x": "ods.a.x"})
    catalog.deliver(old)
    as_release_0_1_0_left_it(catalog)
    moved = replace(rename("dw.t", "dw.u", run(2)), carried=(old.lineage.key,) * is_carried)
    catalog.deliver(moved)
    assert ("dw.u.x <- dw.t.x" in catalog.columns()) is not is_carried
    assert catalog.deliver(moved) == []


def test_changes_to_what_is_not_there_make_no_table_and_no_lineage(catalog):
    catalog.deliver(write("dw.other", {"x": "ods.a.x"}))
    absent = dataset("dw.t")
    assert catalog.deliver(retire(JOIN), Remove(run(), absent), Remove(run(), absent, "k")) == []
    changes = rename("dw.t", "dw.u"), drop("dw.t"), truncate("dw.v"), column_rename(1, "x", "y")
    (sent,) = catalog.deliver(*changes)
    assert "spark-atlas-bridge notes" in sent.body.decode()
    assert catalog.deliver(*changes) == []


def test_the_notes_keep_the_newest_changes_that_fit():
    names = [f"dw.{hashlib.sha512(bytes(n)).hexdigest()}" for n in range(600)]
    renames = [rename(name, f"{name}x", run(10 + n)) for n, name in enumerate(names)]
    notes = Notes("")
    for each in renames:
        notes.add(each)
    texts = []
    notes.save(texts.append)
    times = sorted(each.run.at for each in Notes(*texts).changes)
    assert len(texts[0]) < 32_000 and len(times) > 100
    assert times == list(range(610 - len(times), 610))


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
