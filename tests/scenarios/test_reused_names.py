"""Readers that the store keeps apart from a renamed table, as they read another of its name.

A catalog has one entity for all tables of a name, and renames that with all of its readers.
"""

import pytest

from spark_atlas_bridge.store import Store
from tests.scenarios import script, stores


@pytest.mark.parametrize(
    ("applications", "flows"),
    [
        (
            ["first: create t <- a; view v <- t; rename t u", "second: create t <- b"],
            {"u <- a", "t <- b", "v <- t"},
        ),
        (
            ["first: create t <- a; create out <- t; drop t; create t <- b; rename t u"],
            {"out <- t", "u <- b"},
        ),
    ],
    ids=["a view reads a later table", "a job read an earlier table"],
)
def test_a_reader_stays_with_the_name(applications, flows):
    warehouse = script.Warehouse()
    with Store(None) as store:
        for application in applications:
            stores.record(store, warehouse.run(application))
        assert stores.flows(store, warehouse) == flows
