"""Queries that write nothing, on their way from a real driver to the answers."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import hatch_build
import spark_atlas_bridge as bridge
from tests.support.collected import posting_to
from tests.support.collector import collecting

pytestmark = pytest.mark.spark

QUERIES = [f"SELECT email FROM raw.orders WHERE id > {number}" for number in range(3)]


def readers(store, name):
    return [(each.job, each.reads, each.how) for each in bridge.usage(name, store=store)]


def test_the_worker_keeps_queries_and_tells_no_catalog(job, fake_atlas):
    job.attach(fake_atlas.conf, job="dashboard")
    job.driver.sql(*QUERIES)
    assert job.call("flush")["skipped"] == len(QUERIES)
    assert readers(job.store, "raw.orders.email") == [("dashboard", 3, "readable")]
    assert [each.reason for each in bridge.impact("raw.orders.id", store=job.store)] == ["query"]
    assert not fake_atlas.names("hive_table")


def test_spooled_queries_are_folded_and_count_once(job):
    job.attach(job="dashboard", python=job.script("exit 1"))
    job.driver.sql(*QUERIES)
    assert job.call("detach")["spooled"] == 2
    shutil.copytree(job.spool, job.folder / "copy")
    for spool in (job.spool, job.folder / "copy"):
        bridge.flush(store=job.store, spool=spool)
    assert readers(job.store, "raw.orders.id") == [("dashboard", 3, "indirect")]


@pytest.mark.servers
def test_the_collector_keeps_queries_and_answers_for_them(job, cli):
    with collecting(job.folder) as collector:
        job.attach(posting_to(collector), job="dashboard")
        job.driver.sql(job.COPY, *QUERIES)
        assert job.call("flush")["skipped"] == len(QUERIES)
        asking = collector.asking
        (reader,) = cli.json("usage", "raw.orders.email", "--since", "1h", *asking)
        assert (reader["job"], reader["reads"]) == ("dashboard", 3)
        assert cli.json("impact", "raw.orders.email", *asking, status=1)[0]["reads"] == 3
        assert cli.json("exposure", "raw.orders.email", *asking)[0]["readers"][0]["reads"] == 3
        (idle,) = cli.json("unused", "--for", "7d", *asking)
        assert (idle["name"], idle["certain"]) == ("raw.copy", False)
        job.call("detach")


def test_with_reads_off_only_their_number_is_kept(job):
    job.attach(reads=False)
    job.copy()
    job.call("flush")
    found = bridge.usage("raw.copy", store=job.store)
    assert not found
    assert "spark.atlas.reads was false" in " ".join(found.basis.notes)


def test_a_flood_of_reads_waits_for_room_and_is_counted_when_shed(tmp_path):
    sources, flood = hatch_build.ROOT / "jvm/src", Path(__file__).with_name("Flood.java")
    subprocess.run(["javac", "-sourcepath", sources, "-d", tmp_path, flood], check=True)
    command = ["java", "-Xmx32m", "-cp", tmp_path, "sparkatlasbridge.Flood"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    write, *held, shed = map(json.loads, lines.splitlines())
    assert write == {"command": "write"}
    assert sum(len(each["runs"]) for each in held) + shed["shedReads"] == 100_000
    assert 1 < len(lines) / 2**20 < 3
