"""OpenMetadata's own connectors, and stewards, at work on what we write to."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from spark_atlas_bridge.errors import Denied
from spark_atlas_bridge.lineage.events import Remove
from tests.support.catalogs import CUSTOMERS, copy, retire
from tests.support.values import dataset, overwrite, run, write

A, T = "primary.default.ods.a", "primary.default.dw.t"
CATALOG_ID = "123456789012"
ONE = write("dw.t", {"x": "ods.a.x"})


@pytest.fixture
def fake(openmetadata):
    return openmetadata.fake


def night(number, columns, job="nightly"):
    return overwrite("dw.t", columns, run(number * 1000, job, f"{job}-{number}"))


def connector_draws(edge, column):
    """As the makers' client of 2.0 does: its own SQL, and the union of links without functions."""
    links = [
        *edge["columnsLineage"],
        {"fromColumns": [f"{A}.{column}"], "toColumn": f"{T}.{column}"},
    ]
    edge["columnsLineage"] = [{k: each[k] for k in ("fromColumns", "toColumn")} for each in links]
    edge["sqlQuery"] = "SELECT theirs"


def test_links_are_retired_after_a_connector_replaced_the_sql(openmetadata, fake):
    for name in A, T:
        fake.scanned(name, ["x", "y", "z"])
    openmetadata.deliver(night(1, {"x": "ods.a.x"}))
    connector_draws(fake.edge(A, T), "z")
    changed = night(2, {"x": "ods.a.y"})
    openmetadata.deliver(changed, retire(changed))
    assert openmetadata.columns() == {"dw.t.x <- ods.a.y", "dw.t.z <- ods.a.z"}
    fake.edge(A, T)["sqlQuery"] = "SELECT theirs"
    openmetadata.deliver(Remove(run(), dataset("dw.t"), changed.lineage.key))
    assert openmetadata.columns() == {"dw.t.z <- ods.a.z"}
    assert fake.edge(A, T)["sqlQuery"] == "SELECT theirs"
    assert "description" not in fake.edge(A, T)


def test_a_stewards_description_stays_and_costs_no_claim(openmetadata, fake):
    openmetadata.deliver(night(1, {"x": "ods.a.x"}))
    fake.edge(A, T)["description"] = "Checked\n"
    openmetadata.deliver(night(2, {"x": "ods.a.x"}))
    assert fake.edge(A, T)["description"].startswith("Checked\n\n\n[//]: # (")
    del fake.edge(A, T)["sqlQuery"]
    changed = night(3, {"x": "ods.b.x"})
    openmetadata.deliver(changed, retire(changed))
    assert openmetadata.columns() == {"dw.t.x <- ods.b.x"}
    assert fake.edge(A, T)["description"] == "Checked\n"


def test_a_damaged_copy_is_passed_over(openmetadata, fake):
    openmetadata.deliver(ONE)
    fake.edge(A, T)["description"] = fake.edge(A, T)["description"].replace("eJ", "x", 1)
    openmetadata.deliver(Remove(run(), dataset("dw.t"), ONE.lineage.key))
    assert openmetadata.tables() == set()


@pytest.mark.parametrize("wiped", ["sqlQuery", "description"])
def test_every_process_of_a_busy_edge_keeps_its_own_links(openmetadata, fake, wiped):
    days = [night(n, {f"c{n}": f"ods.a.x ods.d{n}.x"}) for n in range(1, 26)]
    openmetadata.deliver(night(0, {"c2": "ods.a.x"}, "other"), *days)
    del fake.edge(A, T)[wiped]
    openmetadata.deliver(Remove(run(), dataset("dw.t"), days[0].lineage.key))
    from_a = {each for each in openmetadata.columns() if each.endswith("ods.a.x")}
    assert from_a == {f"dw.t.c{n} <- ods.a.x" for n in range(2, 26)}
    changed = night(30, {"x": "ods.b.x"})
    openmetadata.deliver(changed, retire(changed))
    assert openmetadata.columns() == {"dw.t.c2 <- ods.a.x", "dw.t.x <- ods.b.x"}


