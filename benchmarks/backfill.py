"""`load` beside `parse` on a repository of scripts, and its memory on a large event log.

python -m benchmarks.backfill [LOG_MEGABYTES]
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

FIXTURES = Path(__file__).parents[1] / "tests/fixtures"
COPIES = 25
RUNS = 3
DATABASE = re.compile(r"\b(ods|dim|dw)\b(?=`?\s*[.;])", re.IGNORECASE)
TASKS_PER_STATEMENT = 25
TASK = json.dumps({"Event": "SparkListenerTaskEnd", "Task Metrics": "x" * 3000}) + "\n"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: str


def measured(*arguments):
    command = [sys.executable, "-m", "spark_atlas_bridge", *map(str, arguments), "--format=json"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read().decode()
        usage = os.wait4(process.pid, 0)[2]
    wall = time.perf_counter() - start
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, output)


def repository(folder, copies=COPIES):
    """The corpus, a script for each case, again and again in databases of other names."""
    schema = (FIXTURES / "corpus/etl.sql").read_text()
    cases = list(map(json.loads, (FIXTURES / "corpus/etl.jsonl").read_text().splitlines()))
    for copy in range(copies):
        files = {f"jobs/{copy}/{case['id']}.sql": case["sql"] for case in cases}
        for name, text in {f"schema/{copy}.sql": schema, **files}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(DATABASE.sub(rf"\1_{copy}", text))
    return folder / "schema", folder / "jobs"


def scripts(folder):
    schema, jobs = repository(folder)
    parses, loads = [], []
    for run in range(RUNS):
        parses.append(measured("parse", "--jobs=1", "--schema", schema, jobs))
        loads.append(measured("load", "--schema", schema, jobs, "--store", folder / f"{run}.db"))
    report = json.loads(loads[0].output)
    print(f"{report['scripts']:,} scripts, {report['writes']:,} writes, into an empty store")
    cpu = {}
    for name, costs in (("parse", parses), ("load", loads)):
        cpu[name] = statistics.median(each.cpu for each in costs)
        wall = statistics.median(each.wall for each in costs)
        print(f"  {name:<6}{cpu[name]:6.2f} s of CPU, {wall:.2f} s in all, in one process")
    ratio = cpu["load"] / cpu["parse"]
    print(f"  load costs {ratio:.2f} times parse. Target: at most 2.")
    return ratio <= 2


def write_log(path, megabytes):
    """A real log's first events, and then INSERTs into 200 tables with their tasks' events."""
    columns = ", ".join(f"c{number}" for number in range(20))
    with path.open("w") as log:
        log.writelines((FIXTURES / "event_logs/cli-3.5").read_text().splitlines(True)[:3])
        for number in count():
            text = f"INSERT INTO dw.t{number % 200} ({columns}) SELECT {columns} FROM ods.s"
            start = {"description": text, "physicalPlanDescription": "x" * 20_000}
            for kind, facts, rest in (
                ("Start", start, TASK * TASKS_PER_STATEMENT),
                ("End", {}, ""),
            ):
                event = {"Event": f"SparkListenerSQLExecution{kind}", "executionId": number}
                log.write(f"{json.dumps({**event, 'time': number, **facts})}\n{rest}")
            if log.tell() > megabytes * 2**20:
                break
    return number + 1


def event_log(folder, megabytes):
    peaks = []
    for size in (megabytes // 10, megabytes):
        statements = write_log(folder / "log", size)
        cost = measured("load", folder / "log", "--store", folder / f"log-{size}.db")
        assert json.loads(cost.output)["writes"] == statements
        print(f"A log of {size:,} MB, {statements:,} writes: {cost.wall:.1f} s,", end=" ")
        print(f"{cost.megabytes:.0f} MB at the peak")
        peaks.append(cost.megabytes)
    print(f"  Ten times the log takes {peaks[1] / peaks[0]:.2f} times the memory.", end=" ")
    print("Target: at most 1.2.")
    return peaks[1] / peaks[0] <= 1.2


def main(megabytes=1024):
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all([scripts(Path(folder)), event_log(Path(folder), int(megabytes))]) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
