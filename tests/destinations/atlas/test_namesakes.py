"""Datasets and columns to which the hooks' rules give one qualified name stay apart."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Remove, Rename, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    DatasetId,
    Kind,
    Lineage,
    Operation,
    System,
)
from tests.support.values import column, dataset, run


def pairs(own):
    """`own` keeps apart the names that have no cluster."""

    def rdbms(*parts):
        return DatasetId(System.RDBMS, parts, "postgresql", own)

    def table(*parts):
        return DatasetId(System.TABLE, parts)

    def path(uri):
        return naming.path(uri), "x"

    return {
        "local": (path(f"file:/{own}/Data"), path(f"file:/{own}/data")),
        "local, lower first": (path(f"file:/{own}/data/x"), path(f"file:/{own}/DATA/x")),
        "not ASCII": (path(f"file:/{own}/Straße"), path(f"file:/{own}/straße")),
        "long": (path(f"file:/{own}/{'a' * 600}/B"), path(f"file:/{own}/{'a' * 600}/b")),
        "wasb": (path(f"wasb://c@{own}/A"), path(f"wasb://c@{own}/a")),
        "s3 v1": (path("s3a://b/Data"), path("s3a://b/data")),
        "topic": ((naming.kafka_topic("Clicks"), "x"), (naming.kafka_topic("clicks"), "x")),
        "database": ((rdbms("a.b", "c"), "x"), (rdbms("a", "b.c"), "x")),
        "schema": ((rdbms("d.e", "f", "t"), "x"), (rdbms("d", "e.f", "t"), "x")),
        "catalog": ((table("lake", "a", "b", "c"), "x"), (table("lake", "a.b", "c"), "x")),
        "dotted column": ((table("g", "h"), "i.j"), (table("g", "h", "i"), "j")),
        "deep column": ((rdbms("k", "l", "m"), "n"), (rdbms("k", "l"), "m.n")),
    }


def reading(source, name, output):
    flow = ColumnLineage(column(f"{output}.x"), (ColumnId(source, name),), Kind.COPY)
    known = (Dataset(source, (Column(name, "int"),)),)
    return Write(
        run(), Lineage(Operation.INSERT, dataset(output), (source,), (flow,), datasets=known)
    )


def sources(atlas, name):
    return [
        end["guid"]
        for process in atlas.processes(name)
        for end in process["relationshipAttributes"]["inputs"]
    ]


@pytest.mark.parametrize("together", [True, False])
def test_namesakes_are_two_entities_and_the_first_has_the_usual_name(atlas, together):
    destination = connect(atlas.settings(s3Model="v1"))
    cases = pairs(atlas.cluster)
    first, second = (
        [reading(*pair[side], f"dw.t{n}_{side}") for n, pair in enumerate(cases.values())]
        for side in (0, 1)
    )
    for batch in [first + second] if together else [first, second]:
        destination.deliver(batch)
    for n, (case, ((one, _), _)) in enumerate(cases.items()):
        [usual], [other] = (sources(atlas, f"dw.t{n}_{side}") for side in (0, 1))
        assert usual == atlas.get(destination.locate(one)[0], "DataSet")["guid"] != other, case
        if one.system in (System.TABLE, System.RDBMS):
            columns = atlas.fetch(g for side in (0, 1) for g in sources(atlas, f"dw.t{n}_{side}.x"))
            owners = {each["relationshipAttributes"]["table"]["guid"] for each in columns}
            assert owners == {usual, other}, case

    atlas.requests.clear()
    destination.deliver(second)
    destination.deliver(first)
    assert {request.method for request in atlas.requests} == {"GET"}


@pytest.mark.parametrize("case", ["local", "topic", "database"])
def test_an_entity_of_a_hook_or_of_0_1_0_is_reused_by_its_own_dataset_only(atlas, deliver, case):
    (one, _), (other, _) = pairs(atlas.cluster)[case]
    for request in connect(atlas.settings()).preview([reading(one, "x", "dw.t")]):
        for entity in request.body["entities"]:
            entity.get("customAttributes", {}).pop("bridgeSpelling", None)
        atlas.save(*request.body["entities"])
    before = sources(atlas, "dw.t")
    deliver(reading(other, "x", "dw.u"))
    deliver(reading(one, "x", "dw.t"))
    assert sources(atlas, "dw.t") == before != sources(atlas, "dw.u")


def test_a_process_that_0_1_0_attached_to_a_namesake_is_marked(atlas, deliver):
    (one, _), (other, _) = pairs(atlas.cluster)["local"]
    misplaced = connect(atlas.settings()).preview([reading(other, "x", "dw.u")])[-1]
    deliver(reading(one, "x", "dw.t"), reading(dataset("ods.a"), "x", "dw.u"))
    atlas.save(*misplaced.body["entities"])
    assert sources(atlas, "dw.u")[1:] == sources(atlas, "dw.t")
    deliver(reading(other, "x", "dw.u"))
    marks = ["superseded" in each["customAttributes"] for each in atlas.processes("dw.u")]
    assert marks == [False, True, False]


@pytest.mark.parametrize("case", ["local", "topic", "database"])
def test_link_and_purge_reach_each(atlas, deliver, case):
    datasets = [each for each, _ in pairs(atlas.cluster)[case]]
    deliver(*(Write(run(), Lineage(Operation.INSERT, d, (dataset("ods.a"),))) for d in datasets))
    destination = connect(atlas.settings())
    processes = atlas.fetch(header["guid"] for header in atlas.headers("Process"))
    outputs = [each["relationshipAttributes"]["outputs"][0]["guid"] for each in processes]
    assert {destination.resolve(guid).id for guid in outputs} == set(datasets)
    for left, own in zip((1, 0), destination.own_processes(), strict=True):
        deliver(Remove(run(), own.output, own.key))
        assert len(atlas.names("Process")) == left


def test_a_rename_neither_takes_a_namesake_nor_lands_on_one(atlas, deliver):
    (one, _), (other, _) = pairs(atlas.cluster)["catalog"]
    plain = dataset("lake.a.plain")
    deliver(reading(one, "x", "dw.t"), reading(other, "x", "dw.u"))
    before = [sources(atlas, name) for name in ("dw.t", "dw.t.x", "dw.u", "dw.u.x")]
    for at, (old, new) in enumerate([(other, plain), (plain, other)], 2):
        deliver(Rename(run(at), old, new))
        deliver(reading(one, "x", "dw.t"), replace(reading(new, "x", "dw.u"), run=run(at)))
        assert [sources(atlas, name) for name in ("dw.t", "dw.t.x", "dw.u", "dw.u.x")] == before
