"""The other commands that use the store, and their Python functions, on a small and a large one.

python -m benchmarks.commands
"""

import tempfile
import time
from pathlib import Path

import spark_atlas_bridge as bridge
from benchmarks.answers import compile_package, timed
from tests.support.warehouse import stored, table_name, writes

SIZES = (20, 2_000)


def questions(table, page):
    return {
        "status": ["status"],
        "why": ["why", table],
        "history": ["history", table],
        "graph NAME": ["graph", table, "-o", page],
        "purge (preview)": ["purge", "--since", "2001-01-01"],
        "export": ["export"],
        "export as JSON": ["export", "--format", "json"],
        "conf": ["conf"],
    }


def measure(folder, tables):
    path, table = stored(folder / f"{tables}.db", *writes(tables)), table_name(tables // 2, tables)
    for name, arguments in questions(table, folder / "page.html").items():
        yield name, timed(*arguments, "--store", path)[0]
    for function in (bridge.upstream, bridge.downstream, bridge.impact, bridge.why):
        start = time.perf_counter()
        function(table, store=path)
        yield f"{function.__name__}()", time.perf_counter() - start


def main():
    compile_package()
    print(f"Baseline, `--version`: {timed('--version')[0]:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        columns = [dict(measure(Path(folder), tables)) for tables in SIZES]
    print(f"{'seconds':<20}" + "".join(f"{f'{tables:,} tables':>14}" for tables in SIZES))
    for name in columns[0]:
        print(f"{name:<20}" + "".join(f"{column[name]:14.3f}" for column in columns))


if __name__ == "__main__":
    main()
