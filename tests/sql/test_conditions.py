"""Shortened conditions give what sqlglot's whole trees of them do."""

import random

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.sql.syntax import parser

SCHEMA = "CREATE TABLE t (a INT, b INT, s STRUCT<f: INT>); CREATE TABLE u (a INT, c INT, `x.y` INT)"
VALUES = [
    *("b", "T.a", "u.a", "a", "s.f", "t.s.f", "c", "`x.y`", "grouping__id", "missing"),
    *("1", "1L", "'x'", "'x' 'y'", "NULL", "-b", "abs(c)", "(b + c)", "(b = 1 OR c = 2)", "t.*"),
]
OPERATORS = [" = ", " < ", " * ", " AND ", " AND ", " OR ", " BETWEEN ", " LIKE ", " IN ", "."]
TAILS = ["", "", "", " IN (1, 'x')", " IN (b, 1)", " IS NULL", " AND"]
QUERIES = [
    "SELECT 1 AS x FROM t, u WHERE {} ORDER BY 1",
    "SELECT 1 AS x FROM t JOIN u ON {} LEFT JOIN u v ON true",
    "SELECT CASE WHEN {} THEN 1 END AS x FROM t, u",
    "SELECT b AS c FROM t, u GROUP BY b HAVING {}",
]


def read(query, schema=SCHEMA):
    problems = []
    return sql.parse(f"CREATE TABLE o AS {query}", schema, on_unreadable=problems.append), problems


@pytest.mark.parametrize("schema", [sql.read_schema(SCHEMA), {}], ids=["schema", "no schema"])
def test_shortening_changes_no_answer(schema, monkeypatch):
    choose = random.Random(1).choice

    def condition():
        terms = (choose(OPERATORS) + choose(VALUES) for _ in range(choose(range(5))))
        return choose(VALUES) + "".join(terms) + choose(TAILS)

    queries = [choose(QUERIES).format(condition()) for _ in range(500)]
    shortened = [read(query, schema) for query in queries]
    assert 100 < sum(bool(found) for found, _ in shortened) < len(queries)
    monkeypatch.setattr(parser, "_RULES", parser._VERBATIM_RULES)
    for query, found in zip(queries, shortened, strict=True):
        assert found == read(query, schema), query


def test_a_pivot_uses_up_the_columns_of_a_condition():
    query = "SELECT * FROM t PIVOT (sum(CASE WHEN b = 1 THEN 1 END) FOR a IN (1 AS one))"
    (found,), _ = read(query)
    assert [column.target.name for column in found.columns] == ["s", "one"]
