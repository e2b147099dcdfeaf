"""A description that holds only a comment, as after COMMENT ON TABLE, takes nothing away."""

import pytest

from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, TableType
from tests.support.values import dataset, run, write

T = dataset("dw.t")
CREATED = Describe(
    run(), Dataset(T, (Column("X", "int"), Column("y", "char(2)")), TableType.EXTERNAL)
)
COMMENTS = (
    Describe(run(2), Dataset(T, comment="Sales")),
    Describe(run(3), Dataset(T, (Column("x", comment="The key"),)), adds_columns=True),
)
LINEAGE = write("dw.u", {"x": "dw.t.x"})


@pytest.fixture(params=["one batch", "later", "with a correction"])
def batches(request):
    return {
        "one batch": [(CREATED, LINEAGE, *COMMENTS)],
        "later": [(CREATED, LINEAGE), COMMENTS],
        "with a correction": [(LINEAGE,), (CREATED, *COMMENTS)],
    }[request.param]


def test_purview(purview, batches):
    for batch in batches:
        purview.deliver(*batch)
    found = {
        each.attributes["qualifiedName"]: each.attributes
        for kind in ("dataset", "column")
        for each in purview.fake.live(f"spark_bridge_{kind}")
    }
    table, x, y = (found[f"dw.t@primary{ending}"] for ending in ("", "#x", "#y"))
    assert (table["comment"], table["tableType"]) == ("Sales", TableType.EXTERNAL.value)
    assert (x["type"], x["comment"], y["type"]) == ("int", "The key", "char(2)")
    assert len(purview.columns()) == 1


def test_openmetadata(openmetadata, batches):
    for batch in batches:
        openmetadata.deliver(*batch)
    table = openmetadata.fake.table("primary.default.dw.t")
    assert (table["description"], table["tableType"]) == ("Sales", "External")
    assert [(each["dataTypeDisplay"], each.get("description")) for each in table["columns"]] == [
        ("int", "The key"),
        ("char(2)", None),
    ]
    assert len(openmetadata.columns()) == 1
