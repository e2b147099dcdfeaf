from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_atlas_bridge.destinations.openmetadata import columns
from spark_atlas_bridge.errors import Denied, Refused
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe, Remove
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    Dataset,
    Family,
    ForeignKey,
    Index,
    Kind,
)
from tests.support.catalogs import CUSTOMERS, ORDERS, copy, in_database, retire
from tests.support.fake_openmetadata import FakeOpenMetadata
from tests.support.values import dataset, overwrite, run, write

A, T = "primary.default.ods.a", "primary.default.dw.t"
SHOP = "mysql_db1_3306.default.shop"
PII = [{"tagFQN": "PII.Sensitive"}]
FAR_FUTURE = 2**50


@pytest.fixture
def fake(openmetadata):
    return openmetadata.fake


def draw(fake, **details):
    """An edge from a to t, by somebody else."""
    fake.link(fake.scanned(A, ["x", "y"]), fake.scanned(T, ["x", "y"]), details)


def retire_a(openmetadata):
    changed = overwrite("dw.t", {"x": "ods.b.x"}, run(9000, application="later"))
    openmetadata.deliver(changed, retire(changed))


@pytest.mark.parametrize(
    ("identity", "rules", "fqn"),
    [
        (dataset("dw.t"), "", T),
        (dataset("dw.t"), "ods.*=x, DW.*=Hive_Prod", "Hive_Prod.default.dw.t"),
        (dataset("dw.t"), '*="hive.prod".main', '"hive.prod".main.dw.t'),
        (dataset("lake.raw.eu.t"), "", 'primary.lake."raw.eu".t'),
        (CUSTOMERS.id, "", f"{SHOP}.Customers"),
        (CUSTOMERS.id, "mysql://db1:3306/*=shop_db", "shop_db.default.shop.Customers"),
        (in_database("postgresql://pg/shop", "t"), "", "postgresql_pg_5432.shop.public.t"),
        (naming.kafka_topic("orders.v1"), "", 'kafka."orders.v1"'),
        (naming.hbase_table("t"), "", "hbase.default.default.t"),
        (naming.path("s3://b/x/y"), "", "s3.b.x/y"),
        (naming.path("abfss://c@acct.dfs.core.windows.net/x"), "", "adls_acct.c.x"),
        (naming.path("/x/y.csv"), "", 'file.root."x/y.csv"'),
    ],
)
def test_a_dataset_is_where_the_connectors_put_it(openmetadata, fake, identity, rules, fqn):
    assert openmetadata.connect(services=rules).locate(identity)[0] == fqn
    openmetadata.deliver(Describe(run(), Dataset(identity)), services=rules)
    assert fqn in {name for _, name in fake.entities}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("integer", {"dataType": "INT"}),
        ("bigint(20) unsigned", {"dataType": "BIGINT"}),
        ("DECIMAL(10, 2)", {"dataType": "DECIMAL", "precision": 10, "scale": 2}),
        ("decimalv3(5)", {"dataType": "DECIMAL", "precision": 5, "scale": 0}),
        ("varchar(80)", {"dataType": "VARCHAR", "dataLength": 80}),
        ("varchar", {"dataType": "VARCHAR", "dataLength": 1}),
        ("varchar(4294967295)", {"dataType": "VARCHAR", "dataLength": 2**31 - 1}),
        ("binary", {"dataType": "BYTES"}),
        ("binary(16)", {"dataType": "BINARY", "dataLength": 16}),
        ("longtext", {"dataType": "TEXT"}),
        ("largeint", {"dataType": "LARGEINT"}),
        ("timestamp_ntz", {"dataType": "TIMESTAMP"}),
        ("interval day to second", {"dataType": "INTERVAL"}),
        ("map<string,int>", {"dataType": "MAP"}),
        ("array<array<int>>", {"dataType": "ARRAY", "arrayDataType": "ARRAY"}),
        ("struct<>", {"dataType": "UNKNOWN"}),
        ("vector", {"dataType": "UNKNOWN"}),
    ],
)
def test_types(text, expected):
    assert columns.described([Column("c", text)]) == [
        {"name": "c", "dataTypeDisplay": text.lower(), **expected}
    ]


