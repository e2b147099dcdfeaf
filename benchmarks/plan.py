"""Our CPU time for large plans: the JVM's walk and the worker's reading together.

python -m benchmarks.plan
"""

import gc
import json
import statistics
import sys
import tempfile
import time

from spark_atlas_bridge.ingest.statements import StatementReader
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.settings import Settings
from tests.support.recording import Job, run_jobs

TARGET_MILLISECONDS = 200
MOST_GROWTH = 2  # of the time per byte of plan, from a tenth of the size to all of it
REPEATS = 3
PLAIN_JVM = {"spark.driver.extraJavaOptions": ""}  # without what speeds up the tests

SHAPES = {
    "columns": (2000, 'd = d.selectExpr(*[f"x + {{i}} AS c{{i}}" for i in range({size})])'),
    "chained withColumn": (
        300,
        'for i in range({size}): d = d.withColumn(f"c{{i}}", F.col("x") + i)',
    ),
    "rounds of x = x + x": (25, 'for i in range({size}): d = d.withColumn("x", d.x + d.x)'),
}
WRITE = """
d = spark.table("source")
{build}
for _ in range({repeats}):
    d.write.mode("overwrite").save("out")
"""


def jobs():
    yield Job("schema", ["CREATE TABLE source (x DOUBLE) USING parquet"])
    for name, (full, build) in SHAPES.items():
        for size in (full // 10, full):
            code = WRITE.format(build=build.format(size=size), repeats=REPEATS)
            yield Job(f"{size} {name}", code)


def measure(job):
    """Milliseconds in the JVM and in Python for each repeat, and the record's length."""
    assert not job.error, job.error
    reader = StatementReader(Settings(), Run("benchmark", 0))
    times = []
    for record in job.records:
        line = json.dumps(record["worker"], separators=(",", ":"))
        start = time.process_time()
        (write,) = reader.read(json.loads(line))
        times.append((record["cpu"] * 1000, (time.process_time() - start) * 1000))
        assert all(column.sources for column in write.lineage.columns)
        assert not write.lineage.gaps
    return times, len(line)


def report(name, full, recorded):
    job = recorded[f"{full} {name}"]
    times, length = measure(job)
    small_times, small_length = measure(recorded[f"{full // 10} {name}"])
    total, slowest = statistics.median(map(sum, times)), max(map(sum, times))
    growth = (total / length) / (statistics.median(map(sum, small_times)) / small_length)
    walk, reading = (statistics.median(each) for each in zip(*times, strict=True))
    print(
        f"{job.id:<26}{total:6.1f} ms (walk {walk:.1f}, reading {reading:.1f}), "
        f"slowest {slowest:.1f}, target < {TARGET_MILLISECONDS}; "
        f"per byte {growth:.2f} times that of a tenth, target <= {MOST_GROWTH}; "
        f"Spark's own time {job.seconds / REPEATS * 1000:.0f} ms"
    )
    return slowest < TARGET_MILLISECONDS and growth <= MOST_GROWTH


def main():
    with tempfile.TemporaryDirectory() as folder:
        recorded = run_jobs(folder, jobs(), PLAIN_JVM)
    gc.freeze()  # a worker holds one record, so it never pays to scan all of these
    met = [report(name, full, recorded) for name, (full, _) in SHAPES.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
