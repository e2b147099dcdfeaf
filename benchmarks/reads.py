"""What keeping reads adds to short Thrift queries, and how quickly a large store answers for them.

python -m benchmarks.reads [thrift | store] [PAIRS]

Two JVMs differ by more than the effect, so one server is its own baseline. It runs pairs of blocks
of queries, one with `reads` on and one with it off, each until its last record is in the store.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.answers import compile_package, timed
from benchmarks.peers import report
from benchmarks.peers.wall import interval
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import DAY, now
from tests.support import driver as drivers
from tests.support import loopback
from tests.support.spark import Spark, workers
from tests.support.values import read
from tests.support.warehouse import HUB, stored, table_name, writes

MOST_PERCENT = 2
BLOCK = 60
WARM_UP_PAIRS = 2
TABLES, DAYS, QUERIES_A_DAY, SHAPES = 2000, 100, 2000, 5000

SET_UP = """
import time

java = spark._jvm.java
columns = ", ".join(f"id % {number + 2} AS c{number}" for number in range(20))
spark.sql(f"CREATE TABLE facts USING parquet AS SELECT {columns} FROM range(0, 1000, 1, 1)")
spark.sql("CREATE VIEW shown AS SELECT * FROM facts WHERE c19 > 0")
server = spark._jvm.org.apache.spark.sql.hive.thriftserver.HiveThriftServer2
server.startWithContext(spark._jsparkSession.sqlContext())

def connect(port):
    return java.sql.DriverManager.getConnection(f"jdbc:hive2://127.0.0.1:{port}", "ann", "")

def ask(queries):
    for query in queries:
        assert statement.executeQuery(query).next()
    spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    return handle.flush()["skipped"]

def our_threads():
    bean = java.lang.management.ManagementFactory.getThreadMXBean()
    threads = java.lang.Thread.getAllStackTraces().keySet().toArray()
    return bean, [e.getId() for e in threads if e.getName().startswith("spark-atlas-bridge")]
"""
BLOCK_OF_QUERIES = """
bean, ids = our_threads()
cpu, start = sum(map(bean.getThreadCpuTime, ids)), time.perf_counter()
counted = ask(queries)
result = time.perf_counter() - start, (sum(map(bean.getThreadCpuTime, ids)) - cpu) / 1e9, counted
"""


def queries(chance, shapes):
    """Their literals always differ, and their columns do in `shapes` ways."""

    def query(number):
        own = random.Random(number % shapes)
        a, b, c = own.sample(range(19), 3)
        source, limit = own.choice(["facts", "shown"]), chance.randrange(100, 10_000)
        return f"SELECT c{a}, c{b} FROM {source} WHERE c{c} < {limit} LIMIT 10"

    return [query(number) for number in range(BLOCK)]


def block(driver, asked, reads):
    """Seconds of wall time, and of the CPU time of our threads and our worker."""
    driver.run("handle = attach(spark, reads=reads)", reads=reads)
    before = driver.run("result = ask(['SELECT c19 FROM shown'])")  # the worker has now started
    (worker,) = workers(driver.jvm_pid())
    cpu = sum(worker.cpu_times()[:2])
    wall, threads, counted = driver.run(BLOCK_OF_QUERIES, queries=asked)
    cpu = sum(worker.cpu_times()[:2]) - cpu
    driver.run("handle.detach()")
    assert counted - before == len(asked), counted
    return wall, threads + cpu


def thrift(folder, pairs):
    (port,) = loopback.free_ports(1)
    conf = {
        "spark.hadoop.hive.server2.thrift.bind.host": "127.0.0.1",
        "spark.hadoop.hive.server2.thrift.port": port,
        "spark.hadoop.hive.server2.enable.doAs": "false",
    }
    chance, met = random.Random(1), []
    with drivers.started(Spark(folder, conf, listener=False, hive=True)) as driver:
        driver.run(SET_UP)
        while not loopback.listens(port):
            time.sleep(0.2)
        driver.run("statement = connect(port).createStatement()", port=port)
        for name, shapes in {"10 queries, repeated": 10, "no query repeated": BLOCK}.items():
            took = []
            for turn in range(WARM_UP_PAIRS + pairs):
                sides = (True, False) if turn % 2 else (False, True)
                pair = {side: block(driver, queries(chance, shapes), side) for side in sides}
                took += [(pair[True], pair[False])] * (turn >= WARM_UP_PAIRS)
            wall = sum(off[0] for _, off in took)
            cpu = sum(on[1] - off[1] for on, off in took)
            added = [100 * (on[0] / off[0] - 1) for on, off in took]
            print(f"{name}: a query takes {1000 * wall / pairs / BLOCK:.0f} ms with reads off.")
            print(f"  Wall time added, median (95% interval): {interval(added)}")
            print(f"  CPU time added: {1000 * cpu / pairs / BLOCK:.2f} ms a query")
            share = 100 * cpu / wall
            met.append(report.at_most("that CPU time, of the wall time", share, MOST_PERCENT, "%"))
    return all(met)


def large_store(folder):
    path, chance = stored(folder / "large.db", *writes(TABLES)), random.Random(1)
    names = [
        " ".join(f"{table}.column_{number}" for number in chance.sample(range(1, 36), 5))
        for table in (table_name(chance.randrange(TABLES), TABLES) for _ in range(SHAPES))
    ]
    walks = [("impact", f"{HUB}.column_3"), ("exposure", f"{HUB}.column_3")]
    without = [timed(*each, "--store", path)[0] for each in walks]
    size, seconds, first = path.stat().st_size, 0, now() - DAYS * DAY
    with Store(path) as store:
        recording = Recording(store, Route.of(Settings()), Settings(), "server")
        for batch in range(0, DAYS * QUERIES_A_DAY, 100):
            events = []
            for number in range(batch, batch + 100):
                at, user = first + number * DAY // QUERIES_A_DAY, f"user{chance.randrange(20)}"
                by = Run("dashboards", at, True, user, "server")
                events.append(read(chance.choice(names), by, executions=((number, at),)))
            start = time.perf_counter()
            recording.accept(events)
            seconds += time.perf_counter() - start
    count = DAYS * QUERIES_A_DAY
    grown = (path.stat().st_size - size) / count
    print(f"{count:,} queries that hardly fold, on {TABLES:,} tables:", end=" ")
    print(f"{count / seconds:,.0f} stored a second, {grown:.0f} bytes each")
    slowest = 0
    others = [("usage", names[0].split()[0]), ("unused",)]
    for question, baseline in zip([*walks, *others], [*without, 0, 0], strict=True):
        took, lines = timed(*question, "--store", path)
        beside = f" ({baseline:.2f} s with no reads)" * bool(baseline)
        print(f"{' '.join(question):<42}{took:5.2f} s {lines:>7,} lines{beside}")
        slowest = max(slowest, took)
    return report.at_most("the slowest answer", slowest, 2, "s")


def main(part="", pairs=12):
    compile_package()
    with tempfile.TemporaryDirectory() as folder:
        met = [large_store(Path(folder))] if part != "thrift" else []
        met += [thrift(Path(folder), int(pairs))] if part != "store" else []
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