def test_members_of_structs_become_children():
    text = "array<struct<Zip code:decimal(5,0),`a,``b`:struct<c int>,m:map<int,struct<d:int>>>>"
    (column,) = columns.described([Column("c", text)])
    assert column["arrayDataType"] == "STRUCT"
    assert [(each["name"], each["dataType"]) for each in column["children"]] == [
        ("Zip code", "DECIMAL"),
        ("a,`b", "STRUCT"),
        ("m", "MAP"),
    ]
    assert column["children"][1]["children"][0]["dataType"] == "INT"


_PIECES = [*'<>(),:`" 9a', "struct<", "array<", "varchar", "decimal(1,2)", "struct<a:" * 400]


@given(st.lists(st.sampled_from(_PIECES)).map("".join), st.integers(0, 400))
def test_no_type_breaks_the_servers_rules(text, closers):
    described = columns.described([Column("c", text + ">" * closers), Column("C")])
    assert len(FakeOpenMetadata().scanned(T, described)["columns"]) == 1


def test_a_scanned_table_only_gains_the_columns_that_it_lacks(openmetadata, fake):
    annotated = {"name": "X", "dataType": "INT", "tags": PII, "description": "A steward's"}
    before = deepcopy(fake.scanned(T, [annotated, "unused"], description="Also theirs"))
    known = Dataset(dataset("dw.t"), (Column("x", "string", comment="Ours"),), comment="Ours")
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x", "y": "ods.a.y"}), Describe(run(), known))
    after = deepcopy(fake.table(T))
    assert after["columns"].pop()["name"] == "y"
    assert after | {"updatedAt": 0} == before | {"updatedAt": 0}
    assert openmetadata.columns() == {"dw.t.X <- ods.a.x", "dw.t.y <- ods.a.y"}


def test_a_table_is_found_in_the_connectors_case(openmetadata, fake):
    for name in "Before", "Between", "Customer":
        fake.scanned(f"mssql.Shop.SalesLT.{name}", ["ID"], "Mssql")
    known, new = (
        in_database("sqlserver://ms;database=Shop", "SalesLT", name) for name in ("Customer", "New")
    )
    openmetadata.deliver(copy(known, new), services="sqlserver:*=mssql")
    assert openmetadata.columns() == {"mssql.Shop.SalesLT.new.id <- mssql.Shop.SalesLT.Customer.ID"}


def test_of_two_other_spellings_neither_is_taken_and_a_schema_is_listed_once(openmetadata, fake):
    for name in "Orders", "ORDERS", "Users":
        fake.scanned(f"pg.shop.Sales.{name}", ["id"], "Postgres")
    fake.delete(fake.scanned("pg.shop.Sales.USERS", ["id"]))
    users, orders = (in_database("postgresql://pg/shop", "sales", n) for n in ("users", "orders"))
    openmetadata.deliver(copy(users, orders), services="*=pg")
    assert openmetadata.tables() == {"pg.shop.Sales.orders <- pg.shop.Sales.Users"}
    listings = [r for r in openmetadata.server.requests if "databaseSchema" in r.query]
    assert len(listings) == 2  # pages
    assert openmetadata.deliver(copy(users, orders), services="*=pg") == []


def test_a_key_waits_for_no_table_and_is_never_sent_twice(openmetadata, fake):
    def keys():
        return fake.table(f"{SHOP}.orders")["tableConstraints"]

    pair = ("id", "customer")
    referred = (ColumnId(CUSTOMERS.id, "id"), ColumnId(CUSTOMERS.id, "mail"))
    orders = replace(
        ORDERS,
        indexes=(Index("once", pair, True), Index("once_2", pair, True)),
        foreign_keys=(ForeignKey("a", pair, referred), ForeignKey("b", pair, referred)),
    )
    openmetadata.deliver(Describe(run(), orders))
    openmetadata.deliver(Describe(run(), CUSTOMERS))
    assert [each["columns"] for each in keys()] == [["customer", "id"]] * 2
    assert keys()[1]["referredColumns"] == [f"{SHOP}.Customers.mail", f"{SHOP}.Customers.id"]
    key = fake.table(f"{SHOP}.Customers")["columns"][0]
    assert (key["dataType"], key["constraint"]) == ("BIGINT", "NOT_NULL")
    assert openmetadata.deliver(Describe(run(), orders)) == []


