"""`load` and `check` on large repositories, and `check` beside Spark's analyzer.

python -m benchmarks.repositories [speed | judge [FIRST_SEED]]
"""

import shutil
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

from benchmarks.answers import compile_package
from benchmarks.backfill import measured, repository
from benchmarks.peers.report import at_most, table, unjudged
from tests.support import driver, judge
from tests.support.spark import Spark

COPIES = 25  # of 120 scripts
MOST_SECONDS, MOST_MEGABYTES = 5, 300
CHANGES, CHANGES_OF_EACH = 500, 20


def costs(folder, copies):
    """The change renames a column that many scripts read, in one database of five."""
    repository(old := folder / "old", copies)
    shutil.copytree(old, new := folder / "new")
    for file in sorted(new.glob("schema/*"))[::5]:
        file.write_text(file.read_text().replace("amount DOUBLE", "total DOUBLE"))
    found = {
        "parse": measured("parse", "--jobs=1", "--schema", old / "schema", old / "jobs"),
        "load": measured("load", old, "--store", folder / "store.db"),
        "check": measured("check", old, new),
    }
    assert '"breaks": true' in found["check"].output
    return found


def speed(folder):
    compile_package()
    small, large = (costs(folder / str(each), each) for each in (COPIES, 10 * COPIES))
    table(
        "Whole commands; `parse`, in one process, is the baseline",
        ["Command", "3,000 scripts: s", "MB", "30,000: s", "MB"],
        [
            (name, *(f"{n:.1f}" for each in (small, large) for n in each[name][1:3]))
            for name in small
        ],
    )
    met = []
    for name in ("load", "check"):
        one, ten = small[name], large[name]
        met += [
            at_most(f"{name}: time", one.wall, MOST_SECONDS, " s"),
            at_most(f"{name}: memory", one.megabytes, MOST_MEGABYTES, " MB"),
            at_most(f"{name}: time at ten times the size", ten.wall / one.wall, 12, "x"),
            at_most(
                f"{name}: memory at ten times the size", ten.megabytes / one.megabytes, 10, "x"
            ),
        ]
    return all(met)


def judged(folder, first="100"):
    with driver.started(Spark(folder, listener=False)) as started:
        trials = list(
            islice(judge.trials(started, folder, count(int(first)), CHANGES_OF_EACH), CHANGES)
        )
    for each in (each for each in trials if each.broken.keys() != each.found.keys()):
        print(each)
    harmless = [each for each in trials if not each.broken]
    alarms = sum(bool(each.found) for each in harmless)
    broken = sum(len(each.broken) for each in trials)
    extra = sum(len(each.found.keys() - each.broken.keys()) for each in trials)
    unjudged(f"{len(trials) - len(harmless)} of {len(trials)} changes break {broken} files")
    unjudged(f"files that only `check` names: {extra}")
    missed = sum(len(each.broken.keys() - each.found.keys()) for each in trials)
    met = [
        at_most("broken files that it misses", missed, 0),
        at_most("harmless changes that it fails", 100 * alarms / len(harmless), 2, "%"),
    ]
    return all(met)


def main(part="", *arguments):
    parts = {"speed": speed, "judge": judged}
    with tempfile.TemporaryDirectory() as folder:
        chosen = [parts[part]] if part else parts.values()
        met = [each(Path(folder), *arguments) for each in chosen]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
