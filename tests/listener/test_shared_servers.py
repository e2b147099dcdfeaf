"""The Thrift and Connect servers, started as the docs say, under the clients that sites use."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import loopback
from tests.support.pip import installed
from tests.support.spark import Spark, spark_version, wait_for

pytestmark = pytest.mark.servers

MODELS = {
    "staged": "{{ config(materialized='view') }} select id, lower(email) as email from raw.people",
    "hashed": "{{ config(materialized='ephemeral') }}"
    " select id, md5(email) as digest from {{ ref('staged') }}",
    "people": "{{ config(materialized='table', file_format='parquet') }}"
    " select s.id, s.email, h.digest"
    " from {{ ref('staged') }} s join {{ ref('hashed') }} h on s.id = h.id",
    "visits": "{{ config(materialized='incremental', file_format='parquet') }}"
    " select email as visitor from {{ ref('people') }}"
    " {% if is_incremental() %} where id > 0 {% endif %}",
}
EDGES = {
    ("raw.people.id", "shop.staged.id"),
    ("raw.people.email", "shop.staged.email"),
    ("shop.staged.id", "shop.people.id"),
    ("shop.staged.email", "shop.people.email"),
    ("shop.staged.email", "shop.people.digest"),
    ("shop.people.email", "shop.visits.visitor"),
}
PYHIVE = """
import sys
from pyhive import hive
connection = hive.connect("127.0.0.1", int(sys.argv[1]), username="ann")
for statement in sys.argv[2:]:
    try:
        connection.cursor().execute(statement)
    except hive.OperationalError:
        print("failed")