def test_an_import_brings_keys_partitions_and_comments(openmetadata, fake):
    imported = [Describe(run(), each) for each in (ORDERS, CUSTOMERS)]
    openmetadata.deliver(*imported)
    customers, orders = fake.table(f"{SHOP}.Customers"), fake.table(f"{SHOP}.orders")
    assert customers["description"] == "People who buy"
    assert customers["columns"][0]["constraint"] == "NOT_NULL"
    assert customers["tableConstraints"] == [
        {"constraintType": "PRIMARY_KEY", "columns": ["Id"]},
        {"constraintType": "UNIQUE", "columns": ["mail"]},
    ]
    assert orders["tableConstraints"] == [
        {
            "constraintType": "FOREIGN_KEY",
            "columns": ["customer"],
            "referredColumns": [f"{SHOP}.Customers.Id"],
        }
    ]
    assert orders["tablePartition"]["columns"][0]["columnName"] == "day"
    assert fake.entities["databaseService", "mysql_db1_3306"]["serviceType"] == "Mysql"
    assert openmetadata.deliver(*imported) == []


def test_an_import_corrects_our_table_around_a_stewards_work(openmetadata, fake):
    seen = Dataset(CUSTOMERS.id, (Column("mail", "int"), Column("id", "int")))
    openmetadata.deliver(Describe(run(), seen))
    table = fake.table(f"{SHOP}.Customers")
    table["description"] = "A steward's"
    table["columns"][1]["tags"] = PII
    openmetadata.deliver(Describe(run(), CUSTOMERS))
    table = fake.table(f"{SHOP}.Customers")
    mail, key = table["columns"]
    assert (mail["dataType"], mail["dataLength"], mail["description"]) == (
        "VARCHAR",
        80,
        "Verified",
    )
    assert (key["dataType"], key["dataTypeDisplay"], key["tags"]) == ("INT", "bigint", PII)
    assert (table["description"], table["tableType"]) == ("A steward's", "Regular")
    assert table["tableConstraints"][0] == {"constraintType": "PRIMARY_KEY", "columns": ["id"]}


@pytest.mark.parametrize("name", [A, T])
def test_a_new_type_costs_a_column_no_lineage(openmetadata, fake, name):
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}))
    retyped = Dataset(dataset(name.removeprefix("primary.default.")), (Column("x", "char(2)"),))
    openmetadata.deliver(Describe(run(), retyped))
    assert openmetadata.columns() == {"dw.t.x <- ods.a.x"}
    assert fake.table(name)["columns"][0]["dataTypeDisplay"] == "char(2)"
    assert openmetadata.deliver(Describe(run(), retyped)) == []


def test_links_from_a_topics_fields_stay(openmetadata, fake):
    fake.create("messagingService", name="kafka", serviceType="Kafka")
    schema = {"schemaFields": [{"name": "id", "dataType": "INT"}]}
    topic = fake.create("topic", name="in", service="kafka", partitions=1, messageSchema=schema)
    drawn = [{"fromColumns": ["kafka.in.id"], "toColumn": f"{T}.id"}]
    fake.link(topic, fake.scanned(T, ["id"]), {"columnsLineage": drawn})
    assert openmetadata.deliver(copy(naming.kafka_topic("in"), dataset("dw.t")))
    assert openmetadata.columns() == {"dw.t.id <- kafka.in.id"}


def test_a_new_type_leaves_nothing_of_the_old(openmetadata, fake):
    for text in "decimal(10,0)", "bigint":
        openmetadata.deliver(Describe(run(), Dataset(dataset("dw.t"), (Column("x", text),))))
    assert fake.table(T)["columns"][0].keys() == {
        "name",
        "fullyQualifiedName",
        "dataType",
        "dataTypeDisplay",
    }


