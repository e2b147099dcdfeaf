"""What a driver holds or has not delivered, on its way through the spool to another store."""

import json
import math
import os
import subprocess
import sys
from contextlib import closing

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge import codec
from spark_atlas_bridge.ingest.recording import Recording, release_abandoned
from spark_atlas_bridge.lineage.events import Rename, Retire, Target, Write, subject
from spark_atlas_bridge.runtime import spool_copy
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.runtime.spool_copy import SpoolCopy
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Parcel, Store
from spark_atlas_bridge.store.liveness import this_machine
from spark_atlas_bridge.times import now, timestamp
from tests.runtime.test_spool import EDGE, HEADER, RECORDS, written
from tests.support.fake_http import Reply
from tests.support.values import create, dataset, drop, queued, rename, run, write

TARGET = Target("atlas", "http://127.0.0.1:1", "primary")
ROUTE = Route((TARGET,), "primary")
NOWHERE = ROUTE.to([Target.nowhere("primary")])
HELD = create("dw.work_orders", {"x": "raw.a.x"})
HELD_EDGE = "dw.work_orders.x <- raw.a.x"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="names a process by /proc")


class Files(list):
    """Does with each update what the listener does."""

    lines_written = 0

    def apply(self, update):
        if update:
            self[update.kept :] = [update.lines] if update.lines else []
            self.lines_written += len(update.lines)

    def parcels(self):
        return [codec.decode(Parcel, line) for lines in self for line in lines]

    def names(self):
        return [str(subject(parcel.change)) for parcel in self.parcels()]


@pytest.fixture
def clock(monkeypatch):
    """Milliseconds that the copy takes to have passed."""
    passed = [0]
    monkeypatch.setattr(spool_copy, "now", lambda: now() + passed[0])
    return passed


def test_a_growing_backlog_is_always_whole_and_in_order_and_is_not_rewritten_whole(site):
    copy, files, count = SpoolCopy(site.store, ROUTE, "app"), Files(), 128
    names = [f"dw.t{number}" for number in range(count)]
    with site.store.database.transaction():
        for number, name in enumerate(names, 1):
            site.store.commit([write(name, {"x": "raw.a.x"})], ROUTE)
            files.apply(copy.update([], at_once=True, exact=False))
            assert files.names() == names[:number]
            assert len(files) <= math.log2(count)
    assert files.lines_written <= count * math.log2(count)

    site.store.outbox.delivered(TARGET, site.store.outbox.batch(TARGET, 100))
    files.apply(copy.update([], at_once=True, exact=True))
    assert files.names() == names[100:]


def test_a_write_that_is_delivered_in_good_time_makes_no_file(site, clock):
    copy = SpoolCopy(site.store, ROUTE, "app")
    assert copy.update([], at_once=False, exact=False) == (0, [])  # ends a dead worker's copy
    site.store.commit([write("dw.t", {"x": "raw.a.x"})], ROUTE)
    assert copy.update([], at_once=False, exact=False) is None
    clock[0] = 3000
    assert len(copy.update([], at_once=False, exact=False).lines) == 1


def test_a_live_job_keeps_putting_off_the_end_of_its_holds(site, clock):
    copy, files = SpoolCopy(site.store, ROUTE, "app"), Files()
    for clock[0] in range(0, 600_000, 10_000):
        files.apply(copy.update([HELD], at_once=False, exact=False))
        (parcel,) = files.parcels()
        assert 59_000 < parcel.held_until - now() - clock[0] <= 90_000
    assert files.lines_written <= 21


def test_the_copy_has_at_once_what_the_job_would_send_if_it_ended(tmp_path, fake_atlas):
    pipeline, files = Pipeline(fake_atlas.settings(store=tmp_path / "driver.db"), "app"), Files()

    def names_after(*events):
        pipeline.accept(events)
        files.apply(pipeline.undelivered())
        return files.names()

    with closing(pipeline.store), fake_atlas.front.down():
        assert names_after(create("tmp.s", {"x": "raw.a.x"})) == ["tmp.s"]
        assert names_after(write("dw.t", {"x": "tmp.s.x"}, run(2))) == ["tmp.s", "dw.t"]
        assert names_after(drop("tmp.s", run(3))) == ["dw.t"]
        swap = rename("dw.live", "dw.archive", run(4)), create("dw.live", {"x": "raw.b.x"}, run(5))
        assert set(names_after(*swap)) == {"dw.archive", "dw.live", "dw.t"}
        renames = [each.change for each in files.parcels() if isinstance(each.change, Rename)]
        assert [each.refilled for each in renames] == [True]
        pipeline.close(0)


@pytest.fixture
def spooled(cli, tmp_path):
    """Writes a file of changes, as a driver that is gone or elsewhere would have."""
    folder = cli.environ["SPARK_ATLAS_SPOOL"] = str(tmp_path / "spool")
    os.mkdir(folder)  # noqa: PTH102

    def spool(*parcels, name="1", **facts):
        lines = [each if isinstance(each, str) else codec.encode(each) for each in parcels]
        header = json.loads(HEADER) | {"format": 2, "kind": "changes", "lines": len(lines), **facts}
        path = tmp_path / "spool" / f"{name}.jsonl"
        path.write_text("\n".join([json.dumps(header), *lines]))
        return path

    return spool


