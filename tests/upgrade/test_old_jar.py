"""Jobs that still have the jar of release 0.1.0, beside a store that a newer one has upgraded."""

import pytest

from spark_atlas_bridge.runtime import launch
from spark_atlas_bridge.store import Store
from tests.support.spark import Spark

pytestmark = pytest.mark.spark

JOB = """
import sqlite3, subprocess, sys, time
from contextlib import closing
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE TABLE source USING parquet AS SELECT 1 AS id")
spark.sql("CREATE TABLE tmp_rows USING parquet AS SELECT id FROM source")
while True:
    time.sleep(0.1)
    with closing(sqlite3.connect("store.db")) as store:
        if store.execute("SELECT 1 FROM sqlite_master WHERE name = 'held'").fetchall():
            if store.execute("SELECT 1 FROM held").fetchall():
                break
subprocess.check_call([sys.executable, *"-m spark_atlas_bridge status --store store.db".split()])
spark.sql("CREATE TABLE during USING parquet AS SELECT id FROM tmp_rows")
spark.sql("DROP TABLE tmp_rows")
spark.stop()

spark = SparkSession.builder.getOrCreate()
spark.range(1).write.saveAsTable("next_source")
spark.table("next_source").write.saveAsTable("afterwards")
spark.stop()
"""


def test_an_old_jar_spools_and_loses_nothing(tmp_path, released, fake_atlas):
    """Its first application has the store open while it is upgraded, and its second meets it so."""
    conf = {**fake_atlas.conf, "spark.extraListeners": launch.LISTENER}
    spark = Spark(tmp_path, conf, jars=[released.jar()], listener=False)

    run = spark.submit(JOB, timeout=180)

    assert ["spooled unread: 2." in line for line in run.closing_lines] == [True, True]
    assert any("newer spark-atlas-bridge" in warning for warning in run.warnings)
    spark.environment |= fake_atlas.environ
    spark.cli("flush")
    assert list(spark.spool.glob("*.jsonl")) == []
    assert fake_atlas.column_edges("default.during", "default.afterwards") == {
        ("default.source.id", "default.during.id"),
        ("default.next_source.id", "default.afterwards.id"),
    }
    assert fake_atlas.get("default.tmp_rows") is None
    with Store(spark.store) as store:
        assert not store.holds.is_any()
