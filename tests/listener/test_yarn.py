"""Cluster mode on a real YARN and HDFS, set up as docs/deploy.md says."""

import sys
from pathlib import Path

import pytest

from tests.support import yarn
from tests.support.atlas_server import PASSWORD
from tests.support.loopback import HOST
from tests.support.spark import Finished, Spark, cli

pytestmark = pytest.mark.servers

JOB = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("CREATE TABLE source (id INT) USING parquet")
spark.sql("CREATE TABLE delivered USING parquet AS SELECT id FROM source")
spark.sql("CREATE TABLE refused USING parquet AS SELECT id FROM delivered")
"""


def test_what_atlas_does_not_take_outlives_the_container_on_hdfs(tmp_path, fake_atlas):
    conf = {
        **fake_atlas.conf,
        "spark.master": "yarn",
        "spark.submit.deployMode": "cluster",
        "spark.executor.instances": 1,
        "spark.yarn.report.interval": "200ms",
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": HOST,
        "spark.yarn.appMasterEnv.PYSPARK_PYTHON": Path(sys.executable).resolve(),
        "spark.executorEnv.SPARK_LOCAL_IP": HOST,
        "spark.executor.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.files": tmp_path / "atlas-password",
        "spark.atlas.passwordFile": "atlas-password",
    }
    spark = Spark(tmp_path / "gateway", conf)
    spark.conf["spark.yarn.jars"] = f"local:{spark.home}/jars/*"
    spark.conf["spark.sql.warehouse.dir"] = "/warehouse"
    for name in "password", "store", "spool":
        del spark.conf[f"spark.atlas.{name}"]
    (tmp_path / "atlas-password").write_text(PASSWORD)
    fake_atlas.front.inject(400, times=None, when=lambda request: b"refused" in request.body)

    with yarn.running(tmp_path / "cluster") as hadoop:
        spark.environment["HADOOP_CONF_DIR"] = str(hadoop)
        spark.submit(JOB)
        (log,) = tmp_path.glob("cluster/logs/*/container_*_000001/stderr")
        (line,) = Finished(0, "", log.read_text()).closing_lines
        assert line.startswith("captured 2, delivered 1,")
        assert "flush --spool hdfs://" in line

        fake_atlas.front.heal()
        gateway = {**spark.environment, **fake_atlas.environ, "SPARK_ATLAS_STORE": spark.store}
        cli("flush", environment=gateway)

    assert fake_atlas.column_edges("default.delivered", "default.refused") == {
        ("default.source.id", "default.delivered.id"),
        ("default.delivered.id", "default.refused.id"),
    }
