"""Whole commands on a store of 10,000 tables, and the graph page of 1,000 in Chromium.

python -m benchmarks.answers
"""

import compileall
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import spark_atlas_bridge as bridge
from tests.support import browser as browsers
from tests.support.warehouse import HUB, stored, table_name, writes

TABLES = 10_000
TABLES_ON_PAGE = 1_000
RUNS = 5
LAST = table_name(TABLES - 1, TABLES)
MIDDLE = table_name(TABLES // 2, TABLES)
# The hub feeds nine tenths of the store, so its walks are the longest that there are.
QUESTIONS = [
    *(("upstream", name) for name in (LAST, f"{LAST}.id", f"{LAST}.column_1")),
    *(
        (command, name)
        for command in ("downstream", "impact")
        for name in (f"{MIDDLE}.column_1", HUB, f"{HUB}.id", f"{HUB}.column_3")
    ),
]
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def compile_package():
    """As pip does. Under PYTHONDONTWRITEBYTECODE, each command would compile it anew."""
    compileall.compile_dir(Path(bridge.__file__).parent, quiet=1)


def timed(*arguments):
    """The median seconds of a whole command, and the lines that it printed."""
    seconds = []
    for _ in range(RUNS):
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "spark_atlas_bridge", *arguments], capture_output=True
        )
        seconds.append(time.perf_counter() - start)
        assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr
    return statistics.median(seconds), done.stdout.count(b"\n")


def walks(folder):
    path = stored(folder / "large.db", *writes(TABLES))
    edges = sum(len(c.sources) for each in writes(TABLES) for c in each.lineage.columns)
    print(f"{TABLES:,} tables, {edges:,} column edges. Target: at most 1 s.")
    print(f"Baseline, `status` on that store: {timed('status', '--store', path)[0]:.2f} s")
    slowest = 0
    for question in QUESTIONS:
        (text, lines), (json, _) = (
            timed(*question, "--store", path, "--format", form) for form in ("text", "json")
        )
        print(f"{' '.join(question):<42}{text:5.2f} s, as JSON {json:.2f} s {lines:>7,} lines")
        slowest = max(slowest, text, json)
    return slowest <= 1


def until_interactive(browser, file, name=None):
    """Seconds from opening the file until a search has led to a traced column on the screen."""
    start = time.perf_counter()
    page, faults = browsers.open_page(browser, file, reduced_motion="reduce")
    if name:
        page.fill("#search", name)
        page.keyboard.press("Enter")
        page.wait_for_selector(".row.selected")
    page.evaluate(NEXT_FRAME)
    seconds = time.perf_counter() - start
    page.close()
    assert not faults, faults
    return seconds


def graph_page(folder):
    path, blank = stored(folder / "page.db", *writes(TABLES_ON_PAGE)), folder / "blank.html"
    start = time.perf_counter()
    page = bridge.graph(store=path)
    print(
        f"\nWriting a page of {page.tables:,} tables: {time.perf_counter() - start:.2f} s,", end=" "
    )
    print(f"{len(page.html) / 1e6:.1f} MB")
    file = page.save(folder / "page.html")
    blank.write_text("<!doctype html><link rel=icon href=data:,>")
    name = f"{table_name(TABLES_ON_PAGE // 2, TABLES_ON_PAGE)}.id"
    with browsers.chromium() as browser:
        baseline = statistics.median(until_interactive(browser, blank) for _ in range(RUNS))
        seconds = statistics.median(until_interactive(browser, file, name) for _ in range(RUNS))
    print(f"Opened, searched and traced: {seconds:.2f} s (blank page: {baseline:.2f} s).", end=" ")
    print("Target: under 2 s.")
    return seconds < 2


def main():
    compile_package()
    with tempfile.TemporaryDirectory() as folder:
        return 0 if all([walks(Path(folder)), graph_page(Path(folder))]) else 1


if __name__ == "__main__":
    sys.exit(main())
