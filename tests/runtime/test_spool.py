import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spark_atlas_bridge import settings
from spark_atlas_bridge.lineage.events import Retire, Target, Write
from spark_atlas_bridge.runtime.spool import Replay
from spark_atlas_bridge.store import Store
from tests.support import values
from tests.support.values import queued, stored_edges

# What jobs/daily_sales.sql left on a driver with no Python. Later releases must still read it.
SPOOLED = (Path(__file__).parents[1] / "fixtures/spool/daily_sales.jsonl").read_text()
HEADER, *RECORDS = SPOOLED.splitlines()
EDGE = "dw.daily_sales.revenue <- dw.order_lines.amount"


@pytest.fixture
def spool(tmp_path):
    (tmp_path / "spool").mkdir()
    return tmp_path / "spool"


def replayed(spool, store="store.db", keep=False, **given):
    """Whether all was read, and the store's edges."""
    given = {"store": spool.parent / store, "spool": spool, **given}
    ours = settings.load(given, environ={})
    with Store.open(ours) as opened:
        return Replay(ours, opened, keep).run().intact, stored_edges(opened)


def sent(spool, kind):
    with Store(spool.parent / "store.db") as store:
        return [each for each in queued(store, Target.nowhere("primary")) if isinstance(each, kind)]


def with_application(**changes):
    header = json.loads(HEADER)
    header["application"] |= changes
    return "\n".join([json.dumps(header), *RECORDS])


@pytest.mark.parametrize("keep", [False, True])
def test_a_file_is_taken_in_and_deleted_unless_kept(spool, keep):
    (spool / "1.jsonl").write_text(SPOOLED)
    intact, edges = replayed(spool, keep=keep)
    assert intact
    assert EDGE in edges
    assert (spool / "1.jsonl").exists() == keep


def test_a_file_that_came_through_windows_reads_the_same(spool):
    (spool / "1.jsonl").write_text(SPOOLED + "\n", encoding="utf-8-sig", newline="\r\n")
    intact, edges = replayed(spool)
    assert intact
    assert EDGE in edges


def test_a_file_uri_is_a_local_folder(spool):
    (spool / "1.jsonl").write_text(SPOOLED)
    ours = settings.load({"store": spool.parent / "store.db", "spool": spool.as_uri()}, environ={})
    with Store.open(ours) as store:
        Replay(ours, store).run()
        assert EDGE in stored_edges(store)