def test_topics_and_families(openmetadata, fake):
    topic = naming.kafka_topic("orders")
    openmetadata.deliver(copy(topic, dataset("dw.t")))
    openmetadata.deliver(
        Describe(run(), Dataset(topic, properties=(("partitionCount", "6"),))),
        Describe(run(), Dataset(topic)),
        Describe(run(), Dataset(naming.hbase_table("t"), families=(Family("cf"),))),
    )
    assert fake.entities["topic", "kafka.orders"]["partitions"] == 6
    assert fake.table("hbase.default.default.t")["columns"][0]["name"] == "cf"


def test_the_edge_tells_the_job_the_statement_and_the_expression(openmetadata, fake):
    for at, job, expression in (1, "first", "SUM(x)"), (3, "second", "MAX(x)"), (2, "late", "x"):
        change = write("dw.t", {"x": "ods.a.x"}, run(at, job, job), sql=f"SELECT {expression}")
        flow = change.lineage.columns[0]._replace(kind=Kind.AGGREGATE, expression=expression)
        openmetadata.deliver(replace(change, lineage=replace(change.lineage, columns=(flow,))))
    edge = fake.edge(A, T)
    assert edge["pipeline"]["fullyQualifiedName"] == "spark.second"
    assert edge["sqlQuery"].endswith("\nSELECT MAX(x)")
    assert edge["source"] == "SparkLineage"
    assert edge["columnsLineage"] == [
        {"fromColumns": [f"{A}.x"], "toColumn": f"{T}.x", "function": "MAX(x)"}
    ]


def test_somebody_elses_edge_is_added_to_and_then_left_as_it_was(openmetadata, fake):
    fake.create("pipelineService", name="airflow", serviceType="Airflow")
    draw(
        fake,
        source="QueryLineage",
        description="Checked",
        sqlQuery="-- spark-atlas-bridge is not what wrote this\nSELECT x FROM a",
        pipeline=fake.create("pipeline", name="dag", service="airflow"),
        columnsLineage=[{"fromColumns": [f"{A}.x"], "toColumn": f"{T}.x", "function": "theirs"}],
    )
    before = deepcopy(fake.edge(A, T))
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x ods.a.y"}, kind=Kind.HASH, sql="SELECT ?"))
    assert openmetadata.columns() == {"dw.t.x <- ods.a.x", "dw.t.x <- ods.a.y"}
    assert fake.edge(A, T)["pipeline"] == before["pipeline"]
    retire_a(openmetadata)
    assert fake.edge(A, T) == before


def test_a_bare_edge_that_was_drawn_by_hand_outlives_ours(openmetadata, fake):
    draw(fake)
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}))
    retire_a(openmetadata)
    assert fake.edge(A, T) == {"source": "Manual"}


@pytest.mark.parametrize("annotation", ["description", "link"])
def test_our_edge_stays_for_what_a_steward_added_to_it(openmetadata, fake, annotation):
    fake.scanned(A, ["x", "y"])
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}))
    if annotation == "link":
        fake.edge(A, T)["columnsLineage"][0]["fromColumns"].append(f"{A}.y")
    else:
        fake.edge(A, T)["description"] = "Checked"
    retire_a(openmetadata)
    assert "dw.t <- ods.a" in openmetadata.tables()
    assert "dw.t.x <- ods.a.x" not in openmetadata.columns()
    assert ("dw.t.x <- ods.a.y" in openmetadata.columns()) == (annotation == "link")


def test_a_statement_cannot_pose_as_a_claim(openmetadata, fake):
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}, run(job="other")))
    forged = fake.edge(A, T)["sqlQuery"].replace('"process":"', '"process":"forged')
    change = write("dw.u", {"x": "ods.a.x"}, sql=f"SELECT `\n{forged}\n`")
    openmetadata.deliver(change)
    openmetadata.deliver(Remove(run(), change.lineage.output, change.lineage.key))
    assert openmetadata.tables() == {"dw.t <- ods.a"}


