"""Very large, very deep and broken statements."""

import gc
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.sql.problems import MAX_NESTING, MAX_STATEMENT_LENGTH
from tests.support import sql_shapes
from tests.support.sql_cases import load_cases


def check(shape):
    (found,) = sql.parse(shape.statement, shape.ddl)
    assert sql_shapes.sources_in(found) == shape.sources
    assert not found.gaps


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (sql_shapes.wide, 1_000),
        (sql_shapes.diamond, 25),
        (sql_shapes.union, 5_000),
        (sql_shapes.in_list, 100_000),
        (sql_shapes.values, 20_000),
        (sql_shapes.long_sum, 20_000),
        (sql_shapes.cte_chain, 2_000),
        (sql_shapes.pipes, 1_000),
        (sql_shapes.joins, 100),
        (sql_shapes.big_struct, 2_000),
    ],
)
def test_large_statements_are_right(make, size):
    check(make(size))


@pytest.mark.parametrize("kind", sql_shapes.NESTINGS)
def test_nesting_up_to_the_limit_is_read(kind):
    check(sql_shapes.nested(kind, MAX_NESTING - 1))


@pytest.mark.parametrize("kind", sql_shapes.NESTINGS)
@pytest.mark.parametrize("depth", [MAX_NESTING + 2, 20_000])
def test_deeper_nesting_is_refused(kind, depth):
    with pytest.raises(sql.SqlError, match="deeper than the limit of 500"):
        sql.parse(sql_shapes.nested(kind, depth).statement)


@pytest.mark.parametrize(
    "expression",
    [
        "NOT " * 100_000 + "a",
        "- " * 100_000 + "a",
        "a" + "[0]" * 100_000,
        "a" + ".b" * 100_000,
        "a" + " = NOT a" * 100_000,
        "f(" + "x -> " * 100_000 + "a)",
        "CAST(a AS " + "ARRAY<" * 100_000 + "INT" + ">" * 100_000 + ")",
        "a FROM " + "SELECT a FROM " * 100_000 + "src.t, (SELECT 1",
    ],
    ids=lambda text: text[:16],
)
def test_depth_without_brackets_overflows_no_stack(expression):
    text = f"CREATE TABLE t AS SELECT {expression} AS x FROM src.t{')' * expression.endswith('1')}"
    outcome = list(sql.Session().read(text))[-1]
    if isinstance(outcome, sql.Unreadable):
        assert re.search("deeper than the limit|syntax error", outcome.cause)
    else:
        assert sql_shapes.sources_in(outcome) == {"x": {"a"}}


def test_a_statement_of_16_megabytes_is_read():
    text = f"CREATE TABLE t AS SELECT a FROM s WHERE b = '{'x' * 16 * 2**20}'"
    (found,) = sql.parse(text)
    assert found.sql == "CREATE TABLE t AS SELECT a FROM s WHERE b = ?"


def test_long_lists_are_left_alone_within_strings_and_pivots():
    numbers = ", ".join(map(str, range(6_000)))
    both = f"concat(`in ({numbers})`, `in ({numbers}, 0)`)"
    (quoted,) = sql.parse(f"CREATE TABLE t AS SELECT {both} AS x FROM s")
    assert sql_shapes.sources_in(quoted) == {"x": {"masked_1_of_2", "masked_2_of_2"}}
    pivot = f"(SELECT a, b FROM s) PIVOT (sum(a) FOR b IN ({numbers}))"
    assert len(sql.parse(f"CREATE TABLE t AS SELECT * FROM {pivot}")[0].columns) == 6_000


def test_a_longer_statement_is_refused_and_the_next_is_read():
    problems = []
    text = f"SELECT {' ' * MAX_STATEMENT_LENGTH}1; CREATE TABLE t AS SELECT a FROM s"
    assert len(sql.parse(text, on_unreadable=problems.append)) == 1
    assert ["longer than the limit" in problem.cause for problem in problems] == [True]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"a": "x${a}"}, "refers to itself"),
        ({"a": "${b}", "b": "${a}"}, "refers to itself"),
        ({"a": f"${{b}}{'x' * 2**20}" * 8, "b": "${a}"}, "longer than the limit"),
    ],
)
def test_variables_that_never_stop_growing(variables, message):
    with pytest.raises(sql.SqlError, match=message):
        sql.parse("SELECT ${a}", variables=variables)


@pytest.mark.parametrize(
    "script",
    [
        "CREATE FUNCTION f(x INT) RETURN f(x) + f(x); CREATE TABLE t AS SELECT f(1) AS a",
        "DECLARE s = 'EXECUTE IMMEDIATE s'; EXECUTE IMMEDIATE s",
    ],
)
def test_what_refers_to_itself_is_refused(script):
    with pytest.raises(sql.SqlError, match="limit"):
        sql.parse(script)


def mutants(seed, count):
    rng = random.Random(seed)
    scripts = [re.findall(r"\w+|\s+|.", case.sql) for case in load_cases()]
    for _ in range(count):
        pieces = list(rng.choice(scripts))
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(pieces) + 1)
            other = rng.choice(scripts)
            taken = rng.randrange(len(other))
            replacement = other[taken : taken + rng.choice((0, 0, 1, 1, 3, 9))]
            pieces[start : start + rng.choice((0, 1, 1, 2, 5, 200))] = replacement
        yield "".join(pieces)


def test_mutated_scripts_are_read_or_refused_with_a_cause(schema):
    refused = 0
    for text in mutants(seed=1, count=6_000):
        problems = []
        sql.parse(text, schema, on_unreadable=problems.append)
        assert not any("the reader failed" in problem.cause for problem in problems), text
        refused += bool(problems)
    assert 1_000 < refused < 5_000


def test_the_hosts_recursion_limit_is_left_as_it_was():
    limit, deep = sys.getrecursionlimit(), sql_shapes.nested("subqueries", MAX_NESTING - 1)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check, [sql_shapes.long_sum(10), deep, sql_shapes.long_sum(900), deep]))
    with pytest.raises(sql.SqlError):
        sql.parse("SELECT (")
    assert (sys.getrecursionlimit(), gc.isenabled()) == (limit, True)
    assert limit < 10 * MAX_NESTING
