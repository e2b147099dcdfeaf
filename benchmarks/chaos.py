"""Does a real Atlas end with the graph of a calm run when everything on the way fails at random?

Nightly jobs whose flows change move between drivers, so backlogs arrive late and out of order.
A proxy refuses, hangs, cuts replies and answers 429, 500 and 503, and workers are killed and
restarted as the listener would. Needs SAB_ATLAS_MODELS.
"""

import argparse
import logging
import multiprocessing
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import wait

from spark_atlas_bridge import destinations
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.store import Store
from tests.support import atlas_server
from tests.support.atlas_fixtures import proxied
from tests.support.fake_http import CUT, HANG, RESET, Reply
from tests.support.values import overwrite, run, write

DRIVERS = 4
NIGHTS = 4
WRITES_A_JOB = 10
SOURCES = 12
FAULTS = {
    "hang": (HANG, 0.01),
    "reset": (RESET, 0.03),
    "cut": (CUT, 0.05),
    "429": (Reply(429, headers={"Retry-After": "1"}), 0.01),
    "500": (500, 0.04),
    "503": (503, 0.04),
}
KILL_CHANCE = 0.4
PROCESSES = multiprocessing.get_context("forkserver")
BOOKKEEPING = threading.Lock()  # starting a process collects the exit codes of all others


def application(job, night):
    """One night's writes. In each, a table's source or one column's source may have changed."""
    by = run(night * 1000, f"job{job}", f"job{job}-night{night}")
    writes = []
    for table in range(WRITES_A_JOB):
        source = f"ods.s{(job + table + night // 2 * (table % 3 == 0)) % SOURCES}"
        amount = "price" if table % 3 == 1 and night % 2 else "amount"
        how = write if table == WRITES_A_JOB - 1 else overwrite
        flow = {"id": f"{source}.id", "total": f"{source}.{amount}"}
        writes.append(how(f"dw.j{job}_t{table}", flow, by))
    return writes


def worker(settings, writes, acknowledged):
    logging.disable()
    pipeline = Pipeline(settings, writes[0].run.application)
    for each in writes[acknowledged.value :]:
        pipeline.accept([each])
        acknowledged.value += 1
        time.sleep(0.01)
    pipeline.close(settings.flush_timeout)


def supervise(settings, writes, chance, tally):
    acknowledged = PROCESSES.RawValue("i", 0)
    while True:
        process = PROCESSES.Process(target=worker, args=(settings, writes, acknowledged))
        with BOOKKEEPING:
            process.start()
        lifetime = chance.uniform(0, 0.6) if chance.random() < KILL_CHANCE else None
        ended = wait([process.sentinel], lifetime)
        with BOOKKEEPING:
            if not ended:
                process.kill()
            process.join()
        if ended:
            assert process.exitcode == 0, process.exitcode
            return
        tally["kill"] += 1


def misbehave(front, chance, tally):
    def now_and_then(name, rate):
        def decide(_):
            tally[name] += (hit := chance.random() < rate)
            return hit

        return decide

    for name, (fault, rate) in FAULTS.items():
        front.inject(fault, times=None, when=now_and_then(name, rate))


def refuse_at_times(front, over, tally):
    while not over.wait(8):
        with front.down():
            tally["outage"] += 1
            time.sleep(2)


def stormy(atlas, jobs, seed, folder):
    chance, tally, over = random.Random(seed), Counter(), threading.Event()
    stores = [f"{folder}/driver{n}.db" for n in range(DRIVERS)]

    def drive(driver, night):
        settings = atlas.settings(store=stores[driver], flushTimeout="1s", requestTimeout="5s")
        for job in range(jobs):
            if (job + night) % DRIVERS == driver:
                supervise(settings, application(job, night), chance, tally)

    misbehave(atlas.front, chance, tally)
    with ThreadPoolExecutor(DRIVERS + 1) as pool:
        outages = pool.submit(refuse_at_times, atlas.front, over, tally)
        try:
            for night in range(1, NIGHTS + 1):
                list(pool.map(drive, range(DRIVERS), [night] * DRIVERS))
        finally:
            over.set()
        outages.result()
    atlas.front.heal()
    for path in stores:
        settings = atlas.settings(store=path)
        with Store.open(settings) as store:
            assert destinations.deliver(store, settings)
    return tally


def calm(atlas, jobs, folder):
    settings = atlas.settings(store=f"{folder}/calm.db")
    for night in range(1, NIGHTS + 1):
        for job in range(jobs):
            writes = application(job, night)
            pipeline = Pipeline(settings, writes[0].run.application)
            pipeline.accept(writes)
            assert pipeline.close(600).delivered == len(writes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--allow-twins",
        action="store_true",
        help="with BerkeleyDB's defaults, under which two requests can create one name at once",
    )
    options = parser.parse_args()
    jobs = max(options.writes // (NIGHTS * WRITES_A_JOB), 1)
    PROCESSES.set_forkserver_preload(
        [Pipeline.__module__, proxied.__module__, "spark_atlas_bridge.destinations.atlas"]
    )
    with (
        atlas_server.started(unique_names=not options.allow_twins) as (url, _),
        proxied(url) as quiet,
        proxied(url) as troubled,
        tempfile.TemporaryDirectory() as folder,
    ):
        calm(quiet, jobs, folder)
        tally = stormy(troubled, jobs, options.seed, folder)
        expected, found = quiet.graph(), troubled.graph()
    lost, extra = expected - found, found - expected
    print(f"{jobs * NIGHTS * WRITES_A_JOB} writes from {DRIVERS} drivers; faults: {dict(tally)}")
    print(f"Live entities: {found.total()}, calm run {expected.total()}")
    print(f"Lost {lost.total()}, extra {extra.total()} (target 0 and 0)")
    if twins := sum(count for entity, count in extra.items() if entity in expected):
        print(f"{twins} are twins: Atlas let two requests create one name at once.")
    for sign, difference in ("-", lost), ("+", extra):
        for entity in list(difference)[:20]:
            print(f"  {sign} {entity}")
    return int(expected != found)


if __name__ == "__main__":
    sys.exit(main())
