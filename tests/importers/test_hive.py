"""`import hive`, against real Spark and an embedded Hive metastore, all in one JVM."""

from contextlib import nullcontext

import pytest
from py4j.protocol import Py4JJavaError

from spark_atlas_bridge.importers import _metastore
from spark_atlas_bridge.lineage.model import Column, Operation, TableType
from spark_atlas_bridge.runtime import launch
from tests.support import loopback
from tests.support.importing import Importer
from tests.support.spark import listener_jar, spark_home

pytestmark = pytest.mark.spark

_QUICK_START = "-Dderby.system.durability=test -Xverify:none -XX:MetaspaceSize=512m"
WAREHOUSE = """
CREATE DATABASE ods; CREATE DATABASE dw;
CREATE TABLE ods.orders (id BIGINT COMMENT 'the key', Amount DECIMAL(12, 2), code VARCHAR(8),
    tags ARRAY<STRUCT<k: STRING>>) PARTITIONED BY (day STRING) STORED AS ORC COMMENT 'Sales'
    TBLPROPERTIES ('token' = 'hunter1');
CREATE TABLE ods.users (id BIGINT, email STRING) USING parquet CLUSTERED BY (id) INTO 4 BUCKETS
    LOCATION '{folder}/users' OPTIONS (password 'hunter2');
USE ods;
CREATE VIEW dw.totals (who, total) AS SELECT upper(email) e, sum(amount) s -- hunter3
    FROM orders JOIN users USING (id) WHERE code <> 'hunter4' GROUP BY email;
CREATE VIEW dw.top AS SELECT * FROM dw.totals
"""


class Hive:
    def __init__(self, jvm, folder):
        self.jvm = jvm
        self.spark = jvm.org.apache.spark.sql.SparkSession.builder().getOrCreate()
        self.folder = folder

    def sql(self, script):
        for statement in script.format(folder=self.folder).split(";"):
            try:
                self.spark.sql(statement)
            except Py4JJavaError as error:  # its text cannot be had once the JVM is gone
                raise AssertionError(f"{statement}: {error.java_exception.toString()}") from None

    def set_property(self, table, key, value):
        """Straight in the metastore's own database, as Spark guards the keys that it uses."""
        if self.jvm.java.lang.System.getProperty("java.specification.version") == "1.8":
            pytest.skip("on Java 8, the metastore's Derby driver is out of the test's reach")
        connection = self.jvm.java.sql.DriverManager.getConnection(f"jdbc:derby:{self.folder}/db")
        update = connection.prepareStatement(
            "UPDATE TABLE_PARAMS SET PARAM_VALUE = ? WHERE PARAM_KEY = ?"
            " AND TBL_ID IN (SELECT TBL_ID FROM TBLS WHERE TBL_NAME = ?)"
        )
        for position, text in enumerate((value, key, table), 1):
            update.setString(position, text)
        assert update.executeUpdate() == 1
        connection.close()


@pytest.fixture(scope="module")
def hive(tmp_path_factory):
    """Every import gets the one JVM, which the product starts as it would its own."""
    folder = tmp_path_factory.mktemp("hive")
    listener_jar()
    conf = launch.small_local_spark(folder) | {
        "spark.hadoop.javax.jdo.option.ConnectionURL": f"jdbc:derby:{folder}/db;create=true"
    }
    conf["spark.driver.extraJavaOptions"] = _QUICK_START
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SPARK_HOME", str(spark_home()))
        patch.setenv("SPARK_LOCAL_IP", loopback.HOST)
        with _metastore.jvm_started(conf) as jvm:
            patch.setattr(_metastore, "jvm_started", lambda conf: nullcontext(jvm))
            hive = Hive(jvm, folder)
            hive.sql(WAREHOUSE)
            yield hive


@pytest.fixture
def run(hive, tmp_path):
    return Importer(tmp_path / "store.db")


def test_tables_arrive_with_columns_partitions_and_storage(hive, run):
    done = run("hive", "--include", "ods,dw")
    assert done.changed == {"ods.orders", "ods.users", "dw.totals", "dw.top"}
    orders, users = run.datasets()["ods.orders"], run.datasets()["ods.users"]
    assert orders.columns == (
        Column("id", "bigint", comment="the key"),
        Column("Amount", "decimal(12,2)"),
        Column("code", "varchar(8)"),
        Column("tags", "array<struct<k:string>>"),
        Column("day", "string", partition=True),
    )
    assert (orders.type, orders.comment, orders.provider) == (TableType.MANAGED, "Sales", "hive")
    assert orders.storage.serde.endswith("OrcSerde")
    assert orders.owner and orders.created_at
    assert (users.type, users.location) == (TableType.EXTERNAL, f"file:{hive.folder}/users")
    assert (users.storage.buckets, users.storage.bucket_columns) == (4, ("id",))
    located = run.lineages()["ods.users"]
    assert (located.operation, str(located.inputs[0])) == (Operation.LOCATION, users.location)
    assert not run.holds("hunter")
    assert run("hive", "--include", "ods,dw").changed == set()


def test_views_are_traced_from_the_database_that_they_were_made_in(run):
    assert run("hive", "--include", "dw.*").changed == {"dw.totals", "dw.top"}
    assert run.edges() == {
        "dw.totals.who <- ods.users.email",
        "dw.totals.total <- ods.orders.amount",
        "dw.top.who <- dw.totals.who",
        "dw.top.total <- dw.totals.total",
    }
    assert "code <> ?" in run.datasets()["dw.totals"].view_sql


def test_a_star_keeps_its_columns_when_the_table_changes(hive, run):
    hive.sql(
        "CREATE DATABASE star; CREATE TABLE star.t (a INT, b INT) USING parquet;"
        "CREATE VIEW star.v (x, y) AS SELECT * FROM star.t;"
        "DROP TABLE star.t; CREATE TABLE star.t (b INT, c INT, a INT) USING parquet"
    )
    run("hive", "--include", "star")
    assert run.edges() == {"star.v.x <- star.t.a", "star.v.y <- star.t.b"}


def test_a_broken_view_stays_and_a_dropped_table_goes_when_asked(hive, run):
    hive.sql(
        "CREATE DATABASE b; CREATE TABLE b.t (a INT) USING parquet;"
        "CREATE VIEW b.v AS SELECT a FROM b.t; CREATE TABLE b.other (a INT) USING parquet"
    )
    run("hive", "--include", "b")
    hive.sql("DROP TABLE b.t")
    done = run("hive", "--include", "b", "--remove-missing", status=1)
    assert done.removed == {"b.t"}
    assert "it reads b.t, which does not exist" in done.problems["b.v"]
    hive.sql("DROP DATABASE b CASCADE")
    assert run("hive", "--include", "b", "--remove-missing").removed == {"b.v", "b.other"}


def test_one_unreadable_table_costs_only_itself(hive, run):
    hive.sql("CREATE DATABASE u")
    for name in "abcde":
        hive.sql(f"CREATE TABLE u.{name} (x INT) USING parquet")
    hive.set_property("c", "spark.sql.sources.schema", "{damaged")
    hive.set_property("d", "spark.sql.sources.schema", '{"type":"struct","fields":[]}')
    hive.set_property("d", "spark.sql.sources.provider", "absent")
    done = run("hive", "--include", "u", "--remove-missing", status=1)
    assert done.changed == {"u.a", "u.b", "u.d", "u.e"}
    assert "Spark could not read it" in done.problems["u.c"]
    assert "only its connector knows" in done.problems["u.d"]
