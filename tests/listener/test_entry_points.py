"""The example pipeline, from each way of starting Spark to Atlas's lineage API."""

import pytest

from hatch_build import ROOT
from spark_atlas_bridge.runtime.launch import LISTENER
from tests.support import hive_hook
from tests.support.atlas_fixtures import faked, proxied
from tests.support.fake_atlas import FakeAtlas
from tests.support.spark import Spark, listener_jar

SCRIPT = ROOT / "jobs/daily_sales.sql"
PROGRAM = ROOT / "jobs/customer_value.py"
STEWARDS = {"description": "People who bought something.", "owner": "sales"}


class Site:
    """A warehouse, and an Atlas in which a steward has described one table already."""

    def __init__(self, folder, atlas, real):
        self.spark = Spark(folder, atlas.conf, hive=True)
        self.atlas = atlas
        self.real = real
        hive_hook.create_table(atlas, "ods.customers", ["id", "email", "city"], **STEWARDS)
        if real:
            atlas.tag("ods.customers", "Reviewed")


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("fake", marks=pytest.mark.spark),
        pytest.param("real", marks=pytest.mark.servers),
    ],
)
def site(request, tmp_path_factory):
    real = request.param == "real"
    opened = proxied(request.getfixturevalue("real_atlas_url")) if real else faked(FakeAtlas())
    with opened as atlas:
        yield Site(tmp_path_factory.mktemp("site"), atlas, real)


@pytest.fixture(scope="module")
def script_run(site):
    return site.spark.sql("--hivevar", "day=2031-03-04", "-f", SCRIPT)


@pytest.fixture(scope="module")
def program_run(site, script_run):
    """With the listener site-wide, and a job that brings its own jars and names it again."""
    home = site.spark.folder / "home"
    (home / "jars").mkdir(parents=True)
    for jar in [*(site.spark.home / "jars").glob("*.jar"), listener_jar()]:
        (home / "jars" / jar.name).symlink_to(jar)
    (home / "bin").symlink_to(site.spark.home / "bin")
    (home / "python").symlink_to(site.spark.home / "python")
    conf = {**site.atlas.conf, "spark.extraListeners": f"{LISTENER},{LISTENER}"}
    own_jar = next(home.glob("jars/oro-*.jar"))
    spark = Spark(site.spark.folder, conf, jars=[own_jar], listener=False)
    spark.environment |= {
        "SPARK_HOME": str(home),
        "AIRFLOW_CTX_DAG_ID": "shop",
        "AIRFLOW_CTX_TASK_ID": "rank",
    }
    return spark.submit(PROGRAM)


@pytest.fixture(scope="module")
def attached_rerun(site, program_run):
    """The whole pipeline again, for another day and from an empty store, and one new write."""
    site.atlas.requests.clear()
    spark = Spark(site.spark.folder, hive=True, listener=False)
    settings = {**site.atlas.conf, "store": str(spark.folder / "empty.db")}
    return spark.python(f"""
import runpy
from pyspark.sql import SparkSession
from spark_atlas_bridge import attach

spark = SparkSession.builder.config("day", "2031-03-05").getOrCreate()
attach(spark, **{settings!r})
for statement in {SCRIPT.read_text()!r}.split(";")[:-1]:
    spark.sql(statement)
runpy.run_path({str(PROGRAM)!r})
spark.table("dw.daily_sales").select("city").write.saveAsTable("mart.attached")
""")


def assert_all_delivered(run, writes):
    assert run.warnings == []
    (line,) = run.closing_lines
    assert line.startswith(f"captured {writes}, delivered {writes},")
    assert line.endswith("failed 0, pending 0.")


def test_spark_sql_with_a_script(site, script_run):
    assert_all_delivered(script_run, 4)
    assert site.atlas.table_edges("dw.daily_sales") == {
        ("ods.orders", "dw.order_lines"),
        ("ods.customers", "dw.order_lines"),
        ("dw.order_lines", "dw.daily_sales"),
    }
    assert site.atlas.column_edges("dw.order_lines", "dw.daily_sales") == {
        ("ods.orders.id", "dw.order_lines.order_id"),
        ("ods.customers.id", "dw.order_lines.customer_id"),
        ("ods.customers.city", "dw.order_lines.city"),
        ("ods.orders.quantity", "dw.order_lines.amount"),
        ("ods.orders.price", "dw.order_lines.amount"),
        ("dw.order_lines.day", "dw.daily_sales.day"),
        ("dw.order_lines.city", "dw.daily_sales.city"),
        ("dw.order_lines.order_id", "dw.daily_sales.orders"),
        ("dw.order_lines.amount", "dw.daily_sales.revenue"),
    }


def test_spark_submit_of_a_program_that_never_stops_spark(site, program_run):
    assert_all_delivered(program_run, 1)
    assert site.atlas.column_edges("mart.customer_value") == {
        ("ods.customers.email", "mart.customer_value.email_hash"),
        ("ods.customers.city", "mart.customer_value.city"),
        ("dw.order_lines.amount", "mart.customer_value.spent"),
        ("ods.customers.city", "mart.customer_value.rank_in_city"),
        ("dw.order_lines.amount", "mart.customer_value.rank_in_city"),
    }
    (flow,) = [each for each in site.spark.export() if each["outputs"] == ["mart.customer_value"]]
    assert (flow["job"], flow["rows"]) == ("shop.rank", 2)


def test_attach(site, attached_rerun):
    assert_all_delivered(attached_rerun, 6)
    assert ("dw.daily_sales", "mart.attached") in site.atlas.table_edges("mart.attached")
    assert site.atlas.column_edges("mart.attached") == {
        ("dw.daily_sales.city", "mart.attached.city")
    }


def test_a_rerun_creates_and_deletes_nothing(site, attached_rerun):
    created = site.atlas.mutated("CREATE")
    assert "mart.attached" in created
    assert [name for name in created if "mart.attached" not in name] == []
    assert site.atlas.mutated("DELETE") == []


def test_a_stewards_facts_survive(site, attached_rerun):
    attributes = site.atlas.get("ods.customers")["attributes"]
    assert {name: attributes[name] for name in STEWARDS} == STEWARDS
    assert len(site.atlas.columns("ods.customers")) == 3
    assert site.atlas.tags("ods.customers") == ({"Reviewed"} if site.real else set())


def test_spark_sql_with_one_statement(site, script_run):
    run = site.spark.sql(
        "-e", "CREATE TABLE dw.prices USING parquet AS SELECT price FROM ods.orders"
    )
    assert_all_delivered(run, 1)
    assert site.atlas.table_edges("dw.prices") == {("ods.orders", "dw.prices")}
    assert site.atlas.column_edges("dw.prices") == {("ods.orders.price", "dw.prices.price")}
