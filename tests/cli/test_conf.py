"""`conf >> spark-defaults.conf`, through a real shell's redirection."""

import os
import shutil
import subprocess
import sys

import javaproperties
import pytest

from spark_atlas_bridge.runtime.launch import LISTENER
from tests.support.importing import Importer
from tests.support.spark import Spark, spark_home

KEY = "spark.extraListeners"
CONF = f"{sys.executable} -m spark_atlas_bridge conf"
LOGGING = """
appender.console.type=Console
appender.console.name=console
appender.console.target=SYSTEM_ERR
rootLogger.level=warn
rootLogger.appenderRef.console.ref=console
logger.stats.name=org.apache.spark.scheduler.StatsReportListener
logger.stats.level=info
"""


def shell(line, **environ):
    environ = os.environ | {name: str(value) for name, value in environ.items()}
    return subprocess.run(["sh", "-c", line], env=environ, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("content", "listeners"),
    [
        (f"{KEY}=a.A\r\nspark.x 1", "a.A,"),
        (f"{KEY} old.One\n{KEY} : a.A, \\\n  b.B,\n#{KEY} c.C\nspark.x 1\\", "a.A,b.B,"),
        (f"spark.x=1\n{KEY}", ""),
    ],
)
def test_appending_changes_nothing_else_and_twice_is_once(tmp_path, content, listeners):
    file = tmp_path / "of another spark.conf"
    file.write_bytes(content.encode())
    (tmp_path / "spark-defaults.conf").write_text(f"{KEY} not.This")
    line = f'{CONF} --cluster prod >> "$FILE"'
    shell(line, FILE=file, SPARK_CONF_DIR=tmp_path)
    once = file.read_bytes()
    assert javaproperties.loads(once) == {
        KEY: listeners + LISTENER,
        "spark.x": "1",
        "spark.atlas.cluster": "prod",
    }
    assert "already" in shell(line, FILE=file).stderr
    assert file.read_bytes() == once


def test_through_a_pipe_the_listeners_are_those_of_this_hosts_spark(tmp_path):
    file = tmp_path / "spark-defaults.conf"
    file.write_text(f"{KEY} {LISTENER},a.A")
    shell(f'{CONF} | tee -a "$FILE"', FILE=file, SPARK_CONF_DIR=tmp_path)
    assert javaproperties.loads(file.read_text()) == {KEY: f"{LISTENER},a.A"}


def test_a_file_that_cannot_be_read_is_left_alone(tmp_path):
    file = tmp_path / "spark-defaults.conf"
    file.write_bytes(content := f"{KEY} a.A".encode("utf-16"))
    done = shell(f'{CONF} >> "$FILE"', FILE=file)
    assert (done.returncode, file.read_bytes()) == (1, content)
    assert "not UTF-8" in done.stderr


@pytest.mark.servers
def test_spark_runs_the_sites_listener_and_ours_after_the_documented_steps(tmp_path):
    spark = Spark(tmp_path, listener=False)
    spark.home = home = tmp_path / "spark"
    shutil.copytree(spark_home() / "bin", home / "bin")
    shutil.copytree(spark_home() / "jars", home / "jars", copy_function=os.symlink)
    (home / "conf").mkdir()
    theirs = "org.apache.spark.scheduler.StatsReportListener"
    (home / "conf/log4j2.properties").write_text(LOGGING)
    site = "\r\n".join(f"{key}={value}" for key, value in (spark.conf | {KEY: theirs}).items())
    (home / "conf/spark-defaults.conf").write_bytes(site.encode())
    spark.environment |= {"SPARK_HOME": str(home), "SPARK_CONF_DIR": str(home / "conf")}
    program = f"{sys.executable} -m spark_atlas_bridge"
    append = f"{program} conf --cluster prod >> $SPARK_HOME/conf/spark-defaults.conf"
    steps = f"{program} jar -o $SPARK_HOME/jars && {append} && {append}"
    assert shell(steps, SPARK_HOME=home).returncode == 0
    done = spark.sql(
        "-e",
        "CREATE TABLE s (id INT); INSERT INTO s VALUES (1); CREATE TABLE t AS SELECT id FROM s",
    )
    assert "Finished stage" in done.stderr
    assert Importer(spark.store).edges() == {"default.t.id <- default.s.id"}
