"""One store under many writers, under other releases, and with damaged rows."""

import os
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from spark_atlas_bridge import codec
from spark_atlas_bridge.lineage.model import Gap
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store, database
from tests.support.values import dataset, run, stored_edges, write

THREE = [write(f"mart.t{number}", {"x": "raw.orders.x"}) for number in range(3)]


@pytest.fixture
def store(cli, fake_atlas):
    """Three writes wait in it for Atlas."""
    cli.environ = fake_atlas.environ
    with Store(cli.store) as opened:
        opened.commit(THREE, Route.of(fake_atlas.settings()))
        yield opened


def delivered(atlas):
    return sorted(target for _, target in atlas.table_edges("raw.orders"))


def edit_first(store, expression):
    store.database.rows(f"UPDATE outbox SET change = {expression} WHERE dataset = 'mart.t0'")


def test_a_field_of_a_newer_release_is_passed_over(cli, store, fake_atlas):
    edit_first(store, "json_set(change, '$.new', 1, '$.run.new', json('[{}]'), '$.lineage.new', 2)")
    assert cli("flush").stdout == "Delivered 3, pending 0, failed 0.\n"
    assert delivered(fake_atlas) == ["mart.t0", "mart.t1", "mart.t2"]


@pytest.mark.parametrize(
    "edit",
    [
        """replace(change, '"Write"', '"Vacuum"')""",
        """replace(change, '"INSERT"', '"UPSERT"')""",
        """replace(change, '"copy"', '"redact"')""",
        "substr(change, 1, 50)",
        "CAST(x'fffefd' AS TEXT)",
        "'null'",
        "json_set(change, '$.run.at', json('1e999'))",
        "replace(hex(zeroblob(100000)), '0', '[')",
    ],
)
def test_a_row_that_cannot_be_read_is_set_aside_and_named_and_the_rest_arrives(
    cli, store, fake_atlas, edit
):
    original = store.database.value("SELECT change FROM outbox")
    edit_first(store, edit)
    cli("flush", "--dry-run")
    for _ in range(2):
        assert "mart.t0: A record is not of this format" in cli("flush", status=1).stderr
    assert delivered(fake_atlas) == ["mart.t1", "mart.t2"]
    assert "newer spark-atlas-bridge" in cli("why", "mart.t0").stdout
    assert cli.json("status")[0]["refused"] == 1

    # A release that can read the row takes it up again.
    store.database.rows("UPDATE outbox SET change = ?", original)
    cli("flush")
    assert "mart.t0" in delivered(fake_atlas)


def test_answers_show_what_a_newer_release_put_into_the_graph(cli, store, tmp_path):
    cli("flush")
    for statement in (
        """UPDATE lineages SET operation = 'UPSERT', gaps = '[["unclear","",7]]'""",
        """UPDATE texts SET text = json_set(replace(text, '"copy"', '"redact"'), '$.operation',
        'UPSERT', '$.gaps', json('[["unclear","",7]]')) WHERE id IN (SELECT id FROM lineages)""",
        "UPDATE edges SET kind = 'redact'",
        "UPDATE datasets SET description = json_set(description, '$.type', 'lake', '$.new', 1)",
        """UPDATE datasets SET identity = '["queue",["t1"],"mq","h"]' WHERE name = 'mart.t1'""",
        "UPDATE datasets SET description = '{' WHERE name = 'mart.t2'",
        "INSERT INTO targets (id, kind, address, cluster) VALUES (9, 'newer', 'x', 'primary')",
        "INSERT INTO receipts SELECT process_key, 9, at FROM receipts",
    ):
        store.database.rows(statement)
    first = cli.json("export")[0]
    assert (first["operation"], first["columns"][0]["kind"]) == ("UPSERT", "redact")
    assert first["gaps"] == [{"column": None, "reason": "unclear"}]
    assert "mart.t0.x" in cli("downstream", "raw.orders.x").stdout
    assert "mart.t0" in cli("impact", "raw.orders.x", status=1).stdout
    assert [each["state"] for each in cli.json("why", "mart.t0")] == ["delivered"] * 2
    assert [each["job"] for each in cli.json("why", "mart.t1")] == ["nightly"]
    cli("export")
    cli("graph", "-o", tmp_path / "page.html")
    store.commit([write("mart.t2", {"y": "raw.orders.y"}, run(2))], Route((), "primary"))
    assert [each.name for each in store.datasets.get(dataset("mart.t2")).columns] == ["y"]
    assert store.datasets.get(dataset("raw.orders")).type == "lake"


def test_a_later_field_of_a_named_tuple_is_passed_over():
    assert codec.decode(Gap, '["why", "x", "a later field"]') == Gap("why", "x")


HOLDER = """
import sys
from spark_atlas_bridge import settings
from spark_atlas_bridge.runtime.pipeline import Pipeline
from tests.support.values import create

pipeline = Pipeline(settings.load({"store": sys.argv[1]}, {}), "app")
pipeline.accept([create("tmp.s", {"x": "raw.a.v"})])
print(flush=True)
sys.stdin.read()
"""


def test_a_lock_and_not_a_pid_tells_whether_a_holder_lives(cli, fake_atlas):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, cli.store], **pipes) as holder:
        holder.stdout.readline()
        with Store(cli.store) as store:
            # From another PID namespace, a live process's pid may be nobody's, and a dead one's
            # somebody else's.
            store.database.rows("UPDATE holders SET pid = ?", 2**22 + 1)
            done = cli("flush")
            assert done.stdout == "Delivered 0, pending 1, failed 0. Of the pending, held: 1.\n"
            assert "Held: 1 change to tmp.s, since job nightly (app) may still be" in done.stderr
            store.database.rows("UPDATE holders SET pid = ?", os.getpid())
            assert store.outbox.backlogs() == []
        holder.kill()
    cli.environ = fake_atlas.environ
    assert "tmp.s" in cli("flush", "--dry-run").stdout
    cli("flush")
    assert fake_atlas.table_edges("raw.a") == {("raw.a", "tmp.s")}
    assert list(cli.store.parent.glob("*holder*")) == []


def test_a_writer_outwaits_a_crowd_but_not_a_lock_that_is_stuck(tmp_path, monkeypatch):
    """Twenty writers keep the store locked for four times the timeout, and all get their turn."""
    monkeypatch.setattr(database, "_BUSY_TIMEOUT", 0.5)
    path, start = tmp_path / "store.db", threading.Barrier(20)
    Store(path).close()

    def drive(number):
        with Store(path) as store:
            start.wait()
            with store.database.transaction():
                store.commit([write(f"d.t{number}", {"x": "s.t.x"})], Route((), "primary"))
                time.sleep(0.1)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(drive, range(20)))
    with Store(path) as store, closing(sqlite3.connect(path)) as stuck:
        assert len(stored_edges(store)) == 20
        stuck.execute("BEGIN EXCLUSIVE")
        with pytest.raises(database.StoreError, match="locked"):
            store.holds.is_any()


@pytest.mark.parametrize("command", ["upstream", "downstream", "impact", "graph"])
def test_a_huge_depth_is_no_limit(cli, store, tmp_path, command):
    more = ["-o", tmp_path / "page.html"] if command == "graph" else []
    asked, status = (command, "raw.orders", *more), int(command == "impact")
    assert cli(*asked, "--depth", 10**30, status=status).stdout == cli(*asked, status=status).stdout
