"""One collector under a site's load: durable writes a second, its memory, and a walk meanwhile.

python -m benchmarks.collector [--seconds 20] [--tables 2000] [--no-atlas]
"""

import argparse
import http.client
import itertools
import json
import multiprocessing
import random
import signal
import statistics
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

import psutil

from benchmarks.peers.report import at_most, table, unjudged
from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.ingest.records import Records
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import now
from tests.support.atlas_fixtures import faked
from tests.support.collector import READ_TOKEN, WRITE_TOKEN, body, collecting, insert
from tests.support.fake_atlas import FakeAtlas

TARGET_RATE, TARGET_MEGABYTES, TARGET_WALK_MS = 300, 300, 100
DRIVERS, WRITES_OF_A_JOB, WRITES_IN_A_POST = 16, 10, 5
FAN_OUT, WALKS_A_SECOND = 3, 10


@cache
def template(number):
    return insert(f"dw.t{number}", f"dw.t{(number - 1) // FAN_OUT}", "@")


def record(number):
    return template(number).replace('"@"', str(now()), 1)


def call(connection, method, path, token, data=None):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/x-ndjson"}
    connection.request(method, f"/api/v1/{path}", data, headers)
    reply = connection.getresponse()
    text = reply.read()
    assert reply.status == 200, text
    return text


class Site:
    """Short jobs, each with a connection of its own, which overwrite a tree of tables in turn."""

    def __init__(self, collector, tables):
        self._port = int(collector.port)
        self._jobs = tables // WRITES_OF_A_JOB
        self._runs = itertools.count()
        self.acknowledged = []  # the writes of each post

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self._port))

    def run_job(self, in_a_post=WRITES_IN_A_POST):
        run = next(self._runs)
        job = run % self._jobs
        who = (f"sender{run}", f"app{run}", {"spark.atlas.job": f"job{job}"})
        with self.connect() as connection:
            call(connection, "POST", "records", WRITE_TOKEN, body([], *who, heartbeat=60))
            for done in range(0, WRITES_OF_A_JOB, in_a_post):
                records = [record(job * WRITES_OF_A_JOB + done + n + 1) for n in range(in_a_post)]
                last = {"end": WRITES_OF_A_JOB} if done + in_a_post == WRITES_OF_A_JOB else {}
                data = body(records, *who, first=done + 1, heartbeat=60, **last)
                reply = call(connection, "POST", "records", WRITE_TOKEN, data)
                self.acknowledged.append(json.loads(reply)["taken"])

    def first_night(self):
        with ThreadPoolExecutor(DRIVERS) as pool:
            list(pool.map(lambda _: self.run_job(), range(self._jobs)))

    def flat_out(self, seconds, in_a_post=WRITES_IN_A_POST):
        deadline = time.monotonic() + seconds

        def drive(_):
            while time.monotonic() < deadline:
                self.run_job(in_a_post)

        with ThreadPoolExecutor(DRIVERS) as pool:
            list(pool.map(drive, range(DRIVERS)))

    def paced(self, seconds):
        start, pause = time.monotonic(), WRITES_OF_A_JOB / TARGET_RATE

        def drive(number):
            time.sleep(max(start + number * pause - time.monotonic(), 0))
            self.run_job()

        with ThreadPoolExecutor(DRIVERS) as pool:
            list(pool.map(drive, range(int(seconds / pause))))


class Watch(threading.Thread):
    """Walks from random columns, and notes the memory of all of the collector's processes."""

    def __init__(self, site, processes, tables):
        super().__init__()
        self._site, self._processes, self._tables = site, processes, tables
        self.is_over = threading.Event()
        self.walks, self.megabytes = [], 0

    def run(self):
        chance = random.Random(15)
        with self._site.connect() as connection:
            while not self.is_over.wait(1 / WALKS_A_SECOND):
                # Up from any table, or down from one with three or four layers below it.
                up = f"upstream?name=dw.t{chance.randrange(1, self._tables)}.c3"
                layer = self._tables // FAN_OUT**4
                down = f"downstream?name=dw.t{chance.randrange(layer, layer * FAN_OUT + 1)}.c3"
                start = time.perf_counter()
                call(connection, "GET", chance.choice([up, down]), READ_TOKEN)
                self.walks.append((time.perf_counter() - start) * 1000)
                size = sum(each.memory_info().rss for each in self._processes)
                self.megabytes = max(self.megabytes, size / 1e6)


