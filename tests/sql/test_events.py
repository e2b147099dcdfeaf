"""What a statement tells besides lineage, and whether it leaves any older rows."""

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Lineage
from tests.support.recording.cases import render

SCHEMA = sql.read_schema("""
    CREATE TABLE d.plain (a INT, b STRUCT<x: INT>) USING parquet LOCATION '/lake/plain';
    CREATE TABLE d.twin (a INT, b STRUCT<x: INT>) USING parquet LOCATION '/lake/plain';
    CREATE TABLE d.parts (a INT, k INT) USING parquet PARTITIONED BY (k);
    CREATE TABLE d.hive (a INT) PARTITIONED BY (k INT) STORED AS ORC;
    CREATE TABLE d.hudi (a INT, k INT) USING hudi PARTITIONED BY (k);
    CREATE TABLE ice.d.t (a INT, k INT) USING iceberg PARTITIONED BY (bucket(4, k));
    CREATE TABLE d.odd (`a@x.org` INT, `b@x.org` INT) USING delta;
    CREATE VIEW d.inner AS SELECT * FROM ice.d.t;
    CREATE VIEW d.outer AS SELECT * FROM d.inner;
    CREATE VIEW d.other AS SELECT * FROM d.parts;
""")
DYNAMIC = "SET spark.sql.sources.partitionOverwriteMode = DYNAMIC; "


def read(script):
    return list(sql.Session(SCHEMA.get).read(script))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("USE d; TRUNCATE TABLE plain; TRUNCATE unknown", "truncate d.plain|truncate d.unknown"),
        ("TRUNCATE TABLE d.parts PARTITION (k = 1)", ""),
        ("TRUNCATE TABLE ice.d.t.branch_audit", ""),
        ("TRUNCATE TABLE delta.`/lake/2031-03-04`; DROP TABLE delta.`/lake/2031-03-04`", ""),
        ("DROP VIEW d.outer; ALTER VIEW d.inner RENAME TO v", "drop d.outer|rename d.inner d.v"),
        ("DROP SCHEMA IF EXISTS d CASCADE; DROP DATABASE empty", "drop database d"),
        ("DROP NAMESPACE ice.d CASCADE", "drop database ice.d"),
        ("ALTER TABLE d.unknown RENAME COLUMN Mail TO c", "rename column d.unknown mail c"),
        ("ALTER TABLE d.hive CHANGE a z INT", "rename column d.hive a z"),
        ("ALTER TABLE d.hive CHANGE COLUMN a A BIGINT", ""),
        ("ALTER TABLE d.plain DROP COLUMNS (a, b.x)", "drop column d.plain a"),
        ("ALTER TABLE d.plain RENAME COLUMN b.x TO y", ""),
        ("ALTER TABLE ice.d.t REPLACE COLUMNS (k INT, z INT)", "drop column ice.d.t a"),
    ],
)
def test_events(script, expected):
    found = [each for each in read(script) if not isinstance(each, Describe)]
    assert render(found, "/none") == expected.replace("|", "\n")


def test_the_masks_of_the_other_columns_follow_a_rename():
    script = """CREATE TABLE d.t (`a@x.org` INT, `b@x.org` INT) USING delta;
        ALTER TABLE d.t RENAME COLUMN `a@x.org` TO ann"""
    assert render(read(script)[1:], "/none").splitlines() == [
        "rename column d.t masked_1_of_2 ann",
        "rename column d.t masked_2_of_2 masked_1_of_1",
        "describe known d.t ann masked_1_of_1",
    ]


@pytest.mark.parametrize(
    ("script", "whole"),
    [
        ("INSERT OVERWRITE d.parts SELECT 1, 2", True),
        ("INSERT OVERWRITE d.parts PARTITION (k) SELECT 1, 2", True),
        ("INSERT OVERWRITE ice.d.t SELECT * FROM d.other", True),
        ("INSERT OVERWRITE DIRECTORY '/out' SELECT 1", True),
        (DYNAMIC + "INSERT OVERWRITE d.plain SELECT 1, NULL", True),
        ("DELETE FROM ice.d.t WHERE true", True),
        ("CREATE OR REPLACE TABLE ice.d.t AS SELECT 1 AS a", True),
        (DYNAMIC + "INSERT OVERWRITE d.parts SELECT 1, 2", False),
        (DYNAMIC + "INSERT OVERWRITE ice.d.t SELECT 1, 2", False),
        (DYNAMIC + "REPLACE TABLE d.odd USING delta AS SELECT 1 AS a", False),
        ("INSERT OVERWRITE d.parts PARTITION (k = 2) SELECT 1", False),
        ("INSERT OVERWRITE d.hive SELECT 1, 2", False),
        ("INSERT OVERWRITE d.hudi SELECT 1, 2", False),
        ("INSERT OVERWRITE d.unknown SELECT 1", False),
        ("INSERT OVERWRITE ice.d.t.branch_audit SELECT 1, 2", False),
        ("SET spark.wap.branch = audit; INSERT OVERWRITE ice.d.t SELECT 1, 2", False),
        ("INSERT OVERWRITE ice.d.t SELECT * FROM d.outer", False),
        ("INSERT OVERWRITE d.plain SELECT * FROM d.twin", False),
        ("INSERT OVERWRITE DIRECTORY '/lake/plain' SELECT * FROM d.plain", False),
        ("INSERT OVERWRITE DIRECTORY '/out/2031-03-04' SELECT 1", False),
        ("CREATE TABLE delta.`/out/run_7` AS SELECT 1 AS a", False),
        ("CREATE OR REPLACE TABLE ice.d.t AS SELECT * FROM ice.d.t", False),
        ("ALTER TABLE d.parts SET LOCATION '/green'", False),
        ("DELETE FROM ice.d.t WHERE true AND a = 1", False),
    ],
)
def test_only_what_leaves_no_older_rows_ends_flows(script, whole):
    *described, lineage = read(script)
    assert isinstance(lineage, Lineage)
    assert lineage.replaces_all == whole
    assert all(each.created == whole for each in described)
