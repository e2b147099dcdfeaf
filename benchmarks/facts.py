"""A store with a long past, and one with a long backlog: their size, and what questions cost.

python -m benchmarks.facts [--scale 0.02] [--folder FOLDER] [--only past|backlog]

With --folder the stores are kept, and a later run measures them again without filling them.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.answers import compile_package, timed
from spark_atlas_bridge.ingest.recording import Recording
from spark_atlas_bridge.lineage.events import Run, Write
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.times import now, timestamp
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import overwrite, run
from tests.support.warehouse import HUB, table_name, writes

TABLES, NIGHTS, BACKLOG, PREVIEWED = 10_000, 400, 100_000, 9_000
DAY = 86_400_000
ROUTE = Route.of(Settings())


def check(what, value, most, unit="s"):
    print(
        f"{what:<58}{value:9.2f} {unit:<3}{'' if value <= most else f'MISSES {most}'}", flush=True
    )
    return value <= most


def run_of(write, number, first):
    """As the listener names things: one application for each job and night."""
    application = f"application_{first + number * DAY}_{write.rows // 5:04}"
    return Run(write.run.job, first + number * DAY + write.rows * 1000, True, "etl", application)


def night(write, number, first):
    return Write(run_of(write, number, first), replace(write.lineage, replaces_all=True), 1_000_000)


def fill_past(path, tables):
    """Only the last night is queued: with no destination, it would replace the others anyway."""
    first = now() - NIGHTS * DAY
    with Store(path) as store:
        for write in writes(tables):
            last = night(write, NIGHTS - 1, first)
            bare = last.lineage.bare()
            runs = (run_of(write, number, first) for number in range(NIGHTS - 1))
            with store.intake(ROUTE) as intake:
                intake.take(Write(each, bare, last.rows) for each in runs)
                entries = intake.graph.entries
                entries.mark_sent(entries.unsent(""))
                intake.take([last])
                intake.publish()


def cost_of_writes(path, events):
    """The median milliseconds of one write as a worker stores it, which is then undone."""
    seconds = []
    with Store(path) as store, store.database.transaction(keep=False):
        for event in events:
            recording = Recording(store, ROUTE, Settings(), event.run.application)
            start = time.process_time()
            recording.accept([event])
            seconds.append(time.process_time() - start)
    return statistics.median(seconds) * 1000


def past(folder, scale):
    tables, path = int(TABLES * scale), folder / "past.db"
    if not path.exists():
        fill_past(path, tables)
    print(f"{tables:,} tables, {NIGHTS} nights")
    yield check("size", path.stat().st_size / 1e6, 1000 * scale, "MB")
    last, middle = (table_name(each, tables) for each in (tables - 1, tables * 9 // 12))
    ordinary = [("upstream", f"{last}.column_1"), ("downstream", f"{middle}.column_1")]
    hubs = [("upstream", last), *(("downstream", HUB + each) for each in ("", ".id", ".column_3"))]
    for questions, most in ((ordinary, 0.3), (hubs, 1)):
        for question in questions:
            for moment in ((), ("--as-of", timestamp(now() - 200 * DAY))):
                seconds = timed(*question, *moment, "--store", path)[0]
                yield check(" ".join([*question, *moment[:1]]), seconds, most)
    for *question, most in (
        ("impact", f"{middle}.column_1", 0.3),
        ("history", middle, 0.3),
        ("why", middle, 0.3),
        ("exposure", f"{middle}.column_1", 1),
        ("exposure", f"{HUB}.id", 3),
        ("exposure", f"{HUB}.column_3", 3),
        ("exposure", f"{HUB}.column_3", "--format", "json", 3),
        ("impact", HUB, 1),
        ("impact", f"{HUB}.id", 1),
    ):
        yield check(" ".join(question), timed(*question, "--store", path)[0], most)
    sample = list(islice(writes(tables), 100))
    with tempfile.TemporaryDirectory() as scratch, Store(young := Path(scratch, "1.db")) as store:
        store.commit([night(each, 0, now()) for each in sample], ROUTE)
        day_1, day_400 = (
            cost_of_writes(each, [night(write, 1, now()) for write in sample])
            for each in (young, path)
        )
    yield check(
        f"a write on day {NIGHTS}; on day 1 it takes {day_1:.2f}", day_400, day_1 * 1.25, "ms"
    )


def fill(path, events, route):
    with Store(path) as store:
        while batch := list(islice(events, 2000)):
            store.commit(batch, route)


def backlog(folder, scale):
    tables, path = int(BACKLOG * scale), folder / "backlog.db"
    if not path.exists():
        columns = [f"column_{number}" for number in range(8)]
        fill(
            path,
            (
                overwrite(f"d.t{n}", {c: f"d.t{n // 2}.{c}" for c in columns}, run(n))
                for n in range(1, tables + 1)
            ),
            ROUTE,
        )
    print(f"\n{tables:,} tables, none of them delivered")
    yield check("status", timed("status", "--store", path)[0], 1)
    with socket.socket() as closed:  # ours, and bound without listening
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        flush = ("flush", "--url", url, "--spool", folder, "--store", path)
        yield check("flush with Atlas down", timed(*flush)[0], 1)
    yield from dry_run(folder / "previewed.db", int(PREVIEWED * scale))


def dry_run(path, count):
    """A job writes meanwhile, and must never have to wait for long."""
    if not path.exists():
        fill(path, writes(count * 12 // 11), ROUTE)
    with faked(FakeAtlas()) as atlas, Store(path) as store:
        command = [
            sys.executable,
            "-m",
            "spark_atlas_bridge",
            "flush",
            "--dry-run",
            "--store",
            path,
        ]
        process = subprocess.Popen(
            command, env=os.environ | atlas.environ, stdout=subprocess.DEVNULL
        )
        waits = []
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            start = time.perf_counter()
            store.commit([overwrite("d.busy", {"x": "d.source.x"}, run(now()))], ROUTE)
            waits.append(time.perf_counter() - start)
            time.sleep(0.5)
    assert ended[1] == 0
    yield check(
        f"flush --dry-run of {count:,} writes: memory", ended[2].ru_maxrss / 1000, 200, "MB"
    )
    yield check("the longest write of a job meanwhile", max(waits), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--only", choices=["past", "backlog"])
    options = parser.parse_args()
    compile_package()
    print(f"Baseline, `--version`: {timed('--version')[0]:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        parts = [each for each in (past, backlog) if options.only in (None, each.__name__)]
        met = [ok for part in parts for ok in part(options.folder or Path(scratch), options.scale)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
