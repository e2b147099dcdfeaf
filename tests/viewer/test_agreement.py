"""A file walks by itself, so its traces are compared with the commands' on seeded histories."""

import random

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.lineage.model import Gap, Kind, Operation
from tests.support.pages import traces, walks
from tests.support.values import drop, overwrite, run, truncate, write
from tests.support.warehouse import stored

pytestmark = pytest.mark.servers

HISTORIES = 8


def history(seed):
    """Writes, cycles, gaps, views and removals among six tables of one database."""
    chance = random.Random(seed)
    tables = [f"d{seed}.t{number}" for number in range(6)]
    for at in range(1, 12):
        by, table = run(at * 10_000, f"job{at}", f"app{at}"), chance.choice(tables)
        if at > 4 and chance.random() < 0.35:
            yield chance.choice((drop, truncate))(table, by)
            continue
        inputs = chance.sample([each for each in tables if each != table], chance.randint(1, 2))
        columns = {name: f"{chance.choice(inputs)}.{chance.choice('xy')}" for name in "xy"}
        kind = chance.choice((Kind.COPY, Kind.COPY, Kind.HASH, Kind.TRANSFORM))
        gaps = (Gap("an RDD", chance.choice(("", "x"))),) * (chance.random() < 0.15)
        if table == tables[-1]:
            yield write(table, columns, by, Operation.CREATE_VIEW, kind, replaces_all=True)
        else:
            yield chance.choice((write, write, overwrite))(table, columns, by, kind=kind, gaps=gaps)


def test_every_trace_of_a_file_is_the_commands_walk(show, tmp_path):
    store = stored(tmp_path / "store.db", *(e for seed in range(HISTORIES) for e in history(seed)))
    page = show(bridge.graph(store=store).html)
    tables = page.evaluate("JSON.parse(document.getElementById('content').textContent).tables")
    names = [t["name"] + end for t in tables for end in ("", *(f".{c[0]}" for c in t["columns"]))]
    assert len(names) > 10 * HISTORIES
    for name, found in zip(names, traces(page, names), strict=True):
        assert found == walks(name, store=store), name
