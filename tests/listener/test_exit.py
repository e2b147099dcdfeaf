"""The end of a job: its exit code is its own, and its last write is kept."""

import os
import signal
import subprocess

import pytest

from spark_atlas_bridge.destinations import atlas
from tests.support import values
from tests.support.fake_http import HANG
from tests.support.spark import Finished, Spark, wait_for, workers

pytestmark = pytest.mark.spark

WRITE = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE TABLE source (id INT) USING parquet")
spark.table("source").write.saveAsTable("last")
"""
WRITTEN = {("default.source.id", "default.last.id")}


def test_a_job_that_fails_on_a_driver_whose_first_python_is_unusable(tmp_path, fake_atlas):
    spark = Spark(tmp_path, fake_atlas.conf)
    # It runs the job, but not the worker, as a Python that is too old would.
    old = tmp_path / "python-old"
    old.write_text(f'#!/bin/sh\n[ "$1" != -I ] && exec {spark.environment["PYSPARK_PYTHON"]} "$@"')
    old.chmod(0o700)
    spark.conf["spark.pyspark.driver.python"] = old

    run = spark.submit(WRITE + "raise SystemExit(7)", check=False)

    assert (run.returncode, run.warnings) == (7, [])
    assert fake_atlas.column_edges("default.last") == WRITTEN


def test_sigterm_to_the_process_group_while_atlas_hangs(tmp_path, fake_atlas):
    fake_atlas.front.inject(HANG, times=None)
    patience = {"spark.atlas.flushTimeout": "4s", "spark.atlas.requestTimeout": "1h"}
    spark = Spark(tmp_path, {**fake_atlas.conf, **patience})
    program = spark.file(WRITE + "print('written', flush=True)\nimport time; time.sleep(600)")
    command = spark.command("spark-submit", program)
    log = tmp_path / "stderr.log"
    with log.open("w") as file, spark.started(command, stdout=subprocess.PIPE, stderr=file) as jvm:
        assert "written\n" in jvm.stdout
        (worker,) = workers(jvm.pid)
        os.killpg(jvm.pid, signal.SIGTERM)
        # Sooner than the 30 s after which Spark's own shutdown would give up on us.
        run = Finished(jvm.wait(timeout=25), "", log.read_text())

    assert run.returncode in (128 + signal.SIGTERM, -signal.SIGTERM)
    assert "pending 1" in run.closing_lines[0]
    assert len(run.warnings) == 1
    wait_for(lambda: not worker.is_running() or worker.status() == "zombie", seconds=10)
    fake_atlas.front.heal()
    spark.store.unlink()
    spark.environment |= fake_atlas.environ
    spark.cli("flush")
    assert fake_atlas.column_edges("default.last") == WRITTEN


@pytest.mark.parametrize("python", ["", "absent"])
def test_an_edited_job_retires_its_old_flow_when_it_ends(tmp_path, fake_atlas, python):
    earlier = values.run(job="nightly")
    yesterday = values.overwrite("default.last", {"id": "default.old.id"}, earlier)
    atlas.connect(fake_atlas.settings()).deliver([yesterday])
    assert fake_atlas.column_edges("default.last") == {("default.old.id", "default.last.id")}

    conf = {"spark.atlas.job": "nightly", "spark.atlas.python": python}
    spark = Spark(tmp_path, fake_atlas.conf | conf)
    spark.submit(WRITE)
    if python:
        spark.environment |= fake_atlas.environ
        spark.cli("flush")

    assert fake_atlas.column_edges("default.last") == WRITTEN
