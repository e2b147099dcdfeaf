"""What one Spark runs with every connector, and the servers that it talks to."""

import re
from pathlib import Path
from typing import NamedTuple

from tests.plan import live
from tests.support import connectors, kafka, loopback, mariadb, sql_cases
from tests.support.fake_http import FakeServer, Reply
from tests.support.recording import Job, run_jobs
from tests.support.recording.cases import events, load_cases, render, statements

HERE = Path(__file__).parent
_DATABASES = """
    CREATE OR REPLACE DATABASE shop; CREATE OR REPLACE DATABASE depot;
    CREATE TABLE shop.Parts (id BIGINT, name VARCHAR(20));
    CREATE TABLE depot.stock (part BIGINT, qty INT);
    INSERT INTO shop.Parts VALUES (1, 'bolt');
"""
_MORE_SCHEMA = ("INSERT INTO fx VALUES ('EUR', 1.1)", "CREATE TABLE lake.dw.t (a INT)")
_TOPICS = ("Quotes", "alerts", "ticks")

_MODES = ", ".join(f"'write.{each}.mode' = '{{0}}'" for each in ("merge", "update", "delete"))
FORMATS = {
    "delta": "USING delta",  # first, as it refuses the folders that Iceberg leaves behind
    "copy-on-write": f"USING iceberg TBLPROPERTIES ({_MODES.format('copy-on-write')})",
    "merge-on-read": f"USING iceberg TBLPROPERTIES ({_MODES.format('merge-on-read')})",
}
_CHANGES = re.compile(r"(?m)^(?:MERGE|UPDATE|DELETE)\b|\bREPLACE (?:TABLE|WHERE)\b")
_CHANGED_TABLE = re.compile(
    r"(?s)CREATE TABLE (dw\.(?:kv|user_dim|user_stats)|ods\.(?:users|orders_archive)) (\(.*\))"
)

PRELUDE = """
import uuid
def finish(writer, table=None):
    writer = writer.option("checkpointLocation", f"checkpoints/{uuid.uuid4()}").trigger(availableNow=True)
    query = writer.toTable(table) if table else writer.start()
    query.awaitTermination()
    return query
"""  # noqa: E501
# Iceberg and Delta each want to be the session's catalog.
_ICEBERG_SESSION = """
spark.iceberg = spark.newSession()
spark.iceberg.conf.set("spark.sql.catalog.spark_catalog", "org.apache.iceberg.spark.SparkSessionCatalog")
spark.iceberg.conf.set("spark.sql.catalog.spark_catalog.type", "hive")
"""  # noqa: E501
_ADD_FILES = """
sql("CREATE TABLE lake.dw.added (id BIGINT) USING iceberg")
spark.range(1).write.saveAsTable("dw.to_add")
sql("CALL lake.system.add_files('dw.added', 'dw.to_add')")
"""
_OVER_THE_BUDGET = """
{0}.conf.set("spark.atlas.planBudget", 600)
long = " || ".join(f"substr(title, {{i}})" for i in range(60))
{0}.sql(f'''MERGE INTO dw.kv USING (SELECT * FROM fx, dim.skus) ON k = currency
    WHEN MATCHED THEN UPDATE SET v = {{long}}''')
spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
{0}.conf.unset("spark.atlas.planBudget")
"""


class Ran(NamedTuple):
    folder: Path
    database: str  # its address
    jobs: dict

    def events(self, job, form="worker", settings=None):
        assert self.jobs[job].error == ""
        return events(self.jobs[job], form, settings)

    def text(self, job, form="worker", settings=None):
        return render(self.events(job, form, settings), self.folder).replace(self.database, "db")


def run(version, folder, database, broker):
    with FakeServer(_doris_front_end) as doris, loopback.closed_port() as port:
        database.execute(_DATABASES)
        for topic in broker.topics() & set(_TOPICS):  # left by the other Spark
            broker.delete_topic(topic)
        broker.create_topics(*_TOPICS)
        names = variables(folder, database, broker)
        names["front_end"] = doris.url.removeprefix("http://")
        conf = connectors.conf(folder, version)
        # There is no HBase, and with no rows to move its connector looks for none.
        conf["spark.hadoop.hbase.zookeeper.quorum"] = f"{loopback.HOST}:{port}"
        options = {"jars": connectors.jars(version), "hive": True, "version": version}
        return Ran(
            folder, database.address, run_jobs(folder, _jobs(version, names), conf, **options)
        )


