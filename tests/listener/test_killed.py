"""A driver and its worker get SIGKILL, and their disk is lost with them."""

import os
import shutil
import signal
import subprocess

import pytest

from spark_atlas_bridge.store.liveness import is_running
from tests.support.fake_http import HANG
from tests.support.spark import Spark, cli, wait_for, workers

pytestmark = pytest.mark.spark

JOB = """
import time
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE TABLE source (id INT) USING parquet")
spark.sql("CREATE TABLE plain USING parquet AS SELECT id FROM source")
spark.sql("CREATE TABLE tmp_held USING parquet AS SELECT id FROM source")
print("written", flush=True)
time.sleep(600)
"""


def spooled(folder):
    texts = []
    for path in folder.glob("*.jsonl"):
        try:
            texts.append(path.read_text())
        except FileNotFoundError:  # the job has replaced it
            return ""
    return "".join(texts)


def test_neither_a_held_write_nor_an_undelivered_one_is_lost(tmp_path, fake_atlas):
    fake_atlas.front.inject(HANG, times=None)
    spool, disk = tmp_path / "spool", tmp_path / "driver"
    conf = {"spark.atlas.spool": spool, "spark.atlas.requestTimeout": "1h"}
    spark = Spark(disk, fake_atlas.conf | conf)
    command = spark.command("spark-submit", spark.file(JOB))
    with spark.started(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as jvm:
        assert "written\n" in jvm.stdout
        wait_for(lambda: all(name in spooled(spool) for name in ("plain", "tmp_held")), seconds=10)
        other = {"SPARK_ATLAS_STORE": tmp_path / "other.db"}
        copy = shutil.copytree(spool, tmp_path / "copy")
        alive = cli("flush", "--spool", copy, environment=other, check=False)
        assert "Held: 1 change to default.tmp_held" in alive.stderr
        (worker,) = workers(jvm.pid)
        jvm.send_signal(signal.SIGSTOP)  # so that it starts no other
        worker.kill()
        os.killpg(jvm.pid, signal.SIGKILL)
    wait_for(lambda: not is_running(worker.pid))  # or it could still write to the disk
    shutil.rmtree(disk)
    fake_atlas.front.heal()

    gateway = {**fake_atlas.environ, "SPARK_ATLAS_STORE": tmp_path / "gateway.db"}
    done = cli("flush", "--spool", spool, environment=gateway)

    assert done.stdout.endswith("pending 0, failed 0.\n")
    assert fake_atlas.column_edges("default.plain", "default.tmp_held") == {
        ("default.source.id", "default.plain.id"),
        ("default.source.id", "default.tmp_held.id"),
    }
    assert list(spool.glob("*.jsonl")) == []


def test_a_staging_table_leaves_the_spool_when_it_is_dropped(job, fake_atlas):
    job.attach(fake_atlas.conf)
    job.driver.sql("CREATE TABLE raw.tmp_ids USING parquet AS SELECT id FROM raw.orders")
    wait_for(lambda: "tmp_ids" in spooled(job.spool), seconds=10)
    job.driver.sql("INSERT OVERWRITE raw.copy SELECT id FROM raw.tmp_ids", "DROP TABLE raw.tmp_ids")
    wait_for(lambda: not list(job.spool.iterdir()))
    assert fake_atlas.column_edges("raw.copy") == {("raw.orders.id", "raw.copy.id")}


def test_with_no_python_a_record_is_spooled_within_seconds(job):
    job.attach(python=job.folder / "absent")
    job.copy()
    wait_for(lambda: '"copy"' in spooled(job.spool), seconds=10)


def test_a_mistyped_spool_on_a_hadoop_file_system_is_an_error(tmp_path):
    mount = f"spark.hadoop.fs.viewfs.mounttable.site.link./user {tmp_path.as_uri()}\n"
    (tmp_path / "spark-defaults.conf").write_text(mount)
    gateway = {"SPARK_CONF_DIR": tmp_path, "SPARK_ATLAS_STORE": tmp_path / "store.db"}
    done = cli("flush", "--spool", "viewfs://site/user/typo", environment=gateway, check=False)
    assert done.returncode == 1
    assert "There is no spool at viewfs://site/user/typo" in done.stderr
