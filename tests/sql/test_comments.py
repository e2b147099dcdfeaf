"""Statements that comment on a table or a column describe it."""

import pytest

from spark_atlas_bridge.settings import load
from spark_atlas_bridge.store import Store
from tests.support.values import dataset


@pytest.mark.parametrize(
    ("statement", "comments"),
    [
        ("COMMENT ON TABLE dw.t IS 'Sales'", ["Sales", "", ""]),
        ("ALTER TABLE dw.t SET TBLPROPERTIES ('a' = 'b', 'comment' = 'Sales')", ["Sales", "", ""]),
        ("COMMENT ON COLUMN dw.t.B IS 'Net'", ["", "", "Net"]),
        ("ALTER TABLE dw.t ALTER COLUMN a COMMENT 'Key', b COMMENT 'Net'", ["", "Key", "Net"]),
        ("ALTER TABLE dw.t CHANGE b b MAP<INT, INT> COMMENT 'Net'", ["", "", "Net"]),
        ("ALTER TABLE dw.t ALTER COLUMN b.x COMMENT 'A field'", ["", "", ""]),
        ("COMMENT ON TABLE dw.t IS NULL; COMMENT ON DATABASE dw IS 'All'", ["", "", ""]),
    ],
)
def test_a_loaded_comment_reaches_the_store(cli, tmp_path, statement, comments):
    script = tmp_path / "ddl.sql"
    script.write_text(f"CREATE TABLE dw.t (a INT, b STRUCT<x: INT>); {statement}")
    cli("load", script)
    with Store.open(load({"store": str(cli.store)}, {})) as store:
        table = store.datasets.get(dataset("dw.t"))
    assert [table.comment, *(column.comment for column in table.columns)] == comments