def ended_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_flush_says_what_it_holds_back_for_a_job_that_may_live(cli, spooled, where):
    until = now() + 60_000
    driver = (this_machine(), os.getpid()) if where == "here" else ("another", ended_pid())
    file = spooled(Parcel(HELD, NOWHERE, until), machine=driver[0], pid=driver[1])
    done = cli("flush")
    assert done.stdout == "Delivered 0, pending 1, failed 0. Of the pending, held: 1.\n"
    for fact in "dw.work_orders", "job nightly", "staging table", f"after {timestamp(until)}":
        assert fact in done.stderr
    assert cli.json("flush") == [{"delivered": 0, "pending": 1, "failed": 0, "held": 1}]
    assert (cli.edges(), file.exists()) == (set(), True)
    cli("flush", "--release-held")
    assert (cli.edges(), file.exists()) == ({HELD_EDGE}, False)


@on_linux
def test_flush_delivers_the_holds_of_a_job_that_is_known_to_be_dead(cli, spooled):
    spooled(Parcel(HELD, NOWHERE, now() + 60_000), machine=this_machine(), pid=ended_pid())
    assert "Held" not in cli("flush").stderr
    assert cli.edges() == {HELD_EDGE}


def test_flush_delivers_the_holds_of_a_job_that_has_stopped_renewing_them(cli, spooled):
    spooled(Parcel(HELD, NOWHERE, now() - 1), machine="another", pid=1)
    cli("flush")
    assert cli.edges() == {HELD_EDGE}


@on_linux
def test_the_staging_tables_of_a_driver_with_no_python_leave_once_it_is_dead(cli, tmp_path):
    staged = [record.replace("order_lines", "tmp_lines") for record in RECORDS]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as driver:
        written(tmp_path, "1", staged, machine=this_machine(), pid=driver.pid)
        assert "to dw.tmp_lines" in cli("flush", "--spool", tmp_path).stderr
    cli("flush", "--spool", tmp_path)
    assert EDGE.replace("order_lines", "tmp_lines") in cli.edges()


def test_of_a_file_with_a_change_that_cannot_be_read_the_rest_is_taken(cli, spooled, caplog):
    good = codec.encode(Parcel(HELD, NOWHERE))
    newer = good.replace('"Write"', '"Vacuum"')
    first = spooled(newer, "[" * 200_000, good.replace('"route"', '"new":1,"route"'), new=1)
    second = spooled(Parcel(Retire(run(2), dataset("dw.work_orders")), NOWHERE), name="2")
    cli("flush", status=1)
    assert f"{first} is kept, as it cannot be read: 2 of its 3 changes" in caplog.text
    assert (cli.edges(), first.exists(), second.exists()) == ({HELD_EDGE}, True, True)


@pytest.mark.parametrize("more", [(), ("--dry-run",)])
@pytest.mark.parametrize("typo", ["{}/spoool", "file://{}/spoool", "~nobody-here/spoool"])
def test_a_mistyped_spool_is_not_taken_for_an_empty_one(cli, tmp_path, fake_atlas, typo, more):
    cli.environ, typo = fake_atlas.environ, typo.format(tmp_path)
    assert "There is no spool at" in cli("flush", "--spool", typo, *more, status=1).stderr
    # As a site's setting, it may only be that no job has needed the folder yet.
    cli.environ = {**fake_atlas.environ, "SPARK_ATLAS_SPOOL": typo}
    assert "There is no spool at" in cli("flush", *more).stderr


def test_flush_counts_what_it_could_not_read(cli, tmp_path):
    written(tmp_path, "1", ['{"time": 1, "unread": "Spark dropped events"}'], end=1)
    done = cli("flush", "--spool", tmp_path)
    assert done.stdout.endswith("failed 0. Unread statements, whose lineage is missing: 1.\n")
    assert "Spark dropped events" in cli("why", "dw.t").stdout


def test_load_from_python_reports_how_its_delivery_went(tmp_path, fake_atlas):
    (tmp_path / "a.sql").write_text("CREATE TABLE dw.t AS SELECT x FROM raw.a")

    def outcome(send=True):
        given = {"store": tmp_path / "store.db", **fake_atlas.conf}
        report = bridge.load(tmp_path / "a.sql", send=send, **given)
        return report.delivered, report.pending, report.refused

    assert outcome(send=False) == (None, None, None)
    with fake_atlas.front.down():
        assert outcome() == (False, 1, 0)
    fake_atlas.front.inject(Reply(400, {}), None, lambda request: request.method == "POST")
    assert outcome() == (False, 0, 1)
    fake_atlas.front.heal()
    assert outcome() == (True, 0, 0)
    with Store(tmp_path / "store.db") as store:
        assert store.outbox.refusals() == []


@pytest.mark.parametrize("released_by_the_next_job", [False, True])
def test_a_dead_jobs_rename_is_applied_once_where_its_store_survived(
    cli, spooled, released_by_the_next_job
):
    ours, renamed = load({}, {}), rename("dw.a", "dw.b", run(2))
    with Store(cli.store) as store:
        recording = Recording(store, ROUTE, ours, "app")
        recording.accept([write("dw.a", {"x": "raw.a.x"})])
        recording.accept([renamed])
        (first,) = queued(store, TARGET)
        copy = SpoolCopy(store, ROUTE, "app").update(recording.unheld(), True, True)
    application = json.loads(HEADER)["application"] | {"id": "app"}
    spooled(*copy.lines, application=application)
    with Store(cli.store) as store:
        if released_by_the_next_job:
            release_abandoned(store, ours)
        cli("flush", "--release-held", status=1)
        (in_place,) = (each for each in queued(store, TARGET) if isinstance(each, Rename))
        _, moved = (each for each in queued(store, TARGET) if isinstance(each, Write))
    assert (in_place.carried, moved.lineage.output) == ((first.lineage.key,), dataset("dw.b"))
