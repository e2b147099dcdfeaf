"""An entity of a subtype, as Cloudera's `iceberg_table` is of `hive_table`, counts as its type."""

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Remove, Retire, Write
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId, Lineage, Operation, System
from tests.support.values import dataset, overwrite, rename, run, write

SUPERTYPES = {
    "ice_db": "hive_db",
    "ice_base": "hive_table",
    "ice_table": "ice_base",
    "ice_column": "hive_column",
    "ice_path": "hdfs_path",
    "ice_process": "spark_process",
}
STEWARDS = {"steward": "ana"}


@pytest.fixture(autouse=True)
def _subtypes(atlas):
    """Each has a mandatory attribute, which we cannot know."""
    attribute = {"name": "spec", "typeName": "string", "isOptional": False, "cardinality": "SINGLE"}
    definitions = [
        {"name": name, "superTypes": [above], "attributeDefs": [attribute][name == "ice_table" :]}
        for name, above in SUPERTYPES.items()
    ]
    columns = {
        "name": "ice_table_columns",
        "relationshipCategory": "COMPOSITION",
        "propagateTags": "NONE",
        "endDef1": {
            "type": "ice_table",
            "name": "columns",
            "cardinality": "SET",
            "isContainer": True,
        },
        "endDef2": {"type": "ice_column", "name": "table", "cardinality": "SINGLE"},
    }
    if not atlas.request("GET", "types/entitydef/name/ice_table").ok:
        types = {"entityDefs": definitions, "relationshipDefs": [columns]}
        atlas.call("POST", "types/typedefs", json=types)


def entity(atlas, type_name, stem, links=(), **attributes):
    return {
        "typeName": type_name,
        "guid": f"-{stem}",
        "attributes": {"qualifiedName": f"{stem}@{atlas.cluster}", "spec": "v2", **attributes},
        "relationshipAttributes": {
            key: {"typeName": to, "guid": f"-{name}", "relationshipType": relationship}
            for key, to, name, relationship in links
        },
        "customAttributes": STEWARDS,
    }


def create_table(atlas, name, relationship="hive_table_columns"):
    database, _, table = name.partition(".")
    in_database = [("db", "ice_db", database, "hive_table_db")]
    in_table = [("table", "ice_table", name, relationship)]
    atlas.save(
        entity(atlas, "ice_db", database, name="Steward's", clusterName=atlas.cluster),
        entity(atlas, "ice_table", name, in_database, name=table, comment="Gold", owner="ana"),
        entity(atlas, "ice_column", f"{name}.x", in_table, name="x", type="varchar(9)"),
    )


def snapshot(atlas, *names):
    return [
        (each["typeName"], each["customAttributes"], each["attributes"] | {"columns": None})
        for each in map(atlas.get, names)
    ]


@pytest.mark.parametrize("relationship", ["hive_table_columns", "ice_table_columns"])
def test_they_are_left_alone_and_a_rerun_makes_no_second_process(atlas, deliver, relationship):
    create_table(atlas, "ods.a", relationship)
    create_table(atlas, "dw.t", relationship)
    names = ("ods", "ods.a", "ods.a.x", "dw.t", "dw.t.x")
    before = snapshot(atlas, *names)
    described = Dataset(dataset("dw.t"), (Column("x", "int", comment="c"),), comment="c", owner="e")
    deliver(Describe(run(), described), write("ods.new", {"x": "ods.a.x"}))
    for at, source in enumerate(["ods.a", "ods.new", "ods.a"], 1):
        deliver(write("dw.t", {"x": f"{source}.x", "y": f"{source}.x"}, run(at)))
    assert snapshot(atlas, *names) == before
    assert [len(atlas.processes(name)) for name in ("dw.t", "dw.t.x", "dw.t.y")] == [2, 2, 2]
    atlas.requests.clear()
    deliver(write("dw.t", {"x": "ods.a.x", "y": "ods.a.x"}, run(3)))
    assert {request.method for request in atlas.requests} == {"GET"}


def test_a_path_is_reused(atlas, deliver):
    atlas.save(entity(atlas, "ice_path", "hdfs://nn/in", name="Landing", path="hdfs://nn/in"))
    before = snapshot(atlas, "hdfs://nn/in")
    for source in "hdfs://nn/in", "hdfs://nn/other", "hdfs://nn/in":
        deliver(Write(run(), Lineage(Operation.INSERT, dataset("dw.t"), (naming.path(source),))))
    assert snapshot(atlas, "hdfs://nn/in") == before
    assert len(atlas.processes("dw.t")) == 2


def test_a_table_is_renamed_linked_and_purged(atlas, deliver):
    create_table(atlas, "dw.t")
    guids = [atlas.get(name)["guid"] for name in ("dw.t", "dw.t.x")]
    change = write("dw.u", {"x": "ods.a.x"}, run(3))
    deliver(write("dw.t", {"x": "ods.a.x"}), rename("dw.t", "dw.u", run(2)), change)
    assert [atlas.get(name)["guid"] for name in ("dw.u", "dw.u.x")] == guids
    table = atlas.get("dw.u")
    assert (table["typeName"], table["attributes"]["aliases"]) == ("ice_table", ["t"])
    assert len(atlas.columns("dw.u")) == len(atlas.processes("dw.u")) == 1

    destination = connect(atlas.settings())
    assert destination.resolve(guids[0]) == Dataset(dataset("dw.u"), (Column("x"),))
    [own] = destination.own_processes()
    assert own.output == dataset("dw.u")
    deliver(Remove(run(), own.output, own.key))
    assert atlas.names("Process") == []


def test_a_link_that_names_the_subtype_is_one_process(atlas, deliver):
    create_table(atlas, "ods.a")
    linked = DatasetId(System.PATH, (f"ods.a@{atlas.cluster}",), "atlas", "ice_table")
    for source in linked, dataset("ods.b"), linked:
        deliver(Write(run(), Lineage(Operation.LINK, dataset("dw.t"), (source,))))
    assert len(atlas.processes("dw.t")) == 2


def test_a_process_is_updated_and_retired(atlas, deliver):
    old = overwrite("dw.t", {"x": "ods.a.x"})
    *_, request = connect(atlas.settings()).preview([old])
    name = request.body["entities"][0]["attributes"]["qualifiedName"].rpartition("@")[0]
    atlas.save(entity(atlas, "ice_process", name, name="Moved"))
    deliver(old)
    [process] = atlas.processes("dw.t")
    assert (process["typeName"], process["customAttributes"]["steward"]) == ("ice_process", "ana")
    assert len(connect(atlas.settings()).own_processes()) == 1
    new = overwrite("dw.t", {"x": "ods.b.x"}, run(2, application="later"))
    deliver(new, Retire(new.run, dataset("dw.t")))
    assert atlas.column_edges("dw.t") == {("ods.b.x", "dw.t.x")}
    assert [each["typeName"] for each in atlas.processes("dw.t")] == ["spark_process"]
