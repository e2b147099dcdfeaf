"""One job under the real listener: MariaDB -> Delta -> Iceberg -> Hive -> Kafka, into real Atlas.

It reads two tables and writes two topics. One of each is imported before it, and one after it.
"""

import json
from types import SimpleNamespace

import pytest

from tests.plan.connectors import runs
from tests.support import atlas_fixtures, connectors, driver
from tests.support.importing import Importer
from tests.support.kafka import PASSWORD as BROKER_PASSWORD
from tests.support.mariadb import PASSWORD
from tests.support.spark import Spark

pytestmark = [pytest.mark.servers, pytest.mark.extended]

VERSION = connectors.SPARK_VERSIONS[-1]
BATCHES = 20
EMAIL = "zq9marker@example.org"
DATABASE = """
    CREATE DATABASE chain; USE chain;
    CREATE TABLE parts (id BIGINT PRIMARY KEY, name VARCHAR(20), unread INT) COMMENT 'Imported';
    CREATE TABLE stock (id BIGINT PRIMARY KEY, qty INT, unread INT) COMMENT 'Imported';
    INSERT INTO parts VALUES (1, 'bolt', 0); INSERT INTO stock VALUES (1, 5, 0);
"""
JOB = """
    listener = attach(spark)
    spark.sql("CREATE DATABASE dw")
    spark.sql(f'''CREATE TEMP VIEW stock USING jdbc OPTIONS (url '{url}', user '{user}',
        password '{password}', query 'SELECT id, qty FROM stock WHERE qty <> "{email}"')''')
    parts = spark.read.jdbc(f"{url}?password={password}", "parts", properties={"user": user})
    parts.select("id", "name").write.format("delta").saveAsTable("dw.bronze")
    spark.sql("CREATE TABLE lake.dw.silver (id BIGINT, label STRING) USING iceberg")
    # Spark cannot read a Delta table by its name inside a MERGE into Iceberg.
    spark.table("dw.bronze").createTempView("bronze")
    spark.sql(f'''MERGE INTO lake.dw.silver t USING bronze s ON t.id = s.id
        WHEN MATCHED AND s.name <> '{email}' THEN UPDATE SET label = upper(s.name)
        WHEN NOT MATCHED THEN INSERT (id, label) VALUES (s.id, s.name)''')
    spark.sql('''CREATE TABLE dw.gold STORED AS ORC
        AS SELECT label, qty FROM lake.dw.silver JOIN stock USING (id)''')
    rows = spark.table("dw.gold").selectExpr("label AS value")
    for topic in ("chain-first", "chain-second"):
        rows.write.format("kafka").options(**secure, topic=topic).save()
    listener.flush(120)
"""
STREAMS = """
    def feed(count):
        rows = spark.range(count).selectExpr("string(id) AS value")
        rows.write.format("kafka").options(**plain, topic="chain-ticks").save()
    feed(1)
    options = {"subscribe": "chain-ticks", "startingOffsets": "earliest", "maxOffsetsPerTrigger": 1}
    stream = spark.readStream.format("kafka").options(**secure, **options).load().select("value")
    sinks = [
        stream.writeStream.format("parquet").option("path", "ticks"),
        stream.writeStream.foreachBatch(lambda rows, _: rows.write.insertInto("dw.live")),
    ]
    spark.sql("CREATE TABLE dw.live (value BINARY) USING parquet")
    queries = [s.option("checkpointLocation", f"checkpoint{id(s)}").start() for s in sinks]
    def catch_up():
        for query in queries:
            query.processAllAvailable()
        listener.flush(120)
        return [query.lastProgress["batchId"] for query in queries]
    catch_up()
"""


