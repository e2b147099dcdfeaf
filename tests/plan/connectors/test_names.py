"""Spellings that the live tests have no server for."""

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage.model import Column
from spark_atlas_bridge.plan import sources
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.reference import Reference
from spark_atlas_bridge.plan.site import Site

ICEBERG = "org.apache.iceberg.spark.SparkCatalog"
POSTGRES = "jdbc:postgresql://pg/shop"
SQL_SERVER = "jdbc:sqlserver://ms;database=Shop"


def read_query(*arguments):
    try:
        return sql.read_query(*arguments)
    except sql.SqlError:
        return None


def resolve(reference):
    metastores = "thrift://hms1:9083,thrift://hms2:9083"
    facts = {"hive.metastore.uris": metastores, "directory": "/", "user": "etl"}
    return sources.resolve(reference, Site({}, {}, facts, read_query))


def names(reference):
    return [str(dataset.id) for dataset in resolve(reference).datasets]


@pytest.mark.parametrize(
    ("url", "table", "expected"),
    [
        (POSTGRES, "Orders", "postgresql://pg:5432/shop/public/orders"),
        (POSTGRES, ' sales . "a.b ""c""" ', 'postgresql://pg:5432/shop/sales/a.b "c"'),
        (SQL_SERVER, "[dbo].[Order Lines (old)]", "sqlserver://ms:1433/shop/dbo/order lines (old)"),
        ("jdbc:mysql://fe:9030/dw", "`订单`", "doris://fe/dw/订单"),
        ("jdbc:mariadb://db/shop", "Parts p", "mysql://db:3306/shop/Parts"),
    ],
)
def test_a_jdbc_table_in_its_database_s_quotes(url, table, expected):
    assert names(Reference("jdbc", {"url": url, "dbtable": table})) == [expected]


@pytest.mark.parametrize(
    "options",
    [
        {"url": POSTGRES, "query": "SELECT DISTINCT ON (total) total::int AS n FROM orders"},
        {"url": SQL_SERVER, "query": "SELECT TOP 5 n = [total] FROM orders WITH (NOLOCK)"},
        {
            "url": SQL_SERVER,
            "preparequery": "WITH recent AS (SELECT total AS n FROM orders)",
            "dbtable": "recent",
        },
        {
            "url": SQL_SERVER,
            "preparequery": "WITH recent AS (SELECT total FROM orders)",
            "query": "SELECT total AS n FROM recent",
        },
        {"url": "jdbc:oracle:thin:@ora:1521:x", "dbtable": "(SELECT NVL(total, 0) n FROM orders)"},
    ],
)
def test_a_jdbc_query_is_read_in_its_database_s_dialect(options):
    source = resolve(Reference("jdbcrelation", options, (Column("N"),)))
    (column,) = source.query.columns
    assert [(each.dataset.parts[-1], each.name) for each in column.value.sources] == [
        ("orders", "total")
    ]
    assert [dataset.id.parts[-1] for dataset in source.datasets] == ["orders"]


@pytest.mark.parametrize(
    "options",
    [{"query": "CALL secret()"}, {"query": ""}, {"dbtable": "recent", "preparequery": ""}],
)
def test_a_jdbc_query_that_cannot_be_read_is_a_gap(options):
    source = resolve(Reference("jdbc", {"url": POSTGRES, **options}))
    assert source.datasets == ()
    assert source.gap
    assert "secret" not in source.gap


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "dw.t"),
        ({"type": "hive", "uri": "thrift://HMS2:9083/"}, "dw.t"),
        ({"catalog-impl": "org.apache.iceberg.hive.HiveCatalog"}, "dw.t"),
        ({"type": "hive", "uri": "thrift://other:9083"}, "c.dw.t"),
        ({"type": "rest"}, "c.dw.t"),
        ({"catalog-impl": "org.apache.iceberg.aws.glue.GlueCatalog"}, "c.dw.t"),
        ({"class": "org.apache.paimon.spark.SparkCatalog"}, "c.dw.t"),
    ],
)
def test_only_an_iceberg_catalog_on_spark_s_metastore_loses_its_name(options, expected):
    catalog = Node({"_": "SparkCatalog", "name": "c", "options": {"class": ICEBERG, **options}})
    assert names(Reference(catalog=catalog, parts=("dw", "t"))) == [expected]


def test_a_database_may_be_called_delta():
    catalog = Node({"_": "DeltaCatalog", "name": "spark_catalog"})
    assert names(Reference("delta", catalog=catalog, parts=("delta", "t"))) == ["delta.t"]
    assert names(Reference("delta", catalog=catalog, parts=("delta", "s3://b/T"))) == ["s3a://b/T"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [(r"shop\.orders", ["kafka:/shop.orders"]), ("shop.orders", []), ("a|b", []), (r"t\d", [])],
)
def test_a_pattern_names_a_topic_only_if_it_can_match_no_other(pattern, expected):
    assert names(Reference("kafka", {"subscribepattern": pattern})) == expected


@pytest.mark.parametrize("catalog", ["main", "[1]", '{"table": "t"}'])
def test_another_connector_s_catalog_option_is_not_hbase_s(catalog):
    assert names(Reference("defaultsource", {"catalog": catalog})) == []


def test_a_hudi_table_that_a_catalog_plugin_makes_goes_by_its_name():
    catalog = Node({"name": "spark_catalog"})
    assert names(Reference("hudi", catalog=catalog, parts=("dw", "trips"))) == ["dw.trips"]
