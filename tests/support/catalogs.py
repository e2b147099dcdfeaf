"""Purview and OpenMetadata as their tests see them, and changes that touch every system."""

import re
from dataclasses import replace

from spark_atlas_bridge import destinations, settings
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import (
    Describe,
    Remove,
    RenameColumn,
    Retire,
    Withdraw,
    Write,
)
from spark_atlas_bridge.lineage.model import (
    Column,
    ColumnId,
    ColumnLineage,
    Dataset,
    Family,
    ForeignKey,
    Index,
    Kind,
    Lineage,
    Operation,
    TableType,
)
from spark_atlas_bridge.settings.routing import targets
from tests.support.values import dataset, drop, overwrite, rename, run, truncate, write


class Catalog:
    def __init__(self, kind, fake):
        self.kind = kind
        self.fake = fake
        self.server = fake.server

    def settings(self, **conf):
        given = self.fake.conf | {f"{self.kind}.{key}": value for key, value in conf.items()}
        return settings.load(given, environ={})

    def connect(self, **conf):
        loaded = self.settings(**conf)
        return destinations.connect(*targets(loaded), loaded)

    def deliver(self, *changes, **conf):
        """As a new driver would, which remembers nothing. Returns the writes that it made."""
        self.server.requests.clear()
        self.connect(**conf).deliver(changes)
        return self.writes()

    def writes(self):
        return [r for r in self.server.requests if r.method != "GET" and "/search/" not in r.path]

    def tables(self):
        return {_arrow(*edge) for edge in self.fake.table_edges()}

    def columns(self):
        return {_arrow(*edge) for edge in self.fake.column_edges()}

    def active_tables(self):
        """The (source, target) pairs that are not marked superseded, by our own names."""
        return {tuple(map(_own_name, edge)) for edge in self.fake.table_edges(active=True)}

    def active_columns(self):
        return {tuple(map(_own_name, edge)) for edge in self.fake.column_edges(active=True)}


def _own_name(name):
    """For Spark's tables and local folders, and their columns."""
    name = name.replace("@primary", "").removeprefix("primary.").removeprefix("default.")
    return re.sub(r"^file\.root\.", "file:/", name).replace('"', "")


def _arrow(source, target):
    return f"{target} <- {source}".replace("primary.default.", "").replace("@primary", "")


def retire(last):
    """The end of the application that made this overwrite."""
    return Retire(last.run, last.lineage.output)


def copy(source, target, column="id", by=None, spelt=None):
    """One column, between datasets of any system."""
    flow = ColumnLineage(ColumnId(target, column), (ColumnId(source, column),), Kind.COPY)
    known = tuple(Dataset(each, (Column(spelt or column, "int"),)) for each in (source, target))
    return Write(by or run(), Lineage(Operation.INSERT, target, (source,), (flow,), datasets=known))


def in_database(url, *parts):
    return naming.database_table(naming.jdbc_server(url), parts)


CUSTOMERS = Dataset(
    in_database("mysql://db1/shop", "Customers"),
    (Column("Id", "bigint", nullable=False), Column("mail", "varchar(80)", comment="Verified")),
    TableType.MANAGED,
    comment="People who buy",
    indexes=(Index("PRIMARY", ("Id",), True, True), Index("by_mail", ("mail",), True)),
)
ORDERS = Dataset(
    in_database("mysql://db1/shop", "orders"),
    (Column("id", "bigint"), Column("customer", "bigint"), Column("day", "date", partition=True)),
    TableType.MANAGED,
    indexes=(Index("by_expression", (), True), Index("plain", ("day",))),
    foreign_keys=(ForeignKey("buyer", ("customer",), (ColumnId(CUSTOMERS.id, "id"),)),),
)
OTHER_SYSTEMS = (
    naming.table(("lake", "raw", "eu", "events")),
    naming.path("s3a://bucket/landing/orders.v2"),
    naming.path("s3a://bucket"),
    naming.path("abfss://raw@acct.dfs.core.windows.net/orders"),
    naming.path("gs://bucket/orders"),
    naming.path("hdfs://nn:8020/data/orders"),
    naming.path("/data/orders"),
    in_database("mysql://db1/shop", "Customers"),
    in_database("mysql://fe:9030/shop", "orders"),
    in_database("postgresql://pg/shop", "orders"),
    in_database("sqlserver://ms;databaseName=shop", "orders"),
    in_database("oracle:thin:@ora:1521:shop", "sales", "orders"),
    in_database("derby:memory:shop", "orders"),
    naming.kafka_topic("Orders.v1"),
    naming.hbase_table("shop:orders"),
)


def everything():
    """Every kind of change, for every system."""
    types = ("decimal(10,2)", "array<struct<a:int,b:map<string,int>>>", "struct<s:varchar(3)>", "")
    view = Dataset(
        dataset("dw.v"),
        tuple(Column(f"c{n}", text) for n, text in enumerate(types)),
        TableType.VIEW,
        view_sql="SELECT ?",
        location="hdfs://nn/v",
    )
    topic = Dataset(
        naming.kafka_topic("Orders.v1"),
        properties=(("partitionCount", "6"), ("replicationFactor", "3")),
    )
    cells = Dataset(naming.hbase_table("shop:orders"), families=(Family("cf"),))
    first = write("dw.t", {"x": "ods.a.x ods.b.x", "y": "ods.a.y"}, kind=Kind.HASH, sql="SELECT ?")
    second = overwrite("dw.t", {"x": "ods.a.x"}, run(9, application="second"))
    extra = write("dw.extra", {"x": "dw.t.x"})
    return [
        *(copy(each, dataset("dw.sink")) for each in OTHER_SYSTEMS),
        *(copy(dataset("dw.source"), each, "added") for each in OTHER_SYSTEMS),
        *(Describe(run(), each) for each in (ORDERS, CUSTOMERS, view, topic, cells)),
        Describe(run(), replace(view, columns=(Column("c0", "string"), Column("c3", "char(2)")))),
        first,
        second,
        retire(second),
        extra,
        rename("dw.t", "dw.u", run(10)),
        drop("dw.t", run(10)),
        RenameColumn(run(11), dataset("dw.u"), "x", "z"),
        truncate("dw.sink", run(11)),
        Withdraw(run(11), first.lineage.output, first.lineage.key),
        Remove(run(11), extra.lineage.output, extra.lineage.key),
        Remove(run(11), view.id),
    ]