def cases(version):
    files = ["iceberg", "delta", "jdbc", "kafka", "python"]
    files += ["doris_hbase"] if version in connectors.WITH_DORIS_AND_HBASE else []
    since = tuple(map(int, version.split(".")))
    return [c for name in files for c in load_cases(HERE / f"{name}.txt") if c.since <= since]


def scripts(format_name):
    """Every MERGE, UPDATE, DELETE and REPLACE that plain Spark cannot run, by its name."""
    found = {case["id"]: case["sql"] for case in live.corpus(live.CORPUS / "etl.jsonl")}
    found |= {c.id: c.sql for c in sql_cases.load_cases() if c.flags == {"offline"}}
    own = statements((HERE / "changes.sql").read_text())
    found |= {f"changes.sql: {number}": text for number, text in enumerate(own, 1)}
    chosen = [
        (name, script)
        for name, script in found.items()
        if _CHANGES.search(script) and "://" not in script  # a test has no object store
        if "USING iceberg" not in script  # which is there to compare formats
        if format_name == "delta" or "REPLACE TABLE" not in script  # which names its own format
    ]
    return dict(sorted(chosen, key=lambda each: "SCHEMA EVOLUTION" in each[1]))


def _jobs(version, names):
    prelude = PRELUDE + "".join(f"{name} = {value!r}\n" for name, value in names.items())
    return [
        Job("schema", [*statements(live.SCHEMA), *_MORE_SCHEMA]),
        Job("session", _ICEBERG_SESSION),
        *[case.job._replace(code=prelude + case.job.code) for case in cases(version)],
        Job("add_files", _ADD_FILES),
        *[job for name in FORMATS for job in _change_jobs(name)],
    ]


def variables(folder, database, broker):
    """What a job's code needs to reach the servers."""
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    jaas = f'{module} required username="{kafka.USER}" password="{kafka.PASSWORD}";'
    quick = {"kafka.fetch.max.wait.ms": "10"}  # a consumer's last fetch finds nothing, and waits
    return {
        "folder": str(folder),
        "url": database.jdbc_url("shop"),
        "user": mariadb.USER,
        "password": mariadb.PASSWORD,
        "login": {"user": mariadb.USER, "password": mariadb.PASSWORD},
        "plain": {"kafka.bootstrap.servers": broker.address, **quick},
        "secure": {
            "kafka.bootstrap.servers": broker.secure_address,
            "kafka.security.protocol": "SASL_SSL",
            "kafka.sasl.mechanism": "PLAIN",
            "kafka.sasl.jaas.config": jaas,
            "kafka.ssl.truststore.type": "PEM",
            "kafka.ssl.truststore.location": str(broker.certificates.ca),
            **quick,
        },
    }


def _doris_front_end(request):
    """Every table has the same two columns. With no rows to move, nothing else is asked."""
    if not request.path.endswith("/_schema"):
        return Reply(404)
    columns = [{"name": "id", "type": "BIGINT"}, {"name": "note", "type": "VARCHAR"}]
    return Reply(200, {"code": 0, "data": {"status": 200, "properties": columns}})


def _change_jobs(format_name):
    session = "spark" if format_name == "delta" else "spark.iceberg"

    def job(name, texts):
        return Job(f"{format_name}: {name}", "\n".join(f"{session}.sql({t!r})" for t in texts))

    tables = [found for text in statements(live.SCHEMA) if (found := _CHANGED_TABLE.search(text))]
    drops = [f"DROP TABLE IF EXISTS {table[1]}" for table in tables]
    creates = [f"{table[0]} {FORMATS[format_name]}" for table in tables]
    yield job("tables", drops + creates)
    yield Job(f"{format_name}: over the budget", _OVER_THE_BUDGET.format(session))
    for name, script in scripts(format_name).items():
        yield job(name, statements(script))
    yield job("drops", drops)