connection.close()
"""


@contextmanager
def serving(spark, command, port):
    """Yields a function that stops the server as its own script does, and returns its log."""
    log = spark.folder / "server.log"
    with log.open("w") as output, spark.started(command, stdout=output, stderr=output) as server:

        def stop():
            server.terminate()
            server.wait(60)
            return log.read_text()

        wait_for(lambda: server.poll() is not None or loopback.listens(port), 180)
        assert server.poll() is None, log.read_text()[-3000:]
        yield stop


def options(conf):
    listener = {"spark.extraListeners": "sparkatlasbridge.AtlasListener"}
    return [
        part for key, value in (listener | conf).items() for part in ("--conf", f"{key}={value}")
    ]


def client(*arguments, folder):
    """Python with dbt and PyHive, which calls nobody but our server."""
    # Later releases of dbt-core download a program of their own while they are installed.
    packages = installed("dbt-spark[PyHive]==1.9.*", "dbt-core==1.10.*")
    environment = {"PYTHONPATH": str(packages), "DO_NOT_TRACK": "1", "PATH": os.defpath}
    command = [sys.executable, "-S", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def write_project(folder, port):
    (folder / "models").mkdir(parents=True)
    for name, text in MODELS.items():
        (folder / f"models/{name}.sql").write_text(text)
    flags = {"send_anonymous_usage_stats": False, "version_check": False}
    output = {"type": "spark", "method": "thrift", "host": "127.0.0.1", "port": port}
    output |= {"schema": "shop", "user": "dbt", "threads": 2, "poll_interval": 0}
    profile = {"shop": {"target": "test", "outputs": {"test": output}}}
    project = {"name": "shop", "profile": "shop", "flags": flags}
    (folder / "profiles.yml").write_text(json.dumps(profile))
    (folder / "dbt_project.yml").write_text(json.dumps(project))


def test_dbt_runs_twice_on_the_thrift_server(real_atlas, tmp_path, cli):
    (port,) = loopback.free_ports(1)
    spark = Spark(tmp_path, hive=True)
    del spark.conf["spark.extraListeners"]
    # What start-thriftserver.sh runs. The pyspark package comes without that script.
    command = spark.command(
        "spark-submit",
        *("--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"),
        *("--name", "Thrift JDBC/ODBC Server", *options(real_atlas.conf), "spark-internal"),
        *("--hiveconf", "hive.server2.thrift.bind.host=127.0.0.1"),
        *("--hiveconf", f"hive.server2.thrift.port={port}"),
    )
    project = tmp_path / "project"
    write_project(project, port)

    def run(*statements):
        return client("-c", PYHIVE, port, *statements, folder=project)

    with serving(spark, command, port) as stop:
        run("SHOW DATABASES")  # the end of this session closes the class loader of --jars
        run(
            "CREATE DATABASE raw", "CREATE TABLE raw.people USING parquet AS SELECT 1 id, 'A' email"
        )
        for _ in range(2):
            client("-m", "dbt.cli.main", "run", folder=project)
        client("-m", "dbt.cli.main", "docs", "generate", folder=project)  # it compiles too
        run("SET spark.atlas.job = by.hand", "CREATE TABLE raw.ids AS SELECT id FROM raw.people")
        assert run("INSERT INTO raw.ids SELECT gone FROM raw.people") == "failed\n"
        run("CREATE TABLE raw.late AS SELECT id FROM raw.ids")
        log = stop()

    assert "spark-atlas-bridge WARN" not in log
    assert "spark-atlas-bridge: captured 9, delivered 9, " in log
    assert "failed 1, pending 0." in log
    assert real_atlas.column_edges("shop.staged", "shop.people", "shop.visits") == EDGES
    assert {each["outputs"][0]: each["job"] for each in spark.export()} == {
        "raw.people": "Thrift JDBC/ODBC Server",
        "shop.staged": "model.shop.staged",
        "shop.people": "model.shop.people",
        "shop.visits": "model.shop.visits",
        "raw.ids": "by.hand",
        "raw.late": "Thrift JDBC/ODBC Server",
    }
    for model in ("staged", "people", "visits"):
        (process,) = real_atlas.processes(f"shop.{model}")
        assert f"model.shop.{model}" in json.dumps(process)
    assert "UNRESOLVED_COLUMN" in spark.cli("why", "raw.ids", check=False).stdout

    def models(processes):
        return {
            (each["job"], *each["outputs"], *each["inputs"]): [
                (column["target"], column["sources"]) for column in each["columns"]
            ]
            for each in processes
            if each["job"].startswith("model.")
        }

    cli("load", project)
    assert models(cli.json("export")) == models(spark.export())
    assert cli.json("load", project, "--store", spark.store)[0]["new_processes"] == 0


def test_a_declarative_pipeline_on_the_connect_server(fake_atlas, tmp_path):
    if spark_version() < (4, 1):
        pytest.skip("this Spark has no declarative pipelines")
    (port,) = loopback.free_ports(1)
    spark = Spark(tmp_path)
    del spark.conf["spark.extraListeners"]
    # What start-connect-server.sh runs, without a daemon between us and it.
    address = {"spark.connect.grpc.binding.address": "127.0.0.1"}
    address["spark.connect.grpc.binding.port"] = port
    command = spark.command(
        "spark-submit",
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(*options(fake_atlas.conf | address), "spark-internal"),
    )
    (tmp_path / "steps").mkdir()
    (tmp_path / "steps/all.sql").write_text(
        "CREATE MATERIALIZED VIEW people AS SELECT string(id) AS email FROM range(1);"
        "CREATE MATERIALIZED VIEW gold AS SELECT email FROM people;"
        "CREATE VIEW shown AS SELECT email FROM gold;"
    )
    spec = {"name": "demo", "storage": f"file://{tmp_path}/state"}
    spec["libraries"] = [{"glob": {"include": "steps/**"}}]
    (tmp_path / "spark-pipeline.yml").write_text(json.dumps(spec))
    with serving(spark, command, port) as stop:
        environment = {**spark.environment, "SPARK_REMOTE": f"sc://127.0.0.1:{port}"}
        pipeline = [sys.executable, "-m", "pyspark.pipelines.cli", "run"]
        subprocess.run(pipeline, cwd=tmp_path, env=environment, check=True)
        log = stop()

    assert "spark-atlas-bridge WARN" not in log
    assert fake_atlas.column_edges("default.gold", "default.shown") == {
        ("default.people.email", "default.gold.email"),
        ("default.gold.email", "default.shown.email"),
    }