def test_a_file_that_is_still_being_written_is_left_alone(spool):
    (spool / "1.jsonl.partial").write_text(SPOOLED[:500])
    assert replayed(spool) == (True, set())
    assert (spool / "1.jsonl.partial").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "does not start as a spool file"),
        (b"\n\n", "does not start as a spool file"),
        (b"[1]", "does not start as a spool file"),
        (b"\xff\xfe", "decode"),
        (b"[" * 200_000, "does not start as a spool file"),
        (SPOOLED.replace('"format":1', '"format":1,"end":1e999').encode(), "does not start"),
        (with_application(id=[]).encode(), "does not start as a spool file"),
        (SPOOLED.replace(RECORDS[0], "[" * 200_000).encode(), "some could not"),
        (SPOOLED.replace('"kind":"records"', '"kind":"facts"').encode(), "Upgrade"),
        ("\n".join([HEADER, *RECORDS[:3]]).encode(), f"has 3 of its {len(RECORDS)} lines"),
        (SPOOLED.replace('"format":1', '"format":3').encode(), "Upgrade"),
        (SPOOLED.replace('"kind":"records"', '"kind":"changes"').encode(), "this format"),
        (SPOOLED[:-20].encode(), "some could not"),
        (with_application(conf=[]).encode(), "does not start as a spool file"),
        (with_application(conf={"spark.atlas.hookIgnore": "("}).encode(), "hookIgnore"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named_and_kept_and_stops_no_other(spool, caplog, content, cause):
    (spool / "1.jsonl").write_bytes(content)
    (spool / "2.jsonl").write_text(SPOOLED)
    with caplog.at_level(logging.WARNING):
        intact, edges = replayed(spool)
    assert not intact
    assert EDGE in edges
    assert list(spool.iterdir()) == [spool / "1.jsonl"]
    assert f"{spool}/1.jsonl is kept" in caplog.messages[-1]
    assert cause in caplog.messages[-1]


def test_records_keep_their_jobs_name_patterns_and_destination(spool):
    conf = {"spark.atlas.url": "http://127.0.0.1:1", "spark.atlas.exclude": "dw.daily_sales"}
    environment = {
        "AIRFLOW_CTX_DAG_ID": "a",
        "AIRFLOW_CTX_TASK_ID": "b",
        "SPARK_ATLAS_CLUSTER": "x",
    }
    (spool / "1.jsonl").write_text(with_application(conf=conf, environment=environment))

    _, edges = replayed(spool, url="http://127.0.0.1:2", job="the gateway's")

    assert edges
    assert EDGE not in edges
    with Store(spool.parent / "store.db") as store:
        assert {each.run.job for each in store.processes.all()} == {"a.b"}
        waiting = [each.target for each in store.outbox.backlogs() if each.pending]
    assert waiting == [("atlas", "http://127.0.0.1:1", "x")]


def written(spool, name, records, application="app", **more):
    header = json.loads(HEADER) | {"lines": len(records), **more}
    header["application"] |= {"id": application, "conf": {"spark.atlas.job": "nightly"}}
    (spool / f"{name}.jsonl").write_text("\n".join([json.dumps(header), *records]))


def test_a_staging_table_is_held_from_one_flush_to_the_next(spool):
    staged = [record.replace("order_lines", "tmp_lines") for record in RECORDS]
    edge = EDGE.replace("order_lines", "tmp_lines")
    written(spool, "1", staged)
    command = [sys.executable, "-m", "spark_atlas_bridge", "flush", "--spool", spool]
    subprocess.run([*command, "--store", spool.parent / "store.db"], check=True)
    with Store(spool.parent / "store.db") as store:
        assert store.holds.abandoned() == []
    assert edge not in values.edges(each.lineage for each in sent(spool, Write))
    written(spool, "2", [], end=len(staged))
    replayed(spool)
    assert edge in values.edges(each.lineage for each in sent(spool, Write))


@pytest.mark.parametrize(
    ("end", "retired"),
    [
        ({"end": len(RECORDS)}, True),
        ({"end": len(RECORDS) + 1}, False),
        ({"end": 0}, False),
        ({}, False),
    ],
)
def test_old_flows_are_retired_only_if_the_spool_had_the_whole_application(spool, end, retired):
    written(spool, "1", RECORDS, end=len(RECORDS))
    edited = [r.replace("order_lines", "lines").replace('"time":17', '"time":18') for r in RECORDS]
    written(spool, "2", edited[:5], "later")
    written(spool, "3", edited[5:], "later", **end)
    _, edges = replayed(spool)
    assert EDGE.replace("order_lines", "lines") in edges
    assert EDGE not in edges
    retiring = {
        str(each.dataset) for each in sent(spool, Retire) if each.run.application == "later"
    }
    assert ("dw.daily_sales" in retiring) == retired


def test_of_several_flushes_at_once_exactly_one_takes_a_file(spool):
    (spool / "1.jsonl").write_text(SPOOLED)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: replayed(spool, f"{name}.db"), "abcd"))
    assert sorted((intact, EDGE in edges) for intact, edges in results) == [
        *[(True, False)] * 3,
        (True, True),
    ]


def test_a_remote_spool_without_java_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    ours = settings.load({"store": tmp_path / "store.db", "spool": "viewfs://site/x"}, environ={})
    with Store.open(ours) as store:
        assert not Replay(ours, store).run().intact
    assert "needs Java" in caplog.text
