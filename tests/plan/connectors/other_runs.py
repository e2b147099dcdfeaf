"""The connectors that need no server. Each has a Spark of its own, as their extensions clash."""

import os
import subprocess
from functools import partial
from unittest import mock

import javaproperties

from tests.plan.connectors.runs import HERE, PRELUDE, Ran
from tests.support import lakehouses
from tests.support.recording import Job, run_jobs
from tests.support.recording.cases import load_cases
from tests.support.spark import spark_home

_SCHEMA = [
    "CREATE DATABASE h",
    "CREATE TABLE h.raw USING parquet AS SELECT 1 AS n, 2.0D AS price, 3L AS at, 'Oslo' AS city",
]
_HUDI_PRELUDE = """
trips = spark.table("h.raw").selectExpr("n AS id", "price AS fare", "at AS ts", "city")
keys = {
    "hoodie.table.name": "saved",
    "hoodie.datasource.write.recordkey.field": "id",
    "hoodie.datasource.write.precombine.field": "ts",
    "hoodie.datasource.write.partitionpath.field": "city",
}
"""
_LEDGER = "com.example.ledger.Ledger"
FILES = {"hudi": ["hudi"], "hudi-on-hive": ["hudi"], "paimon": ["paimon", "unknown"]}


def cases(run):
    return [case for name in FILES[run] for case in load_cases(HERE / f"{name}.txt")]


def hudi(folder, chosen, hive=False):
    # Hudi reads this file for every writer; a session's settings reach only its SQL.
    (folder / "hudi-defaults.conf").write_text(javaproperties.dumps(lakehouses.HUDI_DEFAULTS))
    settings = [f"SET {key} = {value}" for key, value in lakehouses.HUDI_DEFAULTS.items() if value]
    prelude = f"{_HUDI_PRELUDE}keys |= {lakehouses.HUDI_DEFAULTS}\n"
    jars = lakehouses.hudi_jars()
    with mock.patch.dict(os.environ, HUDI_CONF_DIR=str(folder)):
        return _run(folder, chosen, lakehouses.HUDI_CONF, jars, settings, prelude, hive)


def paimon(folder, chosen):
    jars = [*lakehouses.paimon_jars(), *lakehouses.excel_jars(), _ledger_jar(folder)]
    return _run(folder, chosen, lakehouses.paimon_conf(folder), jars)


RUNS = {"hudi": hudi, "hudi-on-hive": partial(hudi, hive=True), "paimon": paimon}


def _ledger_jar(folder):
    spark, classes = spark_home(lakehouses.SPARK_VERSION) / "jars/*", folder / "ledger"
    javac = ["javac", "--release", "8", "-nowarn", "-proc:none", "-cp", spark, "-d", classes]
    subprocess.run([*javac, HERE / "Ledger.java"], check=True)
    services = classes / "META-INF/services"
    services.mkdir(parents=True)
    (services / "org.apache.spark.sql.sources.DataSourceRegister").write_text(_LEDGER)
    subprocess.run(["jar", "cf", folder / "ledger.jar", "-C", classes, "."], check=True)
    return folder / "ledger.jar"


def _run(folder, chosen, conf, jars, settings=(), prelude="", hive=False):
    prelude = f"{PRELUDE}{prelude}folder = {str(folder)!r}\n"
    jobs = [case.job._replace(code=prelude + case.job.code) for case in chosen]
    jobs.insert(0, Job("schema", [*settings, *_SCHEMA]))
    options = {"jars": jars, "hive": hive, "version": lakehouses.SPARK_VERSION}
    return Ran(folder, "no database", run_jobs(folder, jobs, conf, **options))
