"""Comments follow the catalog on the entities that we made, and never replace anyone else's."""

import pytest

from spark_atlas_bridge import destinations
from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support import hive_hook
from tests.support.atlas_users import RESTRICTED
from tests.support.values import dataset, run, write

TABLE = dataset("dw.t")


def created(comment=""):
    columns = (Column("a", "int"), Column("x", "int", comment=comment), Column("dt", "date", True))
    return Describe(run(), Dataset(TABLE, columns, comment=comment), created=True)


def commented(text, at):
    """COMMENT ON TABLE, and ALTER COLUMN x COMMENT."""
    column = Dataset(TABLE, (Column("x", comment=text),))
    return [
        Describe(run(at), Dataset(TABLE, comment=text)),
        Describe(run(at), column, adds_columns=True),
    ]


def comments(atlas):
    return [atlas.get(name)["attributes"].get("comment") for name in ("dw.t", "dw.t.x")]


def edit(atlas, **attributes):
    table = atlas.get("dw.t")
    parent = {"typeName": "hive_table", "guid": table["guid"]}
    links = {"table": parent | {"relationshipType": "hive_table_columns"}}
    hive_hook.edit(atlas, atlas.get("dw.t.x"), links, **attributes)
    hive_hook.edit(atlas, table, **attributes)


@pytest.mark.parametrize("path", ["one batch", "one store", "a store each"])
def test_they_pass_through_the_store_and_the_outbox(atlas, tmp_path, path):
    steps = [[created("First")], commented("Second", 2), [write("dw.t", {"x": "ods.a.x"}, run(3))]]
    steps += [commented("Third", 4)[::-1]]
    for number, changes in enumerate(steps):
        settings = atlas.settings(store=tmp_path / f"{number * (path == 'a store each')}.db")
        with Store.open(settings) as store:
            store.commit(changes, Route.of(settings))
            if path != "one batch" or changes is steps[-1]:
                assert destinations.deliver(store, settings)
    assert comments(atlas) == ["Third", "Third"]
    column = atlas.get("dw.t.x")["attributes"]
    assert (column["type"], column["position"]) in (("int", 1), ("string", 1), ("string", 0))
    assert {each["attributes"]["name"] for each in atlas.columns("dw.t")} == {"a", "x", "dt"}


def test_the_last_of_a_batch_counts_and_a_late_one_does_not(atlas, deliver):
    deliver(created("A"), *commented("B", 2), *commented("C", 3), *commented("B", 4))
    assert comments(atlas) == ["B", "B"]
    column = atlas.get("dw.t.x")["attributes"]
    assert (column["type"], column["position"]) == ("int", 1)
    deliver(*commented("C", 3))
    assert comments(atlas) == ["B", "B"]


def test_another_login_or_an_edit_of_something_else_does_not_stop_them(atlas, deliver):
    connect(atlas.settings(user=RESTRICTED)).deliver([created("First")])
    edit(atlas, description="Gold", custom={"steward": "ana"})
    deliver(*commented("Second", 2))
    assert comments(atlas) == ["Second", "Second"]
    assert atlas.get("dw.t.x")["customAttributes"]["steward"] == "ana"


@pytest.mark.parametrize("first", ["", "First"])
def test_a_stewards_comment_stays_though_the_login_is_ours(atlas, deliver, first):
    deliver(created(first))
    edit(atlas, comment="Ana's")
    deliver(*commented("Second", 2))
    assert comments(atlas) == ["Ana's", "Ana's"]


def test_an_erased_comment_comes_back_only_when_it_changes(atlas, deliver):
    deliver(created("First"))
    edit(atlas, comment="")
    deliver(created("First"))
    assert comments(atlas) == ["", ""]
    deliver(*commented("Second", 2))
    assert comments(atlas) == ["Second", "Second"]


def test_of_the_hooks_table_only_a_column_that_we_added_takes_one(atlas, deliver):
    hive_hook.create_table(atlas, "dw.t", ["a"], comment="The hook's")
    deliver(created())
    deliver(*commented("Second", 2))
    assert comments(atlas) == ["The hook's", "Second"]


@pytest.mark.parametrize(("edited", "expected"), [(False, "Second"), (True, "Ana's")])
def test_a_table_of_0_1_0_goes_by_who_updated_it_last(atlas, edited, expected):
    [request] = connect(atlas.settings()).preview([created("First")])
    for entity in request.body["entities"]:
        facts = entity.pop("customAttributes", {})
        entity["customAttributes"] = {k: v for k, v in facts.items() if k == "createdWith"}
    login = (RESTRICTED, atlas.conf["spark.atlas.password"])
    atlas.call("POST", "entity/bulk", json=request.body, auth=login)
    if edited:
        edit(atlas, comment="Ana's")
    connect(atlas.settings(user=RESTRICTED)).deliver(commented("Second", 2))
    assert comments(atlas) == [expected, expected]
