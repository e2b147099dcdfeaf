"""Whatever befalls the listener, its worker or Atlas, the job goes on and the lineage is kept."""

import json
import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from spark_atlas_bridge.store import Store
from tests.support.fake_http import HANG
from tests.support.spark import listener_jar, wait_for

pytestmark = pytest.mark.spark

COPIED = {("raw.orders.id", "raw.copy.id")}


def assert_flush_delivers(job, atlas):
    job.flush_on_gateway(atlas.environ)
    assert atlas.column_edges("raw.copy") == COPIED
    assert list(job.spool.iterdir()) == []


def test_with_atlas_down_the_spool_outlives_the_drivers_disk(job, fake_atlas):
    with fake_atlas.front.down():
        job.attach(fake_atlas.conf)
        job.copy()
        assert job.call("detach")["pending"] == 1
    said = job.driver.said()
    (warning,) = said.warnings
    assert "flush" in warning
    assert said.closing_lines[0].endswith(f"flush --spool {job.spool}")
    (file,) = job.spool.iterdir()
    assert (job.spool.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    content = file.read_bytes()

    assert_flush_delivers(job, fake_atlas)

    fake_atlas.requests.clear()
    file.write_bytes(content)
    assert_flush_delivers(job, fake_atlas)
    assert fake_atlas.mutated("CREATE") + fake_atlas.mutated("DELETE") == []


@pytest.mark.parametrize("fault", [HANG, 503])
def test_an_atlas_that_never_takes_it_does_not_hold_the_job(job, fake_atlas, fault):
    fake_atlas.front.inject(fault, times=None)
    job.attach(fake_atlas.conf, flush_timeout="2s", request_timeout="1h")
    job.copy()
    wait_for(lambda: fake_atlas.requests)
    assert job.call("detach")["pending"] == 1
    assert len(job.driver.said().warnings) == 1
    wait_for(lambda: not job.workers())

    fake_atlas.front.heal()
    assert_flush_delivers(job, fake_atlas)


def test_the_spooled_copy_is_withdrawn_once_atlas_is_back(job, fake_atlas):
    with fake_atlas.front.down():
        job.attach(fake_atlas.conf)
        job.copy()
        job.call("flush")
        assert len(list(job.spool.iterdir())) == 1
    assert job.call("detach")["delivered"] == 1
    assert list(job.spool.iterdir()) == []


@pytest.mark.parametrize(
    ("script", "cause"),
    [(None, "No such file"), ("echo 'Python 3.6.8 is too old' >&2; exit 1", "3.6.8 is too old")],
)
def test_without_a_usable_python_records_go_to_the_spool(job, fake_atlas, script, cause):
    job.attach(fake_atlas.conf, python=job.script(script) if script else job.folder / "absent")
    job.copy()
    assert job.call("detach")["lost"] == 0
    (warning,) = job.driver.said().warnings
    assert cause in warning
    assert "spark.atlas.python" in warning
    (file,) = job.spool.iterdir()
    # It was detached before the application's end, so it may have missed statements.
    assert json.loads(file.read_text().partition("\n")[0])["end"] == 0
    assert_flush_delivers(job, fake_atlas)


def test_a_killed_worker_is_restarted_with_what_it_had_not_stored(job):
    job.attach(python=job.script(f'echo "a wrapper may talk"; exec {sys.executable} "$@"'))
    job.call("status")
    (worker,) = job.workers()
    worker.send_signal(signal.SIGSTOP)
    job.copy()
    worker.kill()

    counts = job.call("detach")
    assert (counts["captured"], counts["spooled"], counts["lost"]) == (1, 0, 0)
    assert job.edges() == {job.COPY_EDGE}
    (warning,) = job.driver.said().warnings
    assert "restarted" in warning


def test_a_worker_that_keeps_dying_is_given_up(job, fake_atlas):
    job.attach(fake_atlas.conf, python=job.script("kill -9 $$"))
    job.copy()
    job.call("detach")
    assert "keeps dying" in job.driver.said().warnings[-1]
    assert_flush_delivers(job, fake_atlas)


def test_a_frozen_worker_is_ended_at_the_deadline(job, fake_atlas):
    job.attach(fake_atlas.conf, flush_timeout="2s")
    job.driver.run("handle.flush(60)")
    (worker,) = job.workers()
    worker.send_signal(signal.SIGSTOP)
    job.copy()
    job.call("detach")
    wait_for(lambda: not job.workers())
    (warning,) = job.driver.said().warnings
    assert "flushTimeout" in warning
    assert_flush_delivers(job, fake_atlas)


def test_events_that_spark_dropped_are_reported(job):
    job.attach()
    registry = "spark.sparkContext._jsc.sc().listenerBus().metrics().metricRegistry()"
    job.driver.run(f"dropped = {registry}.counter('queue.shared.numDroppedEvents'); dropped.inc()")
    job.call("detach")
    job.driver.run("dropped.dec()")
    (warning,) = job.driver.said().warnings
    assert "Spark dropped 1 events" in warning


def test_a_store_that_cannot_be_made_gives_way_to_the_spool(job, fake_atlas):
    (job.folder / "file").touch()
    job.attach(fake_atlas.conf, store=job.folder / "file/store.db")
    job.copy()
    job.call("detach")
    (warning,) = job.driver.said().warnings
    assert "spark.atlas.store" in warning
    assert_flush_delivers(job, fake_atlas)


def test_a_locked_store_gives_way_to_the_spool(job, fake_atlas):
    Store(job.store).close()
    with closing(sqlite3.connect(job.store)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        job.attach(fake_atlas.conf, flush_timeout="2s")
        job.copy()
        assert job.call("detach")["lost"] == 0
    assert_flush_delivers(job, fake_atlas)


def test_a_spool_that_cannot_be_written_moves_beside_the_store(job):
    job.attach(python=job.folder / "absent", spool="nosuchfs://host/spool")
    job.copy()
    job.call("detach")
    assert f"{job.store}-spool on the driver is used" in job.driver.said().warnings[-1]
    job.flush_on_gateway({"SPARK_ATLAS_STORE": job.store})
    assert job.edges() == {job.COPY_EDGE}


def test_a_spool_that_ends_with_the_pod_is_warned_of(job):
    job.driver.run("conf = spark.sparkContext._jsc.sc().conf()")
    job.driver.run("conf.set(key, 'true')", key="spark.kubernetes.submitInDriver")
    try:
        job.attach(python=job.folder / "absent", spool="")
    finally:
        job.driver.run("conf.remove(key)")
    job.copy()
    job.call("detach")
    assert "pod's disk" in job.driver.said().warnings[-1]


def test_the_default_spool_is_in_the_home_on_the_clusters_file_system(job, fake_atlas):
    # ViewFs is a Hadoop file system that needs no server: it mounts a local folder as /user.
    homes = job.folder / "homes"
    homes.mkdir()
    cluster = {
        "spark.hadoop.fs.defaultFS": "viewfs://site/",
        "spark.hadoop.fs.viewfs.mounttable.site.link./user": homes.as_uri(),
    }
    job.driver.run("conf = spark.sparkContext._jsc.sc().conf()")
    job.driver.run("for pair in cluster.items(): conf.set(*pair)", cluster=cluster)
    try:
        job.attach(fake_atlas.conf, python=job.folder / "absent", spool="")
    finally:
        job.driver.run("for key in cluster: conf.remove(key)")
    job.copy()
    job.call("detach")
    (file,) = homes.glob("*/.spark-atlas-bridge/spool/*.jsonl")
    damaged = file.with_name("0.jsonl")
    damaged.write_text("{")

    defaults = "".join(f"{key} {value}\n" for key, value in cluster.items())
    (job.folder / "spark-defaults.conf").write_text(defaults)
    gateway = {**fake_atlas.environ, "SPARK_CONF_DIR": job.folder, "SPARK_ATLAS_SPOOL": ""}
    done = job.flush_on_gateway(gateway, check=False)

    assert fake_atlas.column_edges("raw.copy") == COPIED
    assert done.returncode == 1
    assert "viewfs://site/user/" in done.stderr
    assert "0.jsonl is kept" in done.stderr
    assert list(file.parent.glob("*.jsonl")) == [damaged]


OVERFLOWING_FILTER = """
package sparkatlasbridge;
final class EventFilter {
    Object pick(Object event) { return pick(event); }
}
"""


@pytest.mark.parametrize(
    ("name", "source", "error"),
    [
        ("Supervisor", None, "NoClassDefFoundError"),
        ("PlanWalk", None, "NoClassDefFoundError"),
        pytest.param("EventFilter", OVERFLOWING_FILTER, "StackOverflowError", id="on the bus"),
    ],
)
def test_an_error_in_our_code_leaves_spark_running(job, name, source, error):
    broken, entry = job.folder / "broken.jar", f"sparkatlasbridge/{name}.class"
    with zipfile.ZipFile(listener_jar()) as whole, zipfile.ZipFile(broken, "w") as part:
        for other in set(whole.namelist()) - {entry}:
            part.writestr(other, whole.read(other))
        if source:
            (job.folder / f"{name}.java").write_text(source)
            compiling = ["javac", "-source", "8", "-target", "8", "-d", ".", f"{name}.java"]
            subprocess.run(compiling, cwd=job.folder, check=True, capture_output=True)
            part.write(job.folder / entry, entry)
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path
        from unittest.mock import patch
        from spark_atlas_bridge.runtime import attach as module

        def run():
            uncached = module._listener_class.__wrapped__
            with patch.multiple(module, build_jar=lambda: Path(jar), _listener_class=uncached):
                with attach(spark, store=store):
                    spark.sql(statement)
                    spark.sql(statement)

        # py4j remembers methods by their class's name, for each thread.
        ThreadPoolExecutor().submit(run).result()
    """
    job.driver.run(code, jar=broken, store=job.store, statement=job.COPY)
    job.copy()
    (warning,) = job.driver.said().warnings
    assert error in warning
