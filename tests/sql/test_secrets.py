"""No literal or comment gets into anything that the reader gives or logs."""

import logging
import re

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.sql.masking import mask
from tests.support.sql_cases import load_cases

MARKER = "hunter2"
# Literals that become the names of stored things, which are not masked.
# In these a string may name a field, which is shown if it is plain words.
NAMES_FIELDS = re.compile(r"json_tuple|\w:\w|address\[|basket\[|struct\(attrs\[")
NAMING = re.compile(
    "PIVOT|named_struct|from_json|IDENTIFIER|DIRECTORY|INPATH|COPY|LOCATION|CATALOG|path|jdbc"
)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("SELECT 'a''b', \"c\\\"\", r'\\', 'é'", "SELECT ??, ?, r?, ?"),
        ("SELECT 1, 2.5e-3, 7L, 1.BD, 0x1F, t1.c2, 2nd", "SELECT ?, ?, ?, ?, ?, t1.c2, 2nd"),
        ("SELECT `it's 1`, 'a`b' FROM t", "SELECT `it's 1`, ? FROM t"),
        ("SELECT a -- x\n\n  /* y /* z */ */\nFROM t /*+ h */;", "SELECT a\nFROM t"),
        ("SELECT 'a' FROM t; SELECT 2", "SELECT ? FROM t;\nSELECT ?"),
        ("SET fs.s3a.secret.key=abc/def", "SET fs.s3a.secret.key= ?"),
        ("SET VAR x = 'a'", "SET VAR x = ?"),
        ("ADD JAR ftp://user:word@host/a.jar", "ADD JAR ?"),
        ("SELECT 'open", ""),
        ("SELECT 1 /* open", ""),
    ],
)
def test_mask(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    ("dialect", "text", "masked"),
    [
        (
            "mysql",
            "SELECT _utf8mb4'x', \"y\", 0x1F # z\nFROM `t 1`",
            "SELECT _utf8mb4?, ?, ? FROM `t 1`",
        ),
        ("postgresql", "SELECT $$x$$, E'y\\'', \"a b\" -- z", 'SELECT ?, ?, "a b"'),
        ("oracle", "SELECT /*+ x */ N'y' FROM t", "SELECT ? FROM t"),
        ("db2", "SELECT 'x' FROM t", "SELECT ? FROM t"),
        ("mysql", "SELECT 'open", ""),
    ],
)
def test_mask_in_other_dialects(dialect, text, masked):
    assert mask(text, dialect) == masked


def everything_from(text, schema, caplog):
    with caplog.at_level(logging.DEBUG):
        outcomes = sql.Session(schema.get).read(text)
        # A comment on a table or a column is written to be shown.
        return repr([each for each in outcomes if not is_comment(each)]) + caplog.text


def is_comment(outcome):
    return isinstance(outcome, Describe) and (outcome.adds_columns or outcome.dataset.comment)


def test_a_marker_in_every_literal_of_the_cases(schema, caplog):
    for case in load_cases():
        if not NAMING.search(case.sql):
            marker = f"'{MARKER}@x.org'" if NAMES_FIELDS.search(case.sql) else f"'{MARKER}'"
            text = re.sub(r"(?<=[ (\[])'\w*'", marker, case.sql)
            assert MARKER not in everything_from(text, schema, caplog), text


@pytest.mark.parametrize("marker", [f"'{MARKER}'", f'"{MARKER}"', f"/* {MARKER} */", "8675309"])
def test_a_marker_in_place_of_any_word(marker, schema, caplog):
    for case in load_cases():
        if NAMING.search(case.sql) or re.search(r"['\"`]|/\*|SET \S+=", case.sql):
            continue
        if NAMES_FIELDS.search(case.sql) and marker[0] in "'\"":
            continue
        for word in re.finditer(r"(?<![\w$])\w+", case.sql):
            text = f"{case.sql[: word.start()]} {marker} {case.sql[word.end() :]}"
            assert not re.search(f"{MARKER}|8675309", everything_from(text, schema, caplog)), text


@pytest.mark.parametrize(
    "text",
    [
        "CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:mysql://u:{0}@h/d?password={0}', dbtable 'a',"
        " password '{0}') AS SELECT rate FROM fx",
        "CREATE TEMP VIEW v USING jdbc OPTIONS (url 'jdbc:mysql://h/d', query \"SELECT "
        "json_extract(a, '{0} !') AS a FROM b WHERE c = '{0}'\"); CREATE TABLE t AS TABLE v",
        "CREATE TEMP VIEW v USING jdbc OPTIONS (url 'jdbc:mysql://h/d', query 'SHOW {0}')",
        "CREATE TABLE t (a INT COMMENT '{0}' DEFAULT '{0}', b STRUCT<c: INT COMMENT '{0}'>) "
        "COMMENT '{0}' LOCATION 's3a://key:{0}@bucket/t' TBLPROPERTIES ('a' = '{0}')",
        "CREATE VIEW v AS SELECT concat(currency, '{0}'), '{0}', map('{0}', 1)['{0}'] FROM fx",
        "CREATE TABLE t AS SELECT named_struct('{0}', rate).x, * FROM fx WHERE",
        "SET pw={0}; INSERT INTO dw.kv SELECT currency, '${{pw}}' FROM fx",
        "SET pw={0}\nINSERT INTO dw.kv TABLE fx",
        "EXECUTE IMMEDIATE 'INSERT INTO dw.kv SELECT currency, ''{0}'' FROM fx'",
        "INSERT INTO dw.kv SELECT * FROM IDENTIFIER('{0} !')",
        "INSERT INTO dw.kv SELECT X'{0}'",
        "INSERT INTO dw.kv SELECT '{0}",
        "{0}",
    ],
)
def test_secrets_where_they_are_kept(text, schema, caplog):
    said = everything_from(text.format(MARKER), schema, caplog)
    assert said != "[]" and MARKER not in said