def test_an_edge_does_not_grow_with_a_dated_input(openmetadata, fake):
    days = (
        write("dw.t", {"x": f"ods.a.x ods.d{n}.x"}, run(n, application=str(n))) for n in range(25)
    )
    openmetadata.deliver(*days)
    assert fake.edge(A, T)["sqlQuery"].count("-- spark-atlas-bridge") == 20


def test_a_dropped_column_or_pipeline_does_not_block_the_edge(openmetadata, fake):
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x", "y": "ods.a.y"}, run(5, "gone", "1")))
    fake.table(A)["columns"].pop()
    fake.delete(fake.entities["pipeline", "spark.gone"])
    openmetadata.deliver(write("dw.t", {"z": "ods.a.x"}))
    assert openmetadata.columns() == {"dw.t.x <- ods.a.x", "dw.t.z <- ods.a.x"}


def test_a_table_feeds_itself_only_from_another_column(openmetadata):
    openmetadata.deliver(write("dw.t", {"x": "dw.t.x ods.a.x"}))
    assert openmetadata.tables() == {"dw.t <- ods.a"}
    openmetadata.deliver(write("dw.t", {"y": "dw.t.x"}))
    assert "dw.t.y <- dw.t.x" in openmetadata.columns()


@pytest.mark.parametrize(("at", "is_back"), [(1, False), (FAR_FUTURE, True)])
def test_a_deleted_table_comes_back_only_for_a_later_write(openmetadata, fake, at, is_back):
    fake.delete(fake.scanned(T, ["x"]))
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}, run(at)))
    assert fake.table(T)["deleted"] is not is_back
    assert bool(openmetadata.tables()) is is_back


def test_a_deleted_schema_is_named_and_not_restored(openmetadata, fake):
    fake.scanned("primary.default.dw.other", [])
    fake.delete(fake.entities["databaseSchema", "primary.default.dw"])
    with pytest.raises(Refused, match=r"primary\.default\.dw is soft-deleted"):
        openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}))


def test_only_our_own_tables_are_removed_and_an_import_brings_them_back(openmetadata, fake):
    fake.scanned(A, ["x"])
    openmetadata.deliver(write("dw.t", {"x": "ods.a.x"}))
    openmetadata.deliver(Remove(run(), dataset("ods.a")), Remove(run(), dataset("dw.t")))
    assert (fake.table(A)["deleted"], fake.table(T)["deleted"]) == (False, True)
    openmetadata.deliver(Describe(run(), Dataset(dataset("dw.t"))))
    assert not fake.table(T)["deleted"]


def test_a_batch_reads_each_entity_once(openmetadata):
    openmetadata.deliver(*(write(f"dw.t{n}", {"x": "ods.a.x"}) for n in range(20)))
    openmetadata.deliver(
        *(write(f"dw.t{n}", {"x": "ods.a.x"}, run(2, application="2")) for n in range(20))
    )
    # The input, the job and the notes; for each write its table, its edges and the changed edge.
    assert len(openmetadata.server.requests) == 3 + 20 * 3


def test_the_check_names_an_old_server_a_wrong_service_and_a_wrong_token(openmetadata, fake):
    fake.version = "1.3.4"
    for name in "a", "b", "hive_prod":
        fake.scanned(f"{name}.default.dw.t", [], "Hive" if "hive" in name else "Mysql")
    version, service = openmetadata.connect().check()
    assert (version.ok, service.ok) == (False, False)
    assert "1.5 or later" in version.detail
    assert "beside hive_prod." in service.detail
    assert list(openmetadata.connect(services="*=hive_prod").check())[1].ok
    assert "tokenFile" in list(openmetadata.connect(token="wrong").check())[1].detail


def test_the_token_file_is_read_as_saved_and_as_it_rotates(openmetadata, fake, tmp_path):
    file = tmp_path / "token"
    file.write_text("expired")
    destination = openmetadata.connect(token="", tokenFile=file)
    with pytest.raises(Denied, match="did not accept the login"):
        destination.deliver([Describe(run(), CUSTOMERS)])
    file.write_bytes(f"\ufeff{fake.conf['openmetadata.token']} \r\n\r\n".encode())
    destination.deliver([Describe(run(), CUSTOMERS)])
    assert fake.table(f"{SHOP}.Customers")