def test_the_claims_that_the_first_release_wrote_are_read_and_then_kept_twice(openmetadata, fake):
    written = json.loads((Path(__file__).parent / "edge-0.1.0.json").read_text())
    fake.link(fake.scanned(A, ["x", "y"]), fake.scanned(T, ["x", "y"]), deepcopy(written))
    openmetadata.deliver(night(2, {"y": "ods.a.y ods.c.y"}, "other"))
    fake.edge(A, T)["sqlQuery"] = "SELECT theirs"
    changed = night(3, {"x": "ods.b.x"})
    openmetadata.deliver(changed, retire(changed))
    assert "dw.t.x <- ods.a.x" not in openmetadata.columns()
    assert "dw.t.y <- ods.a.y" in openmetadata.columns()


def scan(fake, fqn, service_type):
    fake.scanned(fqn, ["x", "id"], service_type)
    fake.entities["database", fqn.rsplit(".", 2)[0]]["sourceHash"] = "1f"


def problems(openmetadata, rules):
    return [each.detail for each in openmetadata.connect(services=rules).check() if not each.ok]


@pytest.mark.parametrize(("kind", "database"), [("Glue", CATALOG_ID), ("Hive", "warehouse")])
def test_tables_go_into_the_database_that_the_connector_made(openmetadata, fake, kind, database):
    scan(fake, f"svc.{database}.ods.a", kind)
    assert problems(openmetadata, "*=svc") == []
    openmetadata.deliver(ONE, services="*=svc")
    assert openmetadata.columns() == {f"svc.{database}.dw.t.x <- svc.{database}.ods.a.x"}
    openmetadata.deliver(Remove(run(), dataset("dw.t"), ONE.lineage.key), services="*=svc")
    assert openmetadata.tables() == set()


def test_a_database_servers_tables_do_too(openmetadata, fake):
    scan(fake, "my.prod.shop.Customers", "Mysql")
    openmetadata.deliver(copy(CUSTOMERS.id, dataset("dw.t")), services="mysql:*=my")
    assert openmetadata.tables() == {"dw.t <- my.prod.shop.Customers"}


def test_the_database_of_another_spark_catalog_is_not_taken(openmetadata):
    openmetadata.deliver(copy(dataset("lake.ods.a"), dataset("lake.dw.t")))
    assert problems(openmetadata, "") == []
    openmetadata.deliver(ONE)
    assert "dw.t <- ods.a" in openmetadata.tables()


def test_tables_that_are_in_default_stay_there_until_it_is_deleted(openmetadata, fake):
    fake.create("databaseService", name="glue", serviceType="Glue")
    openmetadata.deliver(ONE, services="*=glue")
    scan(fake, f"glue.{CATALOG_ID}.ods.a", "Glue")
    assert openmetadata.deliver(ONE, services="*=glue") == []
    (problem,) = problems(openmetadata, "*=glue")
    assert f"GLOB=glue.{CATALOG_ID}" in problem
    assert problems(openmetadata, f"*=glue.{CATALOG_ID}") == []
    for (_, name), entity in fake.entities.items():
        if name.startswith("glue.default"):
            fake.delete(entity)
    openmetadata.deliver(ONE, services="*=glue")
    assert f"glue.{CATALOG_ID}.dw.t <- glue.{CATALOG_ID}.ods.a" in openmetadata.tables()


def test_of_several_catalogs_none_is_guessed(openmetadata, fake):
    for catalog in CATALOG_ID, "999999999999":
        scan(fake, f"glue.{catalog}.ods.a", "Glue")
    with pytest.raises(Denied, match=f"{CATALOG_ID}, 999999999999"):
        openmetadata.deliver(ONE, services="*=glue")
    assert openmetadata.writes() == []
    assert "cannot be placed" in problems(openmetadata, "*=glue")[0]


@pytest.mark.parametrize(
    ("rules", "database"),
    [("*=bricks", "default"), ("dw.*=bricks.hive_metastor, *=bricks.main", "hive_metastor")],
)
def test_the_check_names_a_database_that_would_be_made(openmetadata, fake, rules, database):
    for catalog in "hive_metastore", "main":
        scan(fake, f"bricks.{catalog}.ods.a", "Databricks")
    (problem,) = problems(openmetadata, rules)
    assert f"into the database {database}. " in problem
    assert "hive_metastore, main" in problem
