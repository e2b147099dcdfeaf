"""Processes and column lineage: what they show, and what a rerun costs."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.errors import BridgeError, Refused
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Write
from spark_atlas_bridge.lineage.model import ColumnLineage, Dataset, Gap, Kind, Lineage, Operation
from tests.support import hive_hook
from tests.support.atlas_fixtures import faked
from tests.support.atlas_view import title
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import column, dataset, run, write

DAILY = {"shop": "ods.orders.shop", "total": "ods.orders.amount ods.rates.rate", "n": ""}
DAILY_EDGES = {
    ("ods.orders.shop", "dw.daily.shop"),
    ("ods.orders.amount", "dw.daily.total"),
    ("ods.rates.rate", "dw.daily.total"),
}


def with_expression(change, expression):
    columns = tuple(each._replace(expression=expression) for each in change.lineage.columns)
    return replace(change, lineage=replace(change.lineage, columns=columns))


def test_an_empty_atlas_gets_the_whole_graph(atlas, deliver):
    deliver(write("dw.daily", DAILY), write("dw.other", {"x": "ods.other.x"}))
    assert atlas.table_edges("dw.daily") == {("ods.orders", "dw.daily"), ("ods.rates", "dw.daily")}
    assert atlas.column_edges("dw.daily") == DAILY_EDGES
    assert atlas.get("dw.daily.n")


def test_a_process_shows_its_statement_and_last_run(atlas, deliver):
    gaps = (Gap("a UDF hides it", "n"), Gap("an RDD"))
    change = write("dw.daily", DAILY, run(1_700_000_000_123), sql="INSERT ... ?", gaps=gaps)
    deliver(replace(with_expression(change, "SUM(x)"), rows=0))
    [process] = atlas.processes("dw.daily")
    assert process["typeName"] == "spark_process"
    attributes, facts = process["attributes"], process["customAttributes"]
    assert (title(process), attributes["queryText"]) == (
        "nightly #: INSERT dw.daily",
        "INSERT ... ?",
    )
    assert attributes["currUser"] == "etl"
    assert (facts["job"], facts["rowsWritten"]) == ("nightly", "0")
    assert facts["lastRun"] == "2023-11-14T22:13:20.123Z"
    assert facts["gaps"] == "n: a UDF hides it; an RDD"
    [child] = atlas.processes("dw.daily.total")
    assert child["customAttributes"]["expression"] == "SUM(x)"
    assert child["relationshipAttributes"]["process"]["guid"] == process["guid"]


def test_a_rerun_updates_the_process_and_sends_no_column(atlas, deliver):
    deliver(replace(write("dw.daily", DAILY, run(1), sql="old", gaps=(Gap("x"),)), rows=5))
    hive_hook.edit(atlas, atlas.processes("dw.daily")[0], custom={"sla": "6h"}, description="Ours")
    atlas.requests.clear()
    deliver(write("dw.daily", DAILY, run(2, application="next"), sql="new"))
    assert [request.method for request in atlas.requests] == ["GET", "GET", "POST"]
    assert [each["typeName"] for each in atlas.requests[-1].json["entities"]] == ["spark_process"]
    assert atlas.mutated("CREATE") == atlas.mutated("DELETE") == []
    [process] = atlas.processes("dw.daily")
    facts = process["customAttributes"]
    assert (facts["application"], facts["sla"]) == ("next", "6h")
    assert not {"gaps", "rowsWritten"} & set(facts)
    attributes = process["attributes"]
    assert (attributes["queryText"], attributes["description"]) == ("new", "Ours")


def test_an_earlier_run_or_one_without_text_erases_nothing(atlas, deliver):
    deliver(with_expression(write("dw.daily", DAILY, run(5), sql="new"), "NEW"))
    deliver(with_expression(write("dw.daily", DAILY, run(4), sql="old"), "OLD"))
    deliver(write("dw.daily", DAILY, run(6)))
    assert atlas.processes("dw.daily")[0]["attributes"]["queryText"] == "new"
    assert atlas.processes("dw.daily.shop")[0]["customAttributes"]["expression"] == "NEW"


def test_a_changed_expression_is_updated_in_place(atlas, deliver):
    deliver(with_expression(write("dw.daily", DAILY, run(1)), "OLD"))
    deliver(with_expression(write("dw.daily", DAILY, run(2)), "NEW"))
    [child] = atlas.processes("dw.daily.shop")
    assert child["customAttributes"]["expression"] == "NEW"


def test_a_table_can_feed_itself_or_be_fed_by_nothing(atlas, deliver):
    deliver(write("dw.t", {"x": "dw.t.x dw.t.y"}), write("dw.literal", {"x": ""}))
    assert atlas.column_edges("dw.t") == {("dw.t.x", "dw.t.x"), ("dw.t.y", "dw.t.x")}
    assert len(atlas.processes("dw.literal")) == 1


def test_column_lineage_runs_through_a_path(atlas, deliver):
    folder = f"/{atlas.cluster}"
    behind = (ColumnLineage(column(f"{folder}.x"), (column("ods.a.x"),), Kind.COPY),)
    reader = replace(
        write("dw.t", {"x": f"{folder}.x", "y": f"{folder}.y"}), through_folders=behind
    )
    deliver(write(folder, {"x": "ods.a.x"}), reader)
    assert atlas.table_edges("dw.t") == {("ods.a", f"file:{folder}"), (f"file:{folder}", "dw.t")}
    assert atlas.column_edges("dw.t") == {("ods.a.x", "dw.t.x")}


@pytest.mark.parametrize("recreated", ["dw.daily", "ods.orders"])
def test_processes_follow_a_table_that_the_hook_recreated(atlas, deliver, recreated):
    deliver(write("dw.daily", DAILY, run(1)))
    columns = [each["attributes"]["name"] for each in atlas.columns(recreated)]
    atlas.delete(recreated)
    hive_hook.create_table(atlas, recreated, columns)
    atlas.requests.clear()
    deliver(write("dw.daily", DAILY, run(2)))
    assert atlas.table_edges("dw.daily") == {("ods.orders", "dw.daily"), ("ods.rates", "dw.daily")}
    assert atlas.column_edges("dw.daily") == DAILY_EDGES
    assert atlas.mutated("CREATE") == atlas.mutated("DELETE") == []


def test_a_view_stays_downstream_of_a_table_that_is_recreated_every_night(atlas, deliver):
    view = {"shop": "dw.daily.shop", "n": "dw.daily.n"}
    deliver(write("dw.daily", DAILY, run(1)), write("mart.view", view, run(1)))
    for night in 2, 3:
        atlas.delete("dw.daily")
        hive_hook.create_table(atlas, "dw.daily", ["shop"])
        deliver(write("dw.daily", {"shop": "ods.orders.shop ods.rates.rate"}, run(night)))
        assert ("dw.daily", "mart.view") in atlas.table_edges("dw.daily")
        assert atlas.column_edges("mart.view") == {("dw.daily.shop", "mart.view.shop")}


def test_columns_that_the_hook_deleted_come_back_with_their_lineage(atlas, deliver):
    deliver(write("dw.daily", DAILY, run(1)))
    hive_hook.create_table(atlas, "dw.daily", ["col"])  # as it does to a Delta table
    deliver(write("dw.daily", DAILY, run(2)))
    assert atlas.column_edges("dw.daily") == DAILY_EDGES


@pytest.mark.parametrize("victim", ["dw.daily", "dw.daily.total"])
def test_a_process_deleted_by_hand_comes_back(atlas, deliver, victim):
    deliver(write("dw.daily", DAILY, run(1)))
    atlas.call("DELETE", "entity/bulk", params={"guid": atlas.processes(victim)[0]["guid"]})
    deliver(write("dw.daily", DAILY, run(2)))
    [process] = atlas.processes("dw.daily")
    [child] = atlas.processes("dw.daily.total")
    assert child["relationshipAttributes"]["process"]["guid"] == process["guid"]


@pytest.mark.parametrize("lacking", [["spark_process"], []])
def test_a_server_without_the_spark_model_gets_plain_processes(lacking):
    with faked(FakeAtlas([*lacking, "spark_column_lineage"])) as atlas:
        for at in 1, 2:
            connect(atlas.settings()).deliver([write("dw.daily", DAILY, run(at), sql="SQL")])
        assert atlas.column_edges("dw.daily") == DAILY_EDGES
        [process] = atlas.processes("dw.daily")
        assert process["attributes"]["description" if lacking else "queryText"] == "SQL"
        assert atlas.processes("dw.daily.total")[0]["typeName"] == "Process"


def test_long_text_is_cut_and_marked(atlas, deliver):
    long_name = "é" * 3000
    change = write("dw.t", {long_name: "ods.a.x"}, run(job="j" * 600), sql="ü" * 2_500_000)
    for _ in range(2):
        deliver(with_expression(change, "x" * 600))
    [process] = atlas.processes("dw.t")
    assert "[cut from 5000000 bytes" in process["attributes"]["queryText"]
    assert len(process["attributes"]["queryText"].encode()) <= 32_000
    [(source, target)] = atlas.column_edges("dw.t")
    assert (source, "[cut from" in target) == ("ods.a.x", True)


def test_a_preview_lists_the_writes_and_makes_none(atlas):
    destination = connect(atlas.settings())
    requests = list(destination.preview([write("dw.daily", DAILY)]))
    assert atlas.get("dw.daily") is None
    destination.deliver([write("dw.daily", DAILY)])

    def names(bodies):
        return [[e["attributes"]["qualifiedName"] for e in body["entities"]] for body in bodies]

    sent = [request.json for request in atlas.requests if request.method == "POST"]
    assert names(request.body for request in requests) == names(sent)


def test_a_name_or_guid_resolves_to_the_dataset_that_we_would_give_it(atlas, deliver):
    server = naming.server("mysql", atlas.cluster, "shop")
    ids = [
        dataset("lake.dw.t"),
        naming.path("s3a://b/x"),
        naming.path("hdfs://nn/x"),
        naming.kafka_topic("clicks"),
        naming.hbase_table("t"),
        naming.database_table(server, ["t"]),
    ]
    deliver(*(Describe(run(), Dataset(each)) for each in ids))
    destination = connect(atlas.settings())
    for each in ids:
        name, _ = destination.locate(each)
        assert (
            destination.resolve(name)
            == destination.resolve(atlas.get(name)["guid"])
            == Dataset(each)
        )
    deliver(write("dw.daily", DAILY))
    columns = destination.resolve(f"dw.daily@{atlas.cluster}").columns
    assert [each.name for each in columns] == sorted(DAILY)
    for unknown in (
        "nothing@here",
        "0" * 8 + "-0000" * 3 + "-" + "0" * 12,
        f"lake.dw@{atlas.cluster}",
    ):
        with pytest.raises(BridgeError, match="no dataset"):
            destination.resolve(unknown)


def test_a_link_can_end_at_an_entity_of_any_type(atlas, deliver):
    attributes = {"qualifiedName": f"report/7@{atlas.cluster}", "name": "Report"}
    atlas.save({"typeName": "DataSet", "guid": "-1", "attributes": attributes})
    report = connect(atlas.settings()).resolve(attributes["qualifiedName"]).id
    link = Write(run(application=""), Lineage(Operation.LINK, report, (dataset("dw.t"),)))
    deliver(link)
    assert atlas.table_edges("dw.t") == {("dw.t", "report/7")}
    assert atlas.get("report/7")["attributes"]["name"] == "Report"
    atlas.delete("report/7", "DataSet")
    with pytest.raises(Refused, match="no longer in Atlas"):
        deliver(link)
