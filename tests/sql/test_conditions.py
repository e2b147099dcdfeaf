"""Shortened conditions give what sqlglot's whole trees of them do."""

import random

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.sql.syntax import conditions
from spark_atlas_bridge.sql.syntax.keywords import quote_names
from spark_atlas_bridge.sql.syntax.kinds import kinds_of
from spark_atlas_bridge.sql.syntax.tokens import tokenize

SCHEMA = "CREATE TABLE t (a INT, b INT, s STRUCT<f: INT>); CREATE TABLE u (a INT, c INT, `x.y` INT)"
VALUES = [
    *("b", "T.a", "u.a", "a", "s.f", "t.s.f", "c", "`x.y`", "grouping__id", "missing"),
    *("1", "1L", "'x'", "'x' 'y'", "NULL", "-b", "abs(c)", "(b + c)", "(b = 1 OR c = 2)", "t.*"),
    *("DATE '2031-03-04'", "date", "1.5", "1e5", "`b`", "u.`c`", "left", "((b))", "NOT b", "é"),
    *("'it''s'", r"'\' OR c = \''", "' AND c = '", '"x"', "(SELECT c FROM u WHERE b = 1)", "(b"),
]
OPERATORS = [" = ", " < ", " * ", " AND ", " AND ", " OR ", " BETWEEN ", " LIKE ", " IN ", "."]
OPERATORS += [
    " NOT LIKE ",
    " NOT BETWEEN 1 AND ",
    " BETWEEN b + 1 AND ",
    "\nand\n",
    "<>",
    " IS ",
    " NOT ",
]
TAILS = [
    "",
    "",
    "",
    " IN (1, 'x')",
    " IN (b, 1)",
    " IS NULL",
    " AND",
    " IS NOT NULL",
    " NOT IN (1,)",
    ")",
]
QUERIES = [
    "SELECT 1 AS x FROM t, u WHERE {} ORDER BY 1",
    "SELECT 1 AS x FROM t JOIN u ON {} LEFT JOIN u v ON true",
    "SELECT CASE WHEN {} THEN 1 END AS x FROM t, u",
    "SELECT b AS c FROM t, u GROUP BY b HAVING {}",
    "SELECT b OR {} AS x FROM t, u",
    "SELECT (b BETWEEN 1 AND {}) AS x FROM t, u",
]


def read(query, schema=SCHEMA):
    problems = []
    found = sql.parse(f"CREATE TABLE o AS {query}", schema, on_unreadable=problems.append)
    return found, [problem.cause.partition(" (line")[0] for problem in problems]


@pytest.mark.parametrize("schema", [sql.read_schema(SCHEMA), {}], ids=["schema", "no schema"])
def test_shortening_changes_no_answer(schema, monkeypatch):
    choose = random.Random(1).choice

    def condition():
        terms = (choose(OPERATORS) + choose(VALUES) for _ in range(choose(range(5))))
        return choose(VALUES) + "".join(terms) + choose(TAILS)

    queries = [choose(QUERIES).format(condition()) for _ in range(800)]
    shortened = [read(query, schema) for query in queries]
    assert 150 < sum(bool(found) for found, _ in shortened) < len(queries)
    monkeypatch.setattr(conditions, "shortened", lambda items, kinds: items)
    for query, found in zip(queries, shortened, strict=True):
        assert found == read(query, schema), query


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("WHERE t.a = 1 AND (b IN (2, 3) OR c IS NOT NULL) ORDER BY 1", "WHERE t.a,b,c ORDER BY 1"),
        ("WHERE f(a) AND b NOT BETWEEN 1 AND -c AND d = f(e)", "WHERE f () AND b,c AND d = f ()"),
        ("WHERE f(a) UNION SELECT b AND c = 1", "WHERE f () UNION SELECT b AND c = 1"),
    ],
)
def test_what_is_shortened(written, left):
    items = tokenize(f"SELECT 1 {written}")
    quote_names(items, "query")
    texts = (item.text or "()" for item in conditions.shortened(items, kinds_of(items))[2:])
    assert " ".join(texts).replace(" \1", " ").replace("\1", ",").replace("\2", ".") == left


def test_a_pivot_uses_up_the_columns_of_a_condition():
    query = "SELECT * FROM t PIVOT (sum(CASE WHEN b = 1 THEN 1 END) FOR a IN (1 AS one))"
    (found,), _ = read(query)
    assert [column.target.name for column in found.columns] == ["s", "one"]
