from dataclasses import replace

import pytest

from spark_atlas_bridge.answers.names import UnknownName, find
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset
from spark_atlas_bridge.store import Store
from tests.support.values import run, write
from tests.support.warehouse import stored

PARTS = naming.database_table(naming.server("mysql", "db1", "shop"), ["Parts"])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    dotted = write("ods.odd", {"x": "ods.orders.amount"})
    flow = dotted.lineage.columns[0]._replace(target=ColumnId(dotted.lineage.output, "a.b"))
    path = stored(
        tmp_path_factory.mktemp("names") / "store.db",
        write("dw.orders", {"total": "ods.orders.amount default.rates.rate lake.ns.t.c"}),
        write("/Lake/out.v2", {"total": "dw.orders.total"}),
        replace(dotted, lineage=replace(dotted.lineage, columns=(flow,))),
        Describe(run(), Dataset(PARTS, (Column("unused"),))),
    )
    with Store(path) as opened:
        yield opened


@pytest.mark.parametrize(
    ("typed", "table", "column"),
    [
        (" ODS.Orders ", "ods.orders", ""),
        ("spark_catalog.`ods`.`orders`.`Amount`", "ods.orders", "amount"),
        ("ods.orders@primary", "ods.orders", ""),
        ("ods.orders.amount@primary", "ods.orders", "amount"),
        ("rates", "default.rates", ""),
        ("rates.rate", "default.rates", "rate"),
        ("lake.ns.t", "lake.ns.t", ""),
        ("lake.ns.t.c", "lake.ns.t", "c"),
        ("ods.odd.a.b", "ods.odd", "a.b"),
        ("file:///Lake/out.v2/day=1/", "file:/Lake/out.v2", ""),
        ("/Lake/out.v2.total", "file:/Lake/out.v2", "total"),
        ("mysql://db1:3306/shop/Parts.unused", "mysql://db1:3306/shop/Parts", "unused"),
    ],
)
def test_spellings(store, typed, table, column):
    found = find(store, typed)
    assert (found.table, found.column) == (table, column)


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("ods.ordrs", "ods.orders"),
        ("ods.orders.amuont", "ods.orders.amount"),
        ("osd.orders.amount", "ods.orders.amount"),
        ("orders", "dw.orders"),
        ("ods.*", "ods.odd"),
        ("amount", "ods.orders.amount"),
        ("parts", "mysql://db1:3306/shop/Parts"),
    ],
)
def test_an_unknown_name_gets_suggestions(store, typed, first):
    with pytest.raises(UnknownName, match="Did you mean") as raised:
        find(store, typed)
    assert raised.value.suggestions[0] == first


@pytest.mark.parametrize("typed", ["", " ", "x" * 100_000, "'; --", "%", ".", "a.\udcff", "\0"])
def test_nonsense_is_a_usage_error(store, typed):
    with pytest.raises(UsageError):
        find(store, typed)


def test_a_login_in_an_unknown_address_is_not_repeated(store):
    with pytest.raises(UnknownName) as raised:
        find(store, "jdbc:mysql://ann:hunter2@db9/shop?password=hunter2")
    assert "hunter2" not in str(raised.value)


def test_an_empty_store_and_a_missing_one_say_what_to_do(cli):
    assert "There is no store" in cli("upstream", "a.b", status=2).stderr
    stored(cli.store)
    assert "It is empty" in cli("upstream", "a.b", status=2).stderr
