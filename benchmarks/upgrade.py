"""Upgrading a store that release 0.1.0 filled: `python -m benchmarks.upgrade [TABLES]`.

Times the whole upgrade and a job's exit during it, and checks that kills change nothing.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from spark_atlas_bridge import settings
from spark_atlas_bridge.runtime.pipeline import Pipeline
from spark_atlas_bridge.store import Store
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import run, write
from tests.upgrade.filling import fill
from tests.upgrade.released import Released


def command(store, timeout=None):
    arguments = [sys.executable, "-m", "spark_atlas_bridge", "status", "--store", store]
    subprocess.run(arguments, check=True, capture_output=True, timeout=timeout)


def contents(path):
    with Store(path) as store:
        return list(store.processes.all(ended=True)), store.outbox.backlogs()


def timed(what, action):
    start, cpu = time.monotonic(), sum(os.times()[:4])
    result = action()
    print(f"{what}: {time.monotonic() - start:.2f} s, {sum(os.times()[:4]) - cpu:.2f} s of CPU")
    return result


def job(path, atlas):
    ours = settings.load({**atlas.conf, "store": path}, {})
    pipeline = timed("  its start", lambda: Pipeline(ours, "app"))
    timed("  a tick", pipeline.tick)
    timed("  a write", lambda: pipeline.accept([write("dw.new", {"c0": "dw.t1.c0"}, run(2**41))]))
    print(" ", timed("  its exit", lambda: pipeline.close(ours.flush_timeout)))
    pipeline.store.close()


def main(tables=10_000):
    with tempfile.TemporaryDirectory() as name, faked(FakeAtlas()) as atlas:
        released, folder = Released(name), Path(name)
        for state in "delivered", "pending":
            old = folder / f"{state}.db"
            fill(released, old, int(tables), state)
            whole, killed, used = (Path(shutil.copy(old, folder / f"{n}.db")) for n in "abc")
            print(f"{tables} tables, all {state}: {old.stat().st_size / 1e6:.0f} MB")
            timed("The first command", partial(command, whole))
            print("A job that is the first to open it:")
            job(used, atlas)
            for seconds in 0.3, 1, 2:
                with suppress(subprocess.TimeoutExpired):  # upon which it gets SIGKILL
                    command(killed, seconds)
            timed("After three kills", partial(command, killed))
            assert contents(killed) == contents(whole)


if __name__ == "__main__":
    main(*sys.argv[1:])