def measured(name, load, site, collector, tables, walking=True):
    parent = psutil.Process(collector.process.pid)
    processes = [parent, *parent.children()]

    def cpu():
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    watch = Watch(site, processes, tables)
    before, used, start = sum(site.acknowledged), cpu(), time.monotonic()
    if walking:
        watch.start()
    load()
    seconds, writes = time.monotonic() - start, sum(site.acknowledged) - before
    assert watch.is_alive() == walking
    watch.is_over.set()
    walks = statistics.quantiles(watch.walks, n=20) if walking else [0] * 19
    size = max(watch.megabytes, sum(each.memory_info().rss for each in processes) / 1e6)
    return name, writes / seconds, (cpu() - used) / writes * 1000, size, walks[9], walks[18]


def worker_baseline(folder, tables):
    """The same writes through a worker's pipeline, with no HTTP and no destination."""
    settings = Settings(store=str(folder / "worker.db"))
    reader = Records(Application("app", "job", "etl", {}, {}), settings)
    pipeline = Pipeline(settings, "app")
    for _ in range(2):
        start = time.process_time()
        for first in range(1, tables + 1, 50):
            lines = map(record, range(first, first + 50))
            pipeline.accept(event for line in lines for event in reader.read(line))
    return (time.process_time() - start) / tables * 1000


def serve_fake_atlas(pipe):
    with faked(FakeAtlas()) as atlas:
        pipe.send(atlas.environ)
        while not pipe.poll(1):
            atlas.requests.clear()


@contextmanager
def atlas_environment(is_wanted):
    """The fake has a process of its own, so that it does not hold up this one's clock."""
    if not is_wanted:
        yield {}
        return
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve_fake_atlas, args=(theirs,), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--tables", type=int, default=2000)
    parser.add_argument("--no-atlas", action="store_true")
    options = parser.parse_args()
    seconds, tables = options.seconds, options.tables
    with (
        atlas_environment(not options.no_atlas) as environ,
        tempfile.TemporaryDirectory(dir=Path.home()) as name,  # /tmp may be in memory
        collecting(Path(name), environ=environ) as collector,
    ):
        site = Site(collector, tables)
        on = (site, collector, tables)
        first = measured("New tables, flat out", site.first_night, *on, walking=False)
        flat = measured("Reruns, flat out", lambda: site.flat_out(seconds), *on)
        single = measured("The same, one write a post", lambda: site.flat_out(seconds, 1), *on)
        paced = measured(f"Reruns at {TARGET_RATE} a second", lambda: site.paced(seconds), *on)
        collector.stop(signal.SIGKILL)
        with Store(collector.store) as store:
            counts, pending = store.history.counts(), store.outbox.backlogs()[0].pending
        size = sum(each.stat().st_size for each in Path(name).glob("collector.db*"))
        baseline = worker_baseline(Path(name), tables)
    rows = (first, flat, single, paced)
    table(
        f"{tables:,} tables of ten columns, {DRIVERS} drivers at once",
        ["Load", "Writes a second", "CPU a write, ms", "Memory, MB", "Walk, ms: median", "p95"],
        [
            (r[0], f"{r[1]:.0f}", f"{r[2]:.1f}", *(f"{n:.0f}" if n else "" for n in r[3:]))
            for r in rows
        ],
    )
    unjudged(f"a worker's CPU for such a write, without delivery: {baseline:.1f} ms")
    unjudged(
        f"the store: {size / 1e6:.0f} MB after {counts['captured']:,} writes; {pending:,} wait"
    )
    lost = sum(site.acknowledged) - counts["captured"]
    met = [
        at_most("time for a write, flat out", 1000 / flat[1], round(1000 / TARGET_RATE, 3), " ms"),
        at_most("memory", max(row[3] for row in rows), TARGET_MEGABYTES, " MB"),
        at_most("a column walk meanwhile, p95", max(flat[5], paced[5]), TARGET_WALK_MS, " ms"),
        at_most("acknowledged writes that a kill lost", lost, 0),
        at_most("writes with gaps or doubts", counts["partial"] + counts["disagreements"], 0),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
