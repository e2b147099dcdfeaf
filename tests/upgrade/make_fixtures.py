"""Has release 0.1.0 write tests/fixtures/upgrade on real Spark.

Run it with `python -m tests.upgrade.make_fixtures`.
"""

import gzip
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from spark_atlas_bridge.runtime import launch
from tests.support import driver as drivers
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import Reply
from tests.support.spark import Spark, wait_for
from tests.upgrade.released import Released

FIXTURES = Path(__file__).parents[1] / "fixtures/upgrade"
SITE = Path("/tmp/site")  # the fixtures name it, so it is the same everywhere
QUESTIONS = (
    "export",
    "export --all",
    "upstream dw.report",
    "upstream dw.report.total",
    "downstream raw.orders.amount",
    "downstream raw.rates2",
    *(f"why dw.{name}" for name in ("daily", "shared", "refused", "pending", "failing", "copy")),
    "status",
)

_SESSION = """
from pyspark.sql import SparkSession
spark.stop()
builder = SparkSession.builder
for key, value in conf.items():
    builder = builder.config(key, value)
spark = builder.getOrCreate()
"""
_SOURCES = ("orders", "rates0", "rates1", "rates2")
_TARGETS = ("daily", "log", "shared", "loaded", "mixed", "refused", "pending", "failing", "held")
_SETUP = (
    "CREATE DATABASE raw",
    "CREATE DATABASE dw",
    *(f"CREATE TABLE raw.{name} USING parquet AS SELECT 1 id, 2 amount" for name in _SOURCES),
    *(f"CREATE TABLE dw.{name} (id INT, amount INT) USING parquet" for name in _TARGETS),
    "CREATE VIEW dw.report AS SELECT id, sum(amount) AS total FROM dw.daily GROUP BY id",
    "CREATE TABLE dw.first_name USING parquet AS SELECT * FROM raw.orders",
    "CREATE TABLE dw.live USING parquet AS SELECT * FROM raw.rates0",
    "INSERT INTO dw.mixed SELECT * FROM raw.rates0",
    "INSERT INTO dw.pending SELECT * FROM raw.rates0",
    "CREATE TABLE dw.copy LIKE dw.shared",
)
_SHARED = "INSERT INTO dw.shared SELECT * FROM raw.orders"


def _daily(rates):
    return (
        "INSERT OVERWRITE dw.daily SELECT o.id, o.amount * r.amount"
        f" FROM raw.orders o JOIN raw.{rates} r ON o.id = r.id"
    )


def _night(number):
    folder = f"{SITE}/exports/2031/03/0{number}"
    return (
        f"INSERT OVERWRITE DIRECTORY '{folder}' USING parquet SELECT * FROM raw.orders",
        f"INSERT INTO dw.loaded SELECT * FROM parquet.`{folder}`",
    )


def _run_jobs(driver, atlas):
    def job(name, *statements, **settings):
        settings = {"job": name, "cluster": "prod", "python": "python3", **settings}
        conf = atlas.conf | {f"spark.atlas.{key}": str(value) for key, value in settings.items()}
        driver.run(_SESSION, conf={**conf, "spark.extraListeners": launch.LISTENER})
        driver.sql(*statements)

    def end():
        driver.run("spark.stop()")

    job("setup", *_SETUP)
    job("nightly", _daily("rates0"), *_night(1), python="/bin/false")
    job("nightly", _daily("rates1"), "INSERT INTO dw.log SELECT * FROM raw.rates1", *_night(2))
    job("other", _SHARED, "ALTER TABLE dw.first_name RENAME TO dw.renamed")
    driver.run("""
        import contextlib
        with contextlib.suppress(Exception):
            spark.sql("INSERT INTO dw.failing SELECT id, raise_error('no') FROM raw.orders")
    """)
    job("nightly", _daily("rates2"), "INSERT INTO dw.log SELECT * FROM raw.rates2", *_night(3))
    driver.sql(_SHARED, "INSERT OVERWRITE dw.mixed SELECT * FROM raw.rates2")
    job("trial", "CREATE TABLE dw.trial USING parquet AS SELECT * FROM dw.daily", cluster="dev")
    end()
    atlas.front.inject(Reply(400, {}), None, lambda request: request.method == "POST")
    job("refused", "INSERT INTO dw.refused SELECT * FROM raw.orders")
    end()
    atlas.front.heal()
    with atlas.front.down():
        job("outage", "INSERT OVERWRITE dw.pending SELECT * FROM raw.orders", flushTimeout=3)
        driver.sql("ALTER TABLE dw.live RENAME TO dw.archive", *_night(4))
        job("staged", "CREATE TABLE dw.tmp_rows USING parquet AS SELECT * FROM raw.orders")
        driver.sql("INSERT INTO dw.held SELECT * FROM dw.tmp_rows")
        _await_held(SITE / "store.db", 2)
        shutil.copy(SITE / "store.db", SITE / "kept.db")
        shutil.copytree(SITE / "spool", FIXTURES / "spool")


def _await_held(store, count):
    with closing(sqlite3.connect(store)) as connection:
        wait_for(lambda: connection.execute("SELECT count(*) FROM held").fetchall() == [(count,)])


def main():
    shutil.rmtree(FIXTURES, ignore_errors=True)
    SITE.mkdir()
    try:
        with tempfile.TemporaryDirectory() as folder, faked(FakeAtlas()) as atlas:
            released = Released(folder)
            spark = Spark(SITE, jars=[released.jar()], hive=True, listener=False)
            spark.environment["SPARK_USER"] = "etl"
            with drivers.started(spark) as driver:
                _run_jobs(driver, atlas)
            store = SITE / "kept.db"
            with closing(sqlite3.connect(store, isolation_level=None)) as connection:
                connection.executescript("UPDATE holders SET host = 'gateway'; VACUUM")
            answers = {
                question: released.cli(*question.split(), "--format", "json", "--store", store)
                for question in QUESTIONS
            }
            parsed = {q: list(map(json.loads, text.splitlines())) for q, text in answers.items()}
            (FIXTURES / "answers.json").write_text(json.dumps(parsed) + "\n")
            (FIXTURES / "store.db.gz").write_bytes(gzip.compress(store.read_bytes(), mtime=0))
    finally:
        shutil.rmtree(SITE)


if __name__ == "__main__":
    main()
