import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.lineage.events import RenameColumn, Skip
from tests.support.values import create, dataset, drop, overwrite, rename, run, truncate, write
from tests.support.warehouse import stored


@pytest.fixture
def told(cli):
    stored(
        cli.store,
        create("d.t", {"x": "d.a.x"}, run(1000)),
        overwrite("d.t", {"x": "d.a.x"}, run(2000)),
        Skip(run(3000), "CAST_INVALID_INPUT", dataset("d.t"), failed=True),
        overwrite("d.t", {"x": "d.a.x", "y": "d.b.y"}, run(4000, "other")),
        RenameColumn(run(5000), dataset("d.t"), "y", "z"),
        truncate("d.t", run(6000)),
        rename("d.t", "d.old", run(7000)),
        drop("d.old", run(8000, application="later")),
    )
    return lambda name: [(e["event"], e["detail"]) for e in reversed(cli.json("history", name))]


def test_a_table_has_its_runs_failures_and_changes(cli, told):
    assert told("d.t") == [
        ("write", "CREATE TABLE AS from d.a"),
        ("write", "INSERT OVERWRITE from d.a"),
        ("failure", "CAST_INVALID_INPUT"),
        ("schema change", "added y string"),
        ("flow change", "now reads d.b; y from d.b.y (copy), was from nothing"),
        ("write", "INSERT OVERWRITE from d.a, d.b"),
        ("schema change", "renamed y to z"),
        ("truncate", ""),
        ("rename", "to d.old"),
    ]
    assert told("d.old") == [("rename", "from d.t"), ("drop", "")]
    assert cli("history", "d.old").stdout.splitlines() == [
        "AT                    EVENT   JOB      DETAIL",
        "1970-01-01T00:00:08Z  drop    nightly",
        "1970-01-01T00:00:07Z  rename  nightly  from d.t",
    ]


def test_a_column_has_only_the_changes_that_concern_it(told):
    assert [event for event, _ in told("d.t.x")] == [
        *("write", "write", "failure", "write", "truncate", "rename")
    ]
    assert ("write", "INSERT OVERWRITE from d.b.y") in told("d.t.y")
    assert ("schema change", "renamed y to z") in told("d.t.z")


def test_statements_that_take_turns_are_no_change_and_a_purge_is_told(cli):
    stored(cli.store, *(write("d.t", {"x": f"d.s{n % 2}.x"}, run(n)) for n in range(6)))
    bridge.purge(job="nightly", yes=True, store=cli.store)
    events = [each.event for each in bridge.history("d.t", store=cli.store)]
    assert (events[:2], events.count("write"), events.count("flow change")) == (["purge"] * 2, 6, 1)
