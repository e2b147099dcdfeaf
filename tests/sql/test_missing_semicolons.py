"""No write vanishes into the statement before it."""

import pytest

from spark_atlas_bridge import sql

BEFORE = """
DESCRIBE s | DESC EXTENDED s | OPTIMIZE s ZORDER BY (a) | VACUUM s | SHOW TABLES
SHOW CREATE TABLE s | SET k = 8 | SET k | SET -v | RESET | RESET k | SET TIME ZONE 'UTC'
USE default | REFRESH TABLE s | EXPLAIN SELECT * FROM s | EXPLAIN INSERT INTO s SELECT 1
EXPLAIN WITH c AS (TABLE s) SELECT a FROM c | ANALYZE TABLE s COMPUTE STATISTICS
MSCK REPAIR TABLE s | TRUNCATE TABLE s | UNCACHE TABLE s | GRANT SELECT ON s TO ann
CALL system.expire_snapshots('s') | COMMIT | ADD JAR x.jar | dfs -ls / | COMMENT ON TABLE s IS 'x'
COMMENT ON DATABASE x IS 'x' | CREATE DATABASE x | DROP DATABASE x | CREATE FUNCTION f AS 'F'
CREATE FUNCTION g() RETURN 1 | DROP TABLE x | CACHE TABLE s | ALTER TABLE s ADD COLUMN b INT
ALTER TABLE s DROP PARTITION (p = 1) | ALTER TABLE s SET LOCATION '/x'
ALTER VIEW v SET TBLPROPERTIES ('a' = 'b') | ALTER DATABASE x SET LOCATION '/x'
DECLARE x INT = 1 | SET VAR y = 1 | EXECUTE IMMEDIATE 'SELECT ?' USING 1 | CREATE TABLE x (a INT)
CREATE TABLE x LIKE s | CREATE TABLE IF NOT EXISTS s AS SELECT 1 a
CREATE VIEW IF NOT EXISTS v AS SELECT 1 a | CREATE TABLE x CLONE s LOCATION '/x'
COPY INTO s FROM '/in' FILEFORMAT = CSV | BEGIN DESCRIBE s | SELECT * FROM s | SELECT 1
VALUES (1) | INSERT INTO s VALUES (1) | INSERT INTO s SELECT 1 | DELETE FROM s
UPDATE s SET a = 1 | CREATE TABLE x AS SELECT a FROM s | DECLARE k CURSOR FOR SELECT 1
"""
WRITES = [
    "WITH c AS (SELECT a FROM s) INSERT INTO d SELECT * FROM c",
    "insert overwrite table d select a from s",
    "FROM s INSERT INTO d SELECT a",
    "UPDATE d x SET a = 1",
    "DELETE FROM d WHERE a = 1",
    "MERGE INTO d USING s ON d.a = s.a WHEN MATCHED THEN DELETE",
    "CREATE OR REPLACE TABLE d AS SELECT a FROM s",
    "REPLACE TABLE d AS SELECT a FROM s",
    "ALTER VIEW d AS SELECT a FROM s",
    "LOAD DATA INPATH '/in' INTO TABLE d",
    "COPY INTO d FROM '/in' FILEFORMAT = CSV",
    "EXECUTE IMMEDIATE 'INSERT INTO d SELECT a FROM s'",
]
SETUP = "CREATE TABLE s (a INT); CREATE VIEW v AS SELECT 1 a;\n"


def read(script):
    problems = []
    written = sql.parse(SETUP + script, on_unreadable=problems.append)
    return [str(each.output) for each in written], problems


@pytest.mark.parametrize("before", BEFORE.strip().replace("\n", " | ").split(" | "))
def test_a_write_is_read_or_reported(before):
    assert read(before)[1] == []
    for write in WRITES:
        outputs, problems = read(f"{before}\n{write}")
        assert "default.d" in outputs or problems, write
        assert not any("the reader failed" in each.cause for each in problems), write


@pytest.mark.parametrize("before", ["DESCRIBE s", "OPTIMIZE s", "SET k = 8", "ADD JAR x.jar"])
def test_on_one_line_too(before):
    for write in WRITES:
        assert "semicolon" in read(f"{before} {write}")[1][0].cause


def test_a_lost_use_would_misname_later_tables():
    assert "semicolon" in read("SET k = 8\nUSE dw")[1][0].cause


@pytest.mark.parametrize(
    "statement",
    [
        "EXPLAIN FORMATTED\nINSERT INTO d SELECT a FROM s",
        "EXPLAIN WITH c AS (SELECT a FROM s)\nINSERT INTO d SELECT * FROM c",
        "EXPLAIN FROM s INSERT INTO d SELECT a\nINSERT INTO e SELECT a",
        "EXPLAIN CREATE OR REPLACE TABLE d AS SELECT a,\ndelete FROM s",
        "EXPLAIN SELECT\n  source AS\n s FROM s",
        "GRANT CREATE TABLE, INSERT ON DATABASE x TO ann",
        "REVOKE DELETE FROM ann",
        "SET mapred.job.name=nightly insert into d",
        "SET hivevar:load = INSERT INTO d SELECT a FROM s",
        "ALTER TABLE s SET TBLPROPERTIES ('how' = '\nINSERT INTO s')",
        "SELECT a,\ndelete FROM s",
        "BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION DROP TABLE x; END",
    ],
)
def test_words_that_start_no_statement(statement):
    assert read(statement) == (["default.v"], [])