@pytest.fixture(scope="module")
def chain(mariadb, kafka, real_atlas_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chain")
    mariadb.execute(DATABASE)
    kafka.create_topics("chain-first", "chain-second", partitions=2)
    kafka.create_topics("chain-ticks")
    with atlas_fixtures.proxied(real_atlas_url) as atlas:
        # The database goes by the test's cluster name, which keeps runs apart in a shared Atlas.
        aliases = f"127.0.0.1={atlas.cluster}"
        conf = connectors.conf(folder, VERSION) | atlas.conf | {"spark.atlas.hostAliases": aliases}
        spark = Spark(folder, conf, jars=connectors.jars(VERSION), hive=True, version=VERSION)
        run = Importer(spark.store, PASSWORD, atlas.environ | {"SPARK_ATLAS_HOST_ALIASES": aliases})
        run("mysql", mariadb.url("chain"), "--include", "parts")
        run("kafka", kafka.address, "--include", "chain-first")
        names = runs.variables(folder, mariadb, kafka) | {"url": mariadb.jdbc_url("chain")}
        with driver.started(spark) as job:
            job.run(JOB, email=EMAIL, **names)
            run("mysql", mariadb.url("chain"))
            run("kafka", kafka.address, "--include", "chain-first", "--include", "chain-second")
            yield SimpleNamespace(atlas=atlas, spark=spark, job=job, folder=folder)


def in_database(atlas, name):
    return f"chain.{name}@{atlas.cluster}@mysql"


def test_the_chain_is_one_connected_graph(chain):
    atlas = chain.atlas
    assert atlas.table_edges("lake.dw.silver") | atlas.table_edges("dw.gold") == {
        (in_database(atlas, "parts"), "dw.bronze"),
        ("dw.bronze", "lake.dw.silver"),
        ("lake.dw.silver", "lake.dw.silver"),
        ("lake.dw.silver", "dw.gold"),
        (in_database(atlas, "stock"), "dw.gold"),
        ("dw.gold", "chain-first"),
        ("dw.gold", "chain-second"),
    }
    assert atlas.column_edges("dw.bronze", "lake.dw.silver", "dw.gold") == {
        (in_database(atlas, "parts.id"), "dw.bronze.id"),
        (in_database(atlas, "parts.name"), "dw.bronze.name"),
        ("dw.bronze.id", "lake.dw.silver.id"),
        ("dw.bronze.name", "lake.dw.silver.label"),
        ("lake.dw.silver.label", "dw.gold.label"),
        (in_database(atlas, "stock.qty"), "dw.gold.qty"),
    }
    assert len(atlas.processes("lake.dw.silver")) == 1
    assert chain.job.said().warnings == []
    assert json.loads(chain.spark.cli("status", "--format", "json").stdout)["disagreements"] == 0


@pytest.mark.parametrize("table", ["parts", "stock"], ids=["imported first", "read first"])
def test_an_import_and_a_job_meet_in_one_table(chain, table):
    atlas, name = chain.atlas, in_database(chain.atlas, table)
    assert atlas.get(name, "rdbms_table")["attributes"]["comment"] == "Imported"
    columns = {each["attributes"]["name"]: each["attributes"] for each in atlas.columns(name)}
    assert len(columns) == len(atlas.columns(name)) == 3
    assert columns["id"]["isPrimaryKey"]
    assert (columns["id"]["data_type"], columns["unread"]["data_type"]) == ("bigint(20)", "int(11)")
    assert atlas.table_edges(name)


@pytest.mark.parametrize("topic", ["chain-first", "chain-second"])
def test_an_import_and_a_job_meet_in_one_topic(chain, topic):
    assert chain.atlas.names("kafka_topic").count(topic) == 1
    assert chain.atlas.get(topic, "kafka_topic")["attributes"]["partitionCount"] == 2
    assert len(chain.atlas.processes(topic)) == 1


def test_a_stream_is_one_process_seen_while_it_runs_whatever_its_batches(chain):
    atlas = chain.atlas
    chain.job.run(STREAMS)
    sinks = {
        target for source, target in atlas.table_edges("chain-ticks") if source == "chain-ticks"
    }
    assert len(sinks) == 2
    assert "dw.live" in sinks
    assert any(f"{chain.folder}/ticks" in sink for sink in sinks)

    def about_streams():
        return [
            each for each in atlas.requests if b"dw.live" in each.body or b"/ticks" in each.body
        ]

    before = len(about_streams())
    assert min(chain.job.run("feed(count); result = catch_up()", count=BATCHES)) >= BATCHES
    assert len(about_streams()) == before
    assert len(atlas.processes("dw.live")) == 1
    assert not any(b"checkpoint" in each.body for each in atlas.requests)


def test_no_password_or_literal_leaves_the_job(chain):
    chain.job.run("spark.stop()")
    said = chain.job.said()
    kept = [path.read_bytes() for path in chain.folder.glob("store.db*")]
    sent = [each.target.encode() + each.body for each in chain.atlas.requests]
    shown = [json.dumps(chain.spark.export()), *said.warnings, *said.closing_lines]
    everything = b"".join([*kept, *sent, *map(str.encode, shown)])
    assert b"upper(s.name)" in everything
    for marker in (PASSWORD, BROKER_PASSWORD, EMAIL):
        assert marker.encode() not in everything
