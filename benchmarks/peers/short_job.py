"""A one-statement `spark-sql -e`, where the fixed cost is all there is.

Whole launches vary by more than a listener adds, so the delays are read from Spark's own log.
"""

import statistics
import subprocess
import time
from contextlib import suppress

import psutil

from benchmarks.peers import contenders, report
from benchmarks.peers.contenders import COLLECTED, NONE, OURS
from tests.support.spark import wait_for, workers

MOST_DELAY_SECONDS = 1
_SAMPLE_SECONDS = 0.1
_STATEMENT = "CREATE TABLE loaded USING parquet AS SELECT upper(_c0) AS name FROM csv.`{}`"
_LOGGING = """
rootLogger.level = warn
rootLogger.appenderRef.timed.ref = timed
appender.timed.type = File
appender.timed.name = timed
appender.timed.fileName = timed.log
appender.timed.layout.type = PatternLayout
appender.timed.layout.pattern = %d{UNIX_MILLIS} %m%n
logger.context.name = org.apache.spark.SparkContext
logger.context.level = info
logger.blocks.name = org.apache.spark.storage.BlockManager
logger.blocks.level = info
logger.spline.name = za.co.absa.spline.harvester.SparkLineageInitializer
logger.spline.level = info
"""
_FIGURES = {
    "wall": ("Wall, s", 1),
    "cpu": ("CPU of all, s", 1),
    "worker": ("In the worker", 2),
    "memory": ("Peak memory, MB", 0),
    "start": ("Start-up, s", 2),
    "exit": ("Exit, s", 2),
    "sent": ("Sent, kB", 0),
}


def compare(options):
    launches = {}
    makers = [contenders.no_listener, *options.ours, *options.peers()]
    for turn in range(options.launches):
        for make in contenders.rotated(makers, turn):
            with make() as contender:
                launches.setdefault(contender.name, []).append(_launch(contender, options))
    rows = [
        [name, *(report.spread((r[k] for r in runs), n) for k, (_, n) in _FIGURES.items())]
        for name, runs in launches.items()
    ]
    header = ["Listener", *(title for title, _ in _FIGURES.values())]
    report.table("A one-statement spark-sql -e: median (least to most)", header, rows)
    print()
    for name, runs in launches.items():
        if name != NONE and (silent := sum(not run["sent"] for run in runs)):
            report.unjudged(f"{name} sent nothing in {silent} of {len(runs)} launches")
    delays = {
        name: statistics.median(run["start"] + run["exit"] for run in runs)
        for name, runs in launches.items()
    }
    return [
        report.at_most(
            f"{name}: start-up plus exit delay", delay - delays[NONE], MOST_DELAY_SECONDS, " s"
        )
        for name, delay in delays.items()
        if name in (OURS, COLLECTED)
    ]


def _launch(contender, options):
    with contenders.spark_under([contender], options.java_options, hive=True) as spark:
        (spark.folder / "conf/log4j2.properties").write_text(_LOGGING)
        (spark.folder / "names.csv").write_text("a\n")
        command = spark.command("spark-sql", "-e", _STATEMENT.format(spark.folder / "names.csv"))
        output = spark.folder / "output.log"
        start = time.perf_counter()
        with output.open("w") as log, spark.started(command, stdout=log, stderr=log) as process:
            used = _watch(process)
        wall = time.perf_counter() - start
        assert process.returncode == 0, output.read_text()[-6000:]
        delays = _delays(contender, (spark.folder / "timed.log").read_text().splitlines())
    if contender.server:  # which may deliver after the job's end
        wait_for(lambda: any(b"spark_process" in each.body for each in contender.sink.requests))
    sent = sum(len(each.target) + len(each.body) for each in contender.take_requests())
    assert sent or contender.name != OURS, f"{OURS} sent nothing"
    return {"wall": wall, **used, **delays, "sent": sent / 1000}


def _watch(process):
    """Samples the JVM, which the launching script becomes, and its worker until the JVM ends."""
    jvm, cpu, memory = psutil.Process(process.pid), {}, 0
    while process.poll() is None:
        with suppress(psutil.Error):
            both = [jvm, *workers(jvm.pid)]
            memory = max(memory, sum(each.memory_info().rss for each in both))
            cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in both}
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SAMPLE_SECONDS)
    total = sum(cpu.values())
    return {"cpu": total, "worker": total - cpu[jvm.pid], "memory": memory / 1e6}


def _delays(contender, log):
    def first(text):
        return next((int(line.split()[0]) / 1000 for line in log if text in line), None)

    making, made = map(first, contender.start_log)
    return {
        "start": made - making if made else 0,
        # Stopping waits for the bus.
        "exit": first("Successfully stopped SparkContext") - first("SparkContext is stopping"),
    }
