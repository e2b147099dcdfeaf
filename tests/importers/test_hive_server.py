"""`import hive thrift://...` against a real metastore that is newer than Spark's own client."""

from pathlib import Path

import pytest

from tests.support import loopback, metastore
from tests.support.importing import Imported, Importer
from tests.support.spark import cli, listener_jar, spark_home

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with metastore.started(tmp_path_factory.mktemp("metastore")) as started:
        filler = Path(__file__).with_name("Warehouse.java")
        loopback.prepare([*metastore.java(), filler, started])
        yield started


@pytest.mark.parametrize("spark", [None, "3.5"])
def test_sparks_built_in_client_imports_from_hive_4(address, tmp_path, monkeypatch, spark):
    listener_jar()
    monkeypatch.chdir(tmp_path)
    store = tmp_path / "store.db"
    done = cli(
        *("import", "hive", address, "--store", store, "--format", "json"),
        environment={"SPARK_HOME": spark_home(spark)},
        check=False,
    )
    problems = Imported(*done).problems
    assert list(problems) == ["dw.broken"]
    assert "it reads ods.gone, which does not exist" in problems["dw.broken"]
    stored = Importer(store)
    assert stored.datasets().keys() >= {"ods.orders", "ods.insert_only", "dw.totals"}
    assert [column[:2] for column in stored.datasets()["ods.orders"].columns] == [
        ("id", "bigint"),
        ("amount", "decimal(12,2)"),
        ("day", "string"),
    ]
    from_folder = {edge for edge in stored.edges() if ".external.ods.db.orders." in edge}
    assert stored.edges() - from_folder == {"dw.totals.total <- ods.orders.amount"}
    assert {edge.partition(" ")[0] for edge in from_folder} == {
        f"ods.orders.{name}" for name in ("id", "amount", "day")
    }
