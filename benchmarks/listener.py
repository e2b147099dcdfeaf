"""What the listener costs a driver: time on Spark's bus, memory, and the delay at start and exit.

python -m benchmarks.listener [STATEMENTS]
"""

import statistics
import sys
import tempfile
import time
from itertools import pairwise

from spark_atlas_bridge.runtime.launch import LISTENER
from tests.support import driver as drivers
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import HANG
from tests.support.spark import Spark, workers

# Spark's timers keep every sample only up to this many, so sums are exact until then.
EXACT_SAMPLES = 1028
SPARKS_OWN = "org.apache.spark.sql.execution.ui.SQLAppStatusListener"
MEGABYTE = 1e6

SET_UP = """
import json

java = spark.sparkContext._jvm.java
bus = spark.sparkContext._jsc.sc().listenerBus()
metrics = bus.metrics().metricRegistry()
columns = [f"c{number}" for number in range(20)]
for table in ("source", "target"):
    spark.sql(f"CREATE TABLE {table} ({' INT, '.join(columns)} INT) USING parquet")
spark.sql(f"INSERT INTO source VALUES ({', '.join('1' * 20)})")

def busy(listener):
    bus.waitUntilEmpty()
    timer = metrics.getTimers()[f"listenerProcessingTime.{listener}"]
    samples = java.util.Arrays.toString(timer.getSnapshot().getValues())
    return timer.getCount(), sum(json.loads(samples))
"""
# A view is a write that needs no Spark job, so that 10,000 fit into a minute or two.
STATEMENTS = """
for number in range(first, last):
    query = f"SELECT c0 + {number} AS c0, {', '.join(columns[1:])} FROM source WHERE c1 > {number}"
    view = f"CREATE OR REPLACE VIEW view{number % 200} AS"
    spark.sql(f"{view if number % 100 else 'INSERT OVERWRITE target'} {query}")
"""
HEAP = """
java.lang.System.gc()
runtime = java.lang.Runtime.getRuntime()
result = runtime.totalMemory() - runtime.freeMemory()
"""


def bus_milliseconds(driver):
    """The median time for one INSERT's events, in our listener and in Spark's own SQL listener."""
    readings = []
    while True:
        driver.sql("INSERT OVERWRITE target SELECT * FROM source")
        reading = driver.run(
            "result = [busy(each) for each in names]", names=[LISTENER, SPARKS_OWN]
        )
        if max(count for count, _ in reading) > EXACT_SAMPLES:
            break
        readings.append([nanoseconds / 1e6 for _, nanoseconds in reading])
    totals = zip(*readings, strict=True)
    return [statistics.median(b - a for a, b in pairwise(each)) for each in totals]


def memory_after(driver, first, last):
    """Megabytes of the worker and of the JVM's live heap."""
    driver.run(STATEMENTS, first=first, last=last)
    driver.run("handle.flush(120)")
    (worker,) = workers(driver.jvm_pid())
    return worker.memory_info().rss / MEGABYTE, driver.run(HEAP) / MEGABYTE


def seconds(driver, code):
    start = time.perf_counter()
    driver.run(code)
    return time.perf_counter() - start


def report(name, figure, unit, limit, beside=""):
    print(f"{name:<34}{figure:>9.2f} {unit:<3} target <= {limit:<5} {beside}")
    return figure <= limit


def measure(driver, statements):
    driver.run(SET_UP)
    driver.run("handle = attach(spark)")
    ours, sparks = bus_milliseconds(driver)
    early = statements // 5
    worker_before, heap_before = memory_after(driver, 0, early)
    worker, heap = memory_after(driver, early, statements)
    cpu = sum(workers(driver.jvm_pid())[0].cpu_times()[:2])
    counts = driver.run("result = handle.status()")
    dropped = driver.run("result = metrics.counter('queue.shared.numDroppedEvents').getCount()")
    driver.run("handle.detach()")
    print(f"{statements} statements: {counts}")
    print(f"Worker's CPU time: {cpu * 1000 / counts['captured']:.2f} ms a write")
    growth = f"from statement {early} to {statements}"
    return [
        report(
            "Bus time for a write, median", ours, "ms", 1, f"Spark's SQL listener: {sparks:.2f}"
        ),
        report("Worker's memory", worker, "MB", 100, f"the JVM's live heap: {heap:.0f}"),
        report("Growth of the worker", worker - worker_before, "MB", 10, growth),
        report("Growth of the JVM's live heap", heap - heap_before, "MB", 10, growth),
        report("Events that Spark dropped", dropped, "", 0),
        report("Statements spooled or lost", counts["spooled"] + counts["lost"], "", 0),
    ]


def delays(driver, atlas):
    """Attaching, and detaching right after a write, with the tests' fake for Atlas."""

    def delay(**settings):
        attaching = seconds(driver, f"handle = attach(spark, **{settings})")
        driver.sql("INSERT OVERWRITE target SELECT * FROM source")
        return attaching, seconds(driver, "handle.detach()")

    healthy = statistics.median(sum(delay()) for _ in range(5))
    with atlas.front.down():
        _, refused = delay()
    atlas.front.inject(HANG, times=None)
    _, silent = delay(flush_timeout="5s")
    return [
        report("Start and exit delay, median", healthy, "s", 1),
        report("Exit delay, connection refused", refused, "s", 3),
        report("Exit delay, Atlas silent", silent, "s", 5, "which is flushTimeout"),
    ]


def main(statements=10_000):
    with tempfile.TemporaryDirectory() as folder, faked(FakeAtlas()) as atlas:
        # Spark's own record of past statements would hide whether ours is flat.
        conf = {**atlas.conf, "spark.sql.ui.retainedExecutions": 100}
        with drivers.started(Spark(folder, conf, listener=False)) as driver:
            return 0 if all(measure(driver, int(statements)) + delays(driver, atlas)) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
