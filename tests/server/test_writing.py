"""The reader and the writer, without HTTP. Each `Writer` stands for a restart."""

import pytest

from spark_atlas_bridge import fleet
from spark_atlas_bridge.errors import StoreError
from spark_atlas_bridge.ingest import recording
from spark_atlas_bridge.lineage.events import Retire, Target, Write
from spark_atlas_bridge.runtime import batches, job_settings, spool_files
from spark_atlas_bridge.runtime.batches import Batch, Origin
from spark_atlas_bridge.server import reading, writing
from spark_atlas_bridge.server.refusal import Refusal
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store, holds, senders
from spark_atlas_bridge.times import now
from tests.runtime.test_spool import RECORDS, SPOOLED
from tests.support.collector import body, insert
from tests.support.values import queued, stored_edges

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
STAGED = [record.replace("order_lines", "tmp_lines") for record in RECORDS]
NIGHTLY = {"spark.atlas.job": "nightly"}


class Site:
    def __init__(self, path, **settings):
        self.settings = Settings(store=str(path), **settings)

    def batch(self, data):
        header, lines = spool_files.parse(data.decode())
        origin = Origin(header, *job_settings.as_collected(self.settings, header.application), HOUR)
        return Batch(origin, reading.Reader(self.settings).read(origin, lines))

    def write(self, *group):
        writer = writing.Writer(self.settings)
        try:
            return writer.take(group) if group else writer.tidy({})
        finally:
            writer.close()

    def post(self, *arguments, **more):
        return self.write(self.batch(body(*arguments, **more)))[0]

    def sent(self, kind=Write):
        with Store.open(self.settings) as store:
            changes = queued(store, Target.nowhere("primary"))
        return {
            str(getattr(e, "dataset", None) or e.lineage.output)
            for e in changes
            if isinstance(e, kind)
        }

    def edges(self):
        with Store.open(self.settings) as store:
            return stored_edges(store)

    def job(self, **more):
        (job,) = fleet(store=self.settings.store, **more)
        return job


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "store.db")


@pytest.fixture
def later(monkeypatch):
    def move(milliseconds):
        for module in (batches, holds, reading, recording, senders, writing):
            monkeypatch.setattr(module, "now", lambda: now() + milliseconds)
        monkeypatch.setattr("spark_atlas_bridge.answers.fleet.now", lambda: now() + milliseconds)

    return move


def test_records_are_taken_once_in_any_order(site):
    records = [insert(f"dw.t{n}", "ods.a", now() + n) for n in range(6)]
    taken = [
        site.post(records[start - 1 : end], first=start).taken
        for start, end in [(5, 5), (1, 2), (2, 4), (1, 6), (1, 6)]
    ]
    assert taken == [1, 2, 2, 1, 0]
    assert site.post(records, sender="a second attempt").taken == 6


def test_an_older_jars_records_are_taken_once(site):
    assert [site.write(site.batch(SPOOLED.encode()))[0].taken for _ in "ab"] == [len(RECORDS), 0]
    assert "dw.daily_sales" in site.sent()
    assert site.job().jar == ""


@pytest.mark.parametrize("header", [{"end": len(STAGED)}, {"flush": True}])
def test_a_staging_table_is_held_across_a_restart_until_its_job_says_so(site, header):
    site.post(STAGED, heartbeat=60)
    site.write()
    assert "dw.tmp_lines" not in site.sent()
    assert site.post([], status=True).counts.captured == 4
    site.post([], **header)
    assert {"dw.tmp_lines", "dw.daily_sales"} <= site.sent()


@pytest.mark.parametrize(
    ("header", "held_for", "released_after"),
    [({"heartbeat": 60}, 4 * MINUTE, 6 * MINUTE), ({}, HOUR, 3 * HOUR)],
)
def test_what_a_silent_driver_held_is_sent_on(site, later, header, held_for, released_after):
    site.post(STAGED, **header)
    later(held_for)
    site.write()
    assert "dw.tmp_lines" not in site.sent()
    later(released_after)
    site.write()
    assert "dw.tmp_lines" in site.sent()
    assert site.job(quiet_for="9999d").state == "lost"


def test_the_collectors_own_absence_is_not_held_against_a_driver(site, later):
    site.post(STAGED, heartbeat=60)
    later(HOUR)
    with Store.open(site.settings) as store, store.database.transaction():
        store.senders.excuse()
    site.write()
    assert "dw.tmp_lines" not in site.sent()
    assert site.job().state == "running"


