"""Datasets arrive under the hooks' types and names, and what is there is left alone."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Remove, Write
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    Dataset,
    Family,
    ForeignKey,
    Index,
    Lineage,
    Operation,
    Storage,
    TableType,
)
from tests.support import hive_hook
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.values import dataset, rename, run, write

ORDERS = Dataset(
    dataset("ods.orders"),
    (Column("Id", "bigint", comment="key"), Column("amount", "int"), Column("dt", "date", True)),
    TableType.EXTERNAL,
    owner="etl",
    comment="All orders",
    provider="hive",
    location="hdfs://nn/orders",
    created_at=1_700_000_000_000,
    storage=Storage("In", "Out", "Serde", 4, ("id",)),
)


def describe(what, **more):
    return Describe(run(), what, **more)


def copy(source, target):
    return Write(run(), Lineage(Operation.INSERT, target, (source,)))


def has(entity, **expected):
    return {key: entity["attributes"].get(key) for key in expected} == expected


def linked(entity, attribute):
    ends = entity["relationshipAttributes"][attribute]
    return [end["guid"] for end in (ends if isinstance(ends, list) else [ends])]


def test_a_table_arrives_with_database_columns_partition_keys_and_storage(atlas, deliver):
    deliver(describe(ORDERS))
    table = atlas.get("ods.orders", "hive_table")
    assert has(table, name="orders", owner="etl", comment="All orders", tableType="EXTERNAL_TABLE")
    assert has(table, createTime=1_700_000_000_000)
    assert linked(table, "db") == [atlas.get("ods", "hive_db")["guid"]]
    assert has(atlas.get("ods.orders.id"), name="id", type="bigint", position=0, comment="key")
    assert has(atlas.get("ods.orders.amount"), position=1)
    assert linked(table, "partitionKeys") == [atlas.get("ods.orders.dt")["guid"]]
    assert len(linked(table, "columns")) == 2
    storage = atlas.get(f"ods.orders@{atlas.cluster}_storage")
    assert has(storage, location="hdfs://nn/orders", inputFormat="In", numBuckets=4)
    assert storage["attributes"]["serdeInfo"]["attributes"]["serializationLib"] == "Serde"
    assert linked(table, "sd") == [storage["guid"]]


def test_a_rename_takes_partition_keys_and_storage_along(atlas, deliver):
    deliver(describe(ORDERS), rename("ods.orders", "ods.sales", run(ORDERS.created_at)))
    table = atlas.get("ods.sales")
    assert has(table, owner="etl", comment="All orders")
    assert linked(table, "partitionKeys") == [atlas.get("ods.sales.dt")["guid"]]
    assert len(linked(table, "columns")) == 2
    storage = atlas.get(f"ods.sales@{atlas.cluster}_storage")
    assert linked(table, "sd") == [storage["guid"]]
    assert has(storage, location="hdfs://nn/orders")
    assert has(atlas.get("ods.sales.id"), type="bigint", comment="key")


def test_describing_it_again_sends_nothing(atlas, deliver):
    deliver(describe(ORDERS))
    atlas.requests.clear()
    deliver(describe(ORDERS))
    assert [request.method for request in atlas.requests] == ["GET"]


def test_the_hooks_table_only_gains_the_columns_that_it_lacks(atlas, deliver):
    hive_hook.create_table(atlas, "ods.orders", ["id", "old"], owner="ana", description="Gold")
    before = [atlas.get(name)["attributes"] for name in ("ods.orders", "ods.orders.id")]
    deliver(describe(ORDERS), write("dw.t", {"id": "ods.orders.id"}))
    after = [atlas.get(name)["attributes"] for name in ("ods.orders", "ods.orders.id")]
    for attributes in before + after:
        for children in "columns", "partitionKeys", "sd":
            attributes.pop(children, None)
    assert after == before
    names = {column["attributes"]["name"] for column in atlas.columns("ods.orders")}
    assert names == {"id", "old", "amount", "dt"}
    assert atlas.mutated("DELETE") == []


def test_our_own_table_follows_its_catalog_but_keeps_what_a_steward_wrote(atlas, deliver):
    deliver(describe(ORDERS))
    hive_hook.edit(atlas, atlas.get("ods.orders"), owner="ana", description="Gold")
    columns = (Column("id", "string"), Column("dt", "string"), Column("note", "string"))
    deliver(describe(replace(ORDERS, columns=columns, type=TableType.MANAGED, comment="")))
    table = atlas.get("ods.orders")
    assert has(table, owner="ana", description="Gold", tableType="MANAGED_TABLE")
    assert has(table, comment="All orders")
    assert has(atlas.get("ods.orders.id"), type="string", comment="key")
    assert linked(table, "partitionKeys") == [atlas.get("ods.orders.dt")["guid"]]
    assert len(linked(table, "columns")) == 3


def test_a_job_fills_in_an_unknown_type_and_changes_no_known_one(atlas, deliver):
    blind = write("dw.t", {"id": "ods.orders.id", "x": "ods.new.x"})
    deliver(describe(ORDERS), replace(blind, lineage=replace(blind.lineage, datasets=())))
    assert has(atlas.get("ods.new.x"), type="")
    deliver(blind)
    assert has(atlas.get("ods.new.x"), type="string")
    assert has(atlas.get("ods.orders.id"), type="bigint")


def test_added_columns_claim_no_position(atlas, deliver):
    deliver(describe(ORDERS))
    added = Dataset(ORDERS.id, (Column("a", "int"), Column("b", "int")))
    deliver(describe(added, adds_columns=True))
    assert not atlas.get("ods.orders.b")["attributes"].get("position")


def test_a_shell_counts_as_missing():
    fake = FakeAtlas()
    with faked(fake) as atlas:
        for type_name, name in ("hive_db", "ods"), ("hive_table", "ods.orders"):
            fake.graph.add_shell(type_name, f"{name}@{atlas.cluster}")
        guid = atlas.get("ods.orders")["guid"]
        connect(atlas.settings()).deliver([describe(ORDERS)])
        assert has(atlas.get("ods"), name="ods")
        assert has(atlas.get("ods.orders"), name="orders")
        assert atlas.get("ods.orders")["guid"] == guid


@pytest.mark.parametrize(
    ("uri", "settings", "type_name", "name"),
    [
        ("hdfs://nn:8020/a/B", {}, "hdfs_path", "hdfs://nn:8020/a/B"),
        ("hdfs://nn:8020/a/B", {"hdfsLowercase": "true"}, "hdfs_path", "hdfs://nn:8020/a/b"),
        ("file:/Data/In", {}, "hdfs_path", "file:/data/in"),
        ("s3://b/x/Y", {}, "aws_s3_v2_directory", "s3a://b/x/Y/"),
        ("s3a://b", {}, "aws_s3_v2_bucket", "s3a://b"),
        ("s3a://b/x/Y", {"s3Model": "v1"}, "aws_s3_pseudo_dir", "s3a://b/x/y"),
        ("abfss://c@ac.dfs.core.windows.net/x/Y", {}, "adls_gen2_directory", "abfss://c@ac/x/Y"),
        ("gs://b/x/Y", {}, "gcp_storage_virtual_directory", "gs://b/x/Y/"),
        ("hdfs://nn/a b/ü&x#%+/z", {}, "hdfs_path", "hdfs://nn/a b/ü&x#%+/z"),
    ],
)
def test_a_path_has_the_hooks_type_and_name(atlas, uri, settings, type_name, name):
    for _ in range(2):
        atlas.requests.clear()
        connect(atlas.settings(**settings)).deliver([copy(naming.path(uri), dataset("dw.t"))])
    assert atlas.get(name)["typeName"] == type_name
    assert atlas.table_edges("dw.t") == {(name, "dw.t")}
    assert all(request.method == "GET" for request in atlas.requests)


@pytest.mark.parametrize("model", ["v1", "v2"])
def test_two_buckets_can_have_the_same_folder(atlas, model):
    change = copy(naming.path("s3a://one/x"), naming.path("s3a://two/x"))
    connect(atlas.settings(s3Model=model)).deliver([change])
    assert len(atlas.table_edges("s3a://two/x" if model == "v1" else "s3a://two/x/")) == 1


def test_a_folder_can_be_a_dataset_and_the_parent_of_another(atlas, deliver):
    deliver(copy(naming.path("s3a://b/x/y"), naming.path("s3a://b/x")))
    assert linked(atlas.get("s3a://b/x/y/"), "container") == [atlas.get("s3a://b/x/")["guid"]]


def test_an_s3_folder_is_reused_under_either_scheme(atlas, deliver):
    folder = naming.path("s3a://b/x")
    deliver(describe(Dataset(folder._replace(scheme="s3"))))
    deliver(copy(folder, dataset("dw.t")))
    assert atlas.table_edges("dw.t") == {("s3://b/x/", "dw.t")}
    assert atlas.get("s3a://b") is None


def test_without_a_cloud_model_a_folder_is_an_hdfs_path_as_in_an_older_hook():
    with faked(FakeAtlas(["gcp_storage_bucket", "gcp_storage_virtual_directory"])) as atlas:
        connect(atlas.settings()).deliver([copy(naming.path("gs://b/x"), dataset("dw.t"))])
        assert atlas.get("gs://b/x")["typeName"] == "hdfs_path"


def test_topics_and_hbase_tables(atlas, deliver):
    topic = Dataset(naming.kafka_topic("Clicks"), properties=(("partitionCount", "3"),))
    family = Family("cf", (("VERSIONS", "2"), ("KEEP_DELETED_CELLS", "TTL"), ("OTHER", "1")))
    table = Dataset(naming.hbase_table("shop:Users"), families=(family,))
    deliver(describe(topic), describe(table), copy(topic.id, table.id))
    assert atlas.table_edges("clicks") == {("clicks", "shop:Users")}
    assert has(atlas.get("clicks", "kafka_topic"), topic="Clicks", partitionCount=3)
    assert has(atlas.get("shop:Users.cf"), maxVersions=2, keepDeletedCells=True)
    assert linked(atlas.get("shop:Users"), "namespace") == [atlas.get("shop")["guid"]]


@pytest.mark.parametrize("import_first", [True, False])
def test_a_database_table_is_one_entity_whether_imported_or_read_first(atlas, import_first):
    server = naming.server("mysql", atlas.cluster, "shop")
    orders, users = (naming.database_table(server, [name]) for name in ("Orders", "users"))
    imported = Dataset(
        orders,
        (Column("ID", "int(11)", nullable=False), Column("user", "longtext", length=2**32 - 1)),
        comment="Sold",
        indexes=(Index("PRIMARY", ("ID",), primary=True, type="BTREE"),),
        foreign_keys=(ForeignKey("fk", ("user",), (ColumnId(users, "id"),)),),
    )
    job = write("dw.t", {"id": "x.y.id"})
    flow = job.lineage.columns[0]._replace(sources=(ColumnId(orders, "id"),))
    seen = (Dataset(orders, (Column("ID", "int"), Column("user", "string"))),)
    job = Write(run(), replace(job.lineage, inputs=(orders,), columns=(flow,), datasets=seen))
    for change in [describe(imported), job][:: 1 if import_first else -1]:
        connect(atlas.settings()).deliver([change])

    at = f"@{atlas.cluster}:3306@mysql"
    assert atlas.column_edges("dw.t") == {(f"shop.Orders.id{at}", "dw.t.id")}
    assert has(atlas.get(f"shop.Orders{at}", "rdbms_table"), name="Orders", comment="Sold")
    key = atlas.get(f"shop.Orders.id{at}")
    assert has(key, name="ID", data_type="int(11)", isPrimaryKey=True, isNullable=False)
    index = atlas.get(f"shop.Orders.PRIMARY{at}", "rdbms_index")
    assert has(index, isUnique=True, index_type="BTREE")
    assert linked(index, "columns") == [key["guid"]]
    foreign = atlas.get(f"shop.Orders.fk{at}", "rdbms_foreign_key")
    assert linked(foreign, "references_columns") == [atlas.get(f"shop.users.id{at}")["guid"]]
    assert has(atlas.get(at[1:], "rdbms_instance"), rdbms_type="mysql", port=3306)


def test_only_a_dataset_that_we_made_is_removed(atlas, deliver):
    hive_hook.create_table(atlas, "ods.hooked", ["id"])
    deliver(describe(ORDERS))
    deliver(Remove(run(), ORDERS.id), Remove(run(), dataset("ods.hooked")))
    assert (atlas.get("ods.orders"), atlas.get("ods.orders.id")) == (None, None)
    assert atlas.get("ods.hooked")
