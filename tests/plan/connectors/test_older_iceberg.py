"""Iceberg's commands for Spark 3.3 and 3.4, in records shaped as its classes define them."""

import pytest

from spark_atlas_bridge.ingest.statements import StatementReader
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.settings import Settings
from tests.support.recording.cases import render

TARGET, SOURCE, T_ID, T_NAME, S_ID, S_NAME = range(1, 7)
ON, CHOSEN, KEEP_ID, SET_NAME, ADD_ID, NO_NAME, UPDATE, INSERT, HASH, SET_HASH = range(11, 21)
COLUMNS = [["id", "bigint"], ["name", "string"]]
RELATION = {"_": "DataSourceV2Relation", "catalog": 7, "columns": COLUMNS}
NODES = [
    RELATION | {"identifier": 8, "output": [T_ID, T_NAME]},
    RELATION | {"identifier": 9, "output": [S_ID, S_NAME]},
    *[{"_": "Attribute"}] * 4,
    {"_": "SparkCatalog", "name": "c"},
    {"_": "IdentifierImpl", "namespace": ["dw"], "name": "t"},
    {"_": "IdentifierImpl", "namespace": ["dw"], "name": "s"},
    {"_": "Literal"},
    {"_": "EqualTo", "children": [T_ID, S_ID]},
    {"_": "IsNull", "children": [T_ID]},
    {"_": "Assignment", "children": [T_ID, T_ID]},
    {"_": "Assignment", "children": [T_NAME, S_NAME]},
    {"_": "Assignment", "children": [T_ID, S_ID]},
    {"_": "Assignment", "children": [T_NAME, 10]},
    {"_": "UpdateAction", "children": [CHOSEN, KEEP_ID, SET_NAME]},
    {"_": "InsertAction", "children": [ADD_ID, NO_NAME]},
    {"_": "Md5", "function": "md5", "children": [T_NAME]},
    {"_": "Assignment", "children": [T_NAME, HASH]},
]
MERGE = {
    "_": "MergeIntoIcebergTable",
    "targetTable": TARGET,
    "sourceTable": SOURCE,
    "mergeCondition": ON,
    "matchedActions": [UPDATE],
    "notMatchedActions": [INSERT],
}
CHANGE = {"table": TARGET, "condition": CHOSEN}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (MERGE, "MERGE c.dw.t <- c.dw.s c.dw.t\n  id copy s.id\n  name copy s.name"),
        (
            CHANGE | {"_": "UpdateIcebergTable", "assignments": [KEEP_ID, SET_HASH]},
            "UPDATE c.dw.t <- c.dw.t\n  name hash t.name",
        ),
        (CHANGE | {"_": "DeleteFromIcebergTable"}, "DELETE c.dw.t <- c.dw.t"),
    ],
)
def test_only_assigned_values_give_sources(command, expected):
    record = {"time": 0, "plan": {"nodes": [command, *NODES]}, "origins": {}, "site": {}}
    events = StatementReader(Settings(), Run("job", 0)).read(record)
    assert render(events, "") == f"{expected}\n  indirect t.id"