def test_old_flows_are_retired_only_once_every_record_is_in(site, later):
    site.post([insert("dw.a", "ods.old", now() - DAY)], "first", "app1", NIGHTLY, end=1)
    second = [insert("dw.b", "ods.x", now() - 2), insert("dw.a", "ods.new", now())]
    site.post(second[1:], "second", "app2", NIGHTLY, first=2, end=2)
    assert site.job().losses == 0  # it may be in the spool
    later(2 * HOUR)
    site.write()
    assert site.job().losses == 1
    with Store.open(site.settings) as store:
        retiring = [e for e in queued(store, Target.nowhere("primary")) if isinstance(e, Retire)]
    assert {each.run.application for each in retiring} == {"app1"}
    site.post(second[:1], "second", "app2", NIGHTLY)
    assert site.sent(Retire) == {"dw.a", "dw.b"}
    assert (site.job().losses, site.job().runs) == (0, 2)


@pytest.mark.parametrize(
    "bad",
    [
        '{"time":1,"plan":7}',
        '{"time":"noon","unread":"x"}',
        insert("dw.bad", "ods.a", 1).replace('"rows":2', '"rows":"many"'),
        '{"time":1,"unread":"x"',
        insert("dw.bad", "ods.a", 99_999_999_999_999),
        insert("dw.bad", "ods.a", 1).replace('"rows":2', f'"rows":{10**30}'),
    ],
    ids=["plan", "time", "rows", "cut", "future", "overflow"],
)
def test_a_bad_record_is_kept_as_unread_and_stops_no_other(site, bad):
    records = [insert("dw.a", "ods.a", now()), bad, insert("dw.b", "ods.a", now())]
    neighbour = site.batch(body([insert("dw.c", "ods.a", now())], "other"))
    mixed = site.batch(body(records, end=3))
    first, _ = site.write(mixed, neighbour)
    assert (first.taken, first.unreadable, first.counts.unread) == (2, 1, 1)
    assert site.sent() == {"dw.a", "dw.b", "dw.c"}
    assert site.write(mixed)[0].counts == first.counts


def test_a_failing_store_is_not_blamed_on_a_record(site, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    records = [insert("dw.a", "ods.a", now())]
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="full"):
        patch.setattr(recording.Recording, "accept", full)
        site.post(records)
    assert site.post(records).taken == 1


def test_a_record_that_takes_too_long_is_given_up(site, monkeypatch):
    monkeypatch.setattr(reading, "_CPU_SECONDS_FOR_A_RECORD", 0.001)
    (record,) = site.batch(body([insert("dw.a", "ods.a", 1, columns=2000)])).records
    assert record.events[0].reason == "it took too long to read"


def test_a_pattern_that_never_ends_does_not_reach_the_writer(site, monkeypatch):
    monkeypatch.setattr(reading, "_CPU_SECONDS_FOR_PATTERNS", 0.02)
    with pytest.raises(Refusal, match="patterns take too long"):
        site.post([insert("dw." + "a" * 60, "ods.a", 1)], conf={"spark.atlas.scratch": "(a+)+b"})


def test_a_job_can_narrow_the_sites_filters_but_not_widen_them(tmp_path):
    site = Site(tmp_path / "store.db", include=("dw.*", "ods.*", "dim.*"), exclude=("dw.pay",))
    conf = {"spark.atlas.include": "dw.p*,ods.*,dim.*,ml.*", "spark.atlas.exclude": "dw.pets"}
    names = ["dw.pay", "dw.pets", "dw.plans", "dw.sales", "ml.features"]
    site.post([insert(name, "ods.a", now()) for name in names], conf=conf)
    assert site.sent() == {"dw.plans"}
    assert {edge.split(".")[1] for edge in site.edges()} == {"plans"}


def test_only_the_collectors_keep_expires_facts(tmp_path, later):
    site = Site(tmp_path / "store.db", keep=30 * 86_400.0)
    records = [insert("dw.a", "ods.old", now() - DAY), insert("dw.a", "ods.new", now())]
    site.post(records, conf={"spark.atlas.keep": "1s"}, end=2)

    def has_past():
        with Store.open(site.settings) as store:
            return "dw.a.c0 <- ods.old.c0" in stored_edges(store, superseded=True)

    site.write()
    assert has_past()
    later(40 * DAY)
    site.write()
    assert not has_past()
    assert "dw.a.c0 <- ods.new.c0" in site.edges()
    assert fleet(store=site.settings.store) == []


def test_a_job_is_quiet_after_twice_its_longest_pause(site, later):
    for night in range(25):
        at = now() - (24 - night) * DAY
        later(at - now())
        site.post([insert("dw.a", "ods.a", at)], f"s{night}", f"app{night}", NIGHTLY, end=1, lost=1)
    later(DAY + HOUR)
    site.write()
    job = site.job()
    assert (job.state, job.runs, job.losses, job.application) == ("ended", 20, 20, "app24")
    assert site.job(quiet_for="12h").state == "quiet"
    later(2 * DAY + HOUR)
    assert site.job().state == "quiet"
