"""The Thrift server and Spark Connect, each with two users at once, in one JVM."""

import pytest

from spark_atlas_bridge.lineage.events import Read
from tests.support import loopback
from tests.support.recording import Job, run_jobs
from tests.support.recording.cases import events, render_reads, writes
from tests.support.spark import spark_version

pytestmark = [pytest.mark.spark, pytest.mark.servers]

USERS = {"ann": "a", "bob": "b"}
ROUNDS = 4
WITH_ROWS = "CREATE TABLE filled USING parquet AS SELECT 1 AS a, 2 AS b"

THRIFT = """
import threading, time
from concurrent.futures import ThreadPoolExecutor
java = spark._jvm
server = java.org.apache.spark.sql.hive.thriftserver.HiveThriftServer2
server.startWithContext(spark._jsparkSession.sqlContext())

together = threading.Barrier(2)

def client(user, column):
    url = "jdbc:hive2://127.0.0.1:{port}"
    for _ in range(100):
        try:
            connection = java.java.sql.DriverManager.getConnection(url, user, "")
            break
        except Exception:
            time.sleep(0.2)
    statement = connection.createStatement()
    statement.execute(f"SET source={{column}}")
    for i in range({rounds}):
        table = f"thrift_{{user}}{{i}}"
        statement.execute("CREATE TABLE " + table + " USING json AS SELECT ${{source}} AS x FROM s")
        statement.execute(f"INSERT INTO {{table}} SELECT {{column}} + 1 FROM s")
    for _ in range({rounds}):
        together.wait()  # Spark 3 describes an execution only by its text, which both then share
        statement.executeQuery("SELECT a FROM filled WHERE b > 0").next()
    connection.close()

with ThreadPoolExecutor(2) as pool:
    list(pool.map(client, *zip(*{users}.items())))
"""

CONNECT = """
import os, pathlib, subprocess, sys
os.environ.pop("MASTER", None)  # set by spark-submit, and refused by a Connect client
pathlib.Path('client.py').write_text('''
import sys
from pyspark.sql import SparkSession
user, column = sys.argv[1:]
spark = SparkSession.builder.remote(f"sc://127.0.0.1:{port}/;user_id={{user}}").getOrCreate()
for i in range({rounds}):
    spark.table("s").selectExpr(f"{{column}} AS x").write.saveAsTable(f"connect_{{user}}{{i}}")
    spark.sql(f"INSERT INTO connect_{{user}}{{i}} SELECT {{column}} + 1 FROM s").collect()
    spark.table("filled").where("b > 0").select("a").collect()
''')
commands = [[sys.executable, "-W", "ignore", "client.py", *each] for each in {users}.items()]
clients = [subprocess.Popen(each, stderr=subprocess.PIPE, text=True) for each in commands]
errors = [each.communicate()[1][-900:] for each in clients]
assert [each.returncode for each in clients] == [0, 0], errors
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    thrift, connect = loopback.free_ports(2)
    conf = {
        "spark.master": "local[2]",
        "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
        "spark.hadoop.hive.server2.thrift.port": thrift,
        "spark.hadoop.hive.server2.enable.doAs": "false",
    }
    jobs = [
        Job("schema", ["CREATE TABLE s (a INT, b INT) USING parquet", WITH_ROWS]),
        Job("thrift", THRIFT.format(port=thrift, rounds=ROUNDS, users=USERS)),
    ]
    if spark_version() >= (4,):
        conf["spark.plugins"] = "org.apache.spark.sql.connect.SparkConnectPlugin"
        conf["spark.connect.grpc.binding.address"] = "127.0.0.1"
        conf["spark.connect.grpc.binding.port"] = connect
        jobs.append(Job("connect", CONNECT.format(port=connect, rounds=ROUNDS, users=USERS)))
    # The servers' threads would keep the JVM alive.
    jobs.append(Job("exit", "spark._jvm.java.lang.System.exit(0)"))
    return run_jobs(tmp_path_factory.mktemp("served"), jobs, conf, hive=True)


@pytest.mark.parametrize("server", ["thrift", "connect"])
def test_each_statement_is_recorded_once_under_its_user(server, served):
    if server not in served:
        pytest.skip("this Spark does not come with the Connect server")
    job = served[server]
    assert job.error == ""
    found = [
        (w.run.user, str(w.lineage.output), w.lineage.operation.value, str(*c.sources))
        for w in writes(job)
        for c in w.lineage.columns
    ]
    assert sorted(found) == [
        (user, f"default.{server}_{user}{i}", operation, f"default.s.{column}")
        for user, column in USERS.items()
        for i in range(ROUNDS)
        for operation in ("CREATE_TABLE_AS", "INSERT")
    ]
    assert not any(write.disagreement for write in writes(job))
    assert not any(getattr(event, "failed", False) for event in events(job))
    inserts = [w.lineage for w in writes(job) if w.lineage.operation.value == "INSERT"]
    assert all(lineage.sql.endswith("+ ? FROM s") for lineage in inserts)


@pytest.mark.parametrize("server", ["thrift", "connect"])
def test_each_query_is_recorded_once_under_its_user(server, served):
    if server not in served:
        pytest.skip("this Spark does not come with the Connect server")
    reads = [e for e in events(served[server]) if isinstance(e, Read) and (e.accesses or e.unseen)]
    assert sorted((each.run.user, render_reads([each], "")) for each in reads) == [
        (user, "default.filled a b:indirect") for user in USERS for _ in range(ROUNDS)
    ]
