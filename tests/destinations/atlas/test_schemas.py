"""Our own tables and columns follow drops, new definitions and renames."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.lineage.events import Describe, RenameColumn, Truncate
from spark_atlas_bridge.lineage.model import Column, Dataset
from tests.support import hive_hook
from tests.support.values import create, dataset, drop, overwrite, rename, run, write

BOTH = {"x": "ods.a.x", "y": "ods.a.y"}


def facts(entity):
    return entity.get("customAttributes") or {}


def dropped(atlas, *names):
    return ["dropped" in facts(atlas.get(name)) for name in names]


def marks(atlas, name):
    return ["superseded" in facts(each) for each in atlas.processes(name)]


def typed(change, type_name):
    described = tuple(
        replace(each, columns=tuple(column._replace(type=type_name) for column in each.columns))
        for each in change.lineage.datasets
    )
    return replace(change, lineage=replace(change.lineage, datasets=described))


def test_a_table_made_anew_gets_its_types_and_its_lost_column_a_mark(atlas, deliver):
    first = create("dw.t", BOTH, run(1, certain=False))
    deliver(first)
    deliver(typed(create("dw.t", {"x": "ods.b.x"}, run(3, certain=False)), "int"))
    deliver(first)
    assert atlas.get("dw.t.x")["attributes"]["type"] == "int"
    assert dropped(atlas, "dw.t", "dw.t.x", "dw.t.y") == [False, False, True]
    assert marks(atlas, "dw.t") == [True, False]
    deliver(typed(write("dw.t", BOTH, run(4, certain=False)), "bigint"))
    assert dropped(atlas, "dw.t.y") == [False]
    assert atlas.get("dw.t.y")["attributes"]["position"] == 1
    assert atlas.get("dw.t.x")["attributes"]["type"] == "bigint"


def test_a_dropped_table_is_marked_until_it_returns(atlas, deliver):
    deliver(create("dw.t", BOTH, run(1)), drop("dw.t", run(3)), drop("dw.never", run(3)))
    deliver(write("dw.t", {"x": "ods.b.x"}, run(2, "late")))
    assert (dropped(atlas, "dw.t"), marks(atlas, "dw.t")) == ([True], [True, True])
    assert atlas.get("dw.never") is None
    deliver(write("mart.m", {"x": "dw.t.x"}, run(4)))
    deliver(drop("dw.t", run(3)))
    assert dropped(atlas, "dw.t") == [False]
    assert atlas.mutated("DELETE") == []


def test_a_hooks_table_is_not_written_on(atlas, deliver):
    hive_hook.create_table(atlas, "dw.t", ["x", "y"])
    deliver(create("dw.t", {"x": "ods.a.x"}, run(1)), Truncate(run(2), dataset("dw.t")))
    deliver(RenameColumn(run(3), dataset("dw.t"), "y", "z"), drop("dw.t", run(4)))
    assert [facts(atlas.get(name)) for name in ("dw.t", "dw.t.x", "dw.t.y")] == [{}] * 3
    assert atlas.get("dw.t.x")["attributes"]["type"] == "varchar(9)"
    assert marks(atlas, "dw.t") == [True]


def test_a_truncate_that_comes_first_ends_a_late_write(atlas, deliver):
    deliver(Truncate(run(2), dataset("dw.t")))
    deliver(write("dw.t", BOTH, run(1)))
    assert marks(atlas, "dw.t") == marks(atlas, "dw.t.x") == [True]


def test_a_renamed_column_keeps_its_entity_and_its_lineage(atlas, deliver):
    deliver(write("dw.t", BOTH, run(1)), write("mart.m", {"x": "dw.t.x"}, run(2)))
    guid = atlas.get("dw.t.x")["guid"]
    for _ in range(2):
        deliver(RenameColumn(run(3), dataset("dw.t"), "x", "email"))
    assert (atlas.get("dw.t.email")["guid"], atlas.get("dw.t.x")) == (guid, None)
    atlas.requests.clear()
    deliver(write("dw.t", {"email": "ods.a.x", "y": "ods.a.y"}, run(4)))
    deliver(write("mart.m", {"x": "dw.t.email"}, run(5)))
    assert atlas.mutated("CREATE") == []
    assert atlas.column_edges("dw.t", "mart.m") == {
        ("ods.a.x", "dw.t.email"),
        ("ods.a.y", "dw.t.y"),
        ("dw.t.email", "mart.m.x"),
    }


def test_a_dropped_column_is_marked_with_its_lineage_until_it_is_added_again(atlas, deliver):
    deliver(write("dw.t", BOTH, run(1)), RenameColumn(run(2), dataset("dw.t"), "y"))
    assert dropped(atlas, "dw.t.x", "dw.t.y") == [False, True]
    assert marks(atlas, "dw.t.x") + marks(atlas, "dw.t.y") == [False, True]
    deliver(Describe(run(3), Dataset(dataset("dw.t"), (Column("y", "int"),)), adds_columns=True))
    assert (dropped(atlas, "dw.t.y"), marks(atlas, "dw.t.y")) == ([False], [True])
    deliver(write("dw.t", BOTH, run(4)))
    assert marks(atlas, "dw.t.y") == [False]


def test_a_late_rename_leaves_the_table_that_has_taken_the_name(atlas, deliver):
    deliver(create("dw.live", BOTH, run(1, certain=False)))
    guid = atlas.get("dw.live")["guid"]
    deliver(create("dw.live", {"x": "ods.b.x"}, run(3, certain=False)))
    deliver(rename("dw.live", "dw.archive", run(2)), drop("dw.live", run(2)))
    assert (atlas.get("dw.live")["guid"], dropped(atlas, "dw.live")) == (guid, [False])
    assert marks(atlas, "dw.live") == [True, False]
    assert atlas.column_edges("dw.archive") == {(f"ods.a.{c}", f"dw.archive.{c}") for c in "xy"}
    assert marks(atlas, "dw.archive") == [False]


def test_a_rename_that_comes_first_leads_the_write_to_the_new_name(atlas, deliver):
    deliver(rename("dw.t", "dw.u", run(2)))
    deliver(create("dw.t", BOTH, run(1)))
    assert atlas.get("dw.t") is None
    assert (atlas.table_edges("dw.u"), marks(atlas, "dw.u")) == ({("ods.a", "dw.u")}, [False])


@pytest.mark.parametrize("by_hook", [False, True])
def test_a_late_write_follows_a_table_that_was_renamed_in_place(atlas, deliver, by_hook):
    if by_hook:
        hive_hook.create_table(atlas, "dw.t", ["x", "y"])
    deliver(overwrite("dw.t", BOTH, run(2)), rename("dw.t", "dw.u", run(5)))
    deliver(rename("dw.u", "dw.v", run(6)))
    deliver(write("dw.t", {"x": "ods.gone.x"}, run(1, "other")))
    deliver(write("dw.t", {"x": "ods.b.x"}, run(3)), write("mart.m", {"x": "dw.t.x"}, run(4)))
    assert (atlas.get("dw.t"), atlas.get("dw.u")) == (None, None)
    sources = {("ods.a", "dw.v"), ("ods.b", "dw.v"), ("ods.gone", "dw.v")}
    assert atlas.table_edges("dw.v") == {*sources, ("dw.v", "mart.m")}
    assert sorted(marks(atlas, "dw.v")) == [False, False, True]
