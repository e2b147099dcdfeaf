"""Reading a large MariaDB catalog, beside SQLAlchemy's reflection of it table by table.

Needs mariadb-server-core and mariadb-client-core. Each side's best of a few runs counts. Ours
has the garbage collector set as `import` sets it, and uses two cores, so keep the machine idle.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time

import sqlalchemy

from spark_atlas_bridge import importers
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE, ImportSource, Selection
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from tests.support import mariadb
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas

COLUMNS = 20
RUNS = 5
SPEEDUP_TARGET = 20
MEGABYTES_TARGET = 300
TYPES = ("INT", "VARCHAR(80) NOT NULL DEFAULT ''", "DECIMAL(12, 2)", "DATETIME", "TEXT")


def definition(n):
    """With a primary key, an index, a foreign key and comments, all of which both sides read."""
    rest = (f"c{c} {TYPES[c % len(TYPES)]} COMMENT 'Column {c} of {n}'" for c in range(COLUMNS - 2))
    return (
        f"CREATE TABLE t{n} (id BIGINT PRIMARY KEY, parent BIGINT, {', '.join(rest)}, KEY (c0),"
        f" FOREIGN KEY (parent) REFERENCES t{n // 2} (id)) COMMENT 'Table {n}';"
    )


def ours(server):
    source = ImportSource(server.url("wide"), Selection(Route.of(Settings())), mariadb.PASSWORD)
    with importers.connect("mysql", source) as catalog:
        tables = list(catalog.read())
    return [(len(table.columns), len(table.foreign_keys)) for table in tables]


def reflection(server):
    url = f"mysql+pymysql://{mariadb.USER}:{mariadb.PASSWORD}@{server.address}/wide"
    metadata = sqlalchemy.MetaData()
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        for name in sqlalchemy.inspect(connection).get_table_names():
            sqlalchemy.Table(name, metadata, autoload_with=connection)
    return [(len(table.columns), len(table.foreign_keys)) for table in metadata.tables.values()]


def best_seconds(read, server, tables):
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        found = read(server)
        times.append(time.perf_counter() - start)
        assert found == [(COLUMNS, 1)] * tables
    return min(times)


def command(server, store, atlas):
    """The whole `import` in a process of its own: its summary, seconds and peak megabytes."""
    words = ["import", "mysql", server.url("wide"), "--store", store, "--format", "json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", PEAK_MEMORY, sys.executable, "-m", "spark_atlas_bridge", *words],
        env=os.environ | atlas.environ | {PASSWORD_VARIABLE: mariadb.PASSWORD},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        output, errors = process.communicate()
    assert process.returncode == 0, errors
    summary, kilobytes = map(json.loads, output.splitlines())
    return summary, time.perf_counter() - start, kilobytes / 1024


# A child's peak starts at its parent's size, so a small parent stands in between.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2000)
    tables = parser.parse_args().tables
    with mariadb.started(tls=False) as server, tempfile.TemporaryDirectory() as folder:
        server.execute(f"CREATE DATABASE wide; USE wide; {''.join(map(definition, range(tables)))}")
        baseline = best_seconds(reflection, server, tables)
        gc.freeze()
        bulk = best_seconds(ours, server, tables)
        print(f"Reading {tables:,} tables of {COLUMNS} columns: {bulk:.3f} s")
        print(f"SQLAlchemy {sqlalchemy.__version__}, table by table: {baseline:.2f} s")
        print(f"Speed-up: {baseline / bulk:.1f}x (target {SPEEDUP_TARGET}x)", flush=True)

        with faked(FakeAtlas()) as atlas:
            first, seconds, megabytes = command(server, f"{folder}/store.db", atlas)
            requests = len(atlas.requests)
            assert len(first["changed"]) == tables
            print(
                f"First import into a fake Atlas: {seconds:.1f} s, {requests} requests, "
                f"{megabytes:.0f} MB at most (target {MEGABYTES_TARGET} MB)"
            )
            _, seconds, _ = command(server, f"{folder}/store.db", atlas)
            again = len(atlas.requests) - requests
            print(f"Second import: {seconds:.1f} s, {again} requests (target 0)")
    sys.exit(baseline / bulk < SPEEDUP_TARGET or megabytes >= MEGABYTES_TARGET or again > 0)


if __name__ == "__main__":
    main()
