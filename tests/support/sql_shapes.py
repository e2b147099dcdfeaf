"""Statements of any size, each with the right answer: {output column: source columns of src.t}."""

from typing import NamedTuple


class Shape(NamedTuple):
    columns: list[str]  # of src.t
    query: str
    sources: dict[str, set[str]]

    @property
    def ddl(self):
        return f"CREATE TABLE src.t ({', '.join(f'{name} INT' for name in self.columns)})"

    @property
    def statement(self):
        return f"CREATE TABLE dw.out AS {self.query}"


def sources_in(lineage):
    return {each.target.name: {source.name for source in each.sources} for each in lineage.columns}


def wide(size, ctes=10, item="{0} + 1 AS {0}"):
    """Every column is listed anew in each of the CTEs."""
    names = [f"c{n}" for n in range(size)]
    items = ", ".join(map(item.format, names))
    tables = ["src.t", *(f"s{n}" for n in range(ctes))]
    steps = ", ".join(f"s{n} AS (SELECT {items} FROM {tables[n]})" for n in range(ctes))
    return Shape(names, f"WITH {steps} SELECT * FROM {tables[-1]}", {n: {n} for n in names})


def diamond(size):
    """Each CTE reads the one before it twice, so there are 2 ** size paths."""
    steps = ["d0 AS (SELECT a, b FROM src.t)"] + [
        f"d{n + 1} AS (SELECT l.a + r.b AS a, r.b FROM d{n} l JOIN d{n} r ON l.a = r.a)"
        for n in range(size)
    ]
    query = f"WITH {', '.join(steps)} SELECT * FROM d{size}"
    return Shape(["a", "b"], query, {"a": {"a", "b"}, "b": {"b"}})


def union(size):
    branches = (
        f"SELECT {'ab'[n % 2]} AS x, {n} AS n FROM src.t WHERE c = {n}" for n in range(size)
    )
    return Shape(["a", "b", "c"], " UNION ALL ".join(branches), {"x": {"a", "b"}, "n": set()})


def in_list(size):
    items = ", ".join(f"'k{n}'" if n % 2 else str(n) for n in range(size))
    return Shape(["a", "b"], f"SELECT a IN ({items}, b) AS x FROM src.t", {"x": {"a", "b"}})


def values(size):
    rows = ", ".join(f"({n}, 'it\\'s ({n}), ', NULL)" for n in range(size))
    query = f"SELECT x, y FROM src.t, LATERAL (VALUES {rows}, (1, a, 2), (3, 4, 5)) v (x, y, z)"
    return Shape(["a"], query, {"x": set(), "y": {"a"}})


def long_sum(size):
    return Shape(["a", "b"], f"SELECT a{' + b' * size} AS x FROM src.t", {"x": {"a", "b"}})


def joins(size):
    """Without conditions, which sqlglot alone parses in exponential time."""
    tables = " JOIN ".join(f"src.t t{n}" for n in range(size))
    return Shape(["a"], f"SELECT t{size - 1}.a AS x FROM {tables}", {"x": {"a"}})


def pipes(size):
    return Shape(["a"], f"FROM src.t{' |> SELECT a + 1 AS a' * size}", {"a": {"a"}})


def cte_chain(size):
    return wide(1, size)


def big_struct(size, depth=10):
    """It is built, cast to other names, packed into JSON and taken out, and expanded by `.*`."""
    names = [f"c{n}" for n in range(size)]
    built = type_ = ""
    for level in range(depth):
        leaves = names[level::depth]
        built = f"struct({', '.join(leaves)}{built and f', {built} AS rest'})"
        type_ = f"STRUCT<{', '.join(f'x{n}: INT' for n in leaves)}{type_ and f', sub: {type_}'}>"
    moved = f"from_json(to_json(CAST({built} AS {type_})), '{type_}')"
    stars = ", ".join(f"s{'.sub' * level}.*" for level in range(depth))
    expanded = f"SELECT {stars} FROM (SELECT {moved} AS s FROM src.t)"
    query = f"SELECT {', '.join(f'x{n}' for n in names)} FROM ({expanded})"
    return Shape(names, query, {f"x{n}": {n} for n in names})


# Each wraps a query or an expression in one more level.
NESTINGS = {
    "subqueries": ("{}", "SELECT a FROM ({})", "SELECT a FROM src.t"),
    "ctes": ("{}", "WITH c AS ({}) SELECT a FROM c", "SELECT a FROM src.t"),
    "unions": ("{}", "SELECT a FROM src.t UNION ALL ({})", "SELECT a FROM src.t"),
    "scalar subqueries": ("{}", "SELECT ({}) AS a", "SELECT a FROM src.t"),
    "joins": ("SELECT a FROM {}", "({} JOIN range(1))", "src.t"),
    "parentheses": ("SELECT {} AS a FROM src.t", "({})", "a"),
    "calls": ("SELECT {} AS a FROM src.t", "coalesce({}, 0)", "a"),
    "casts": ("SELECT {} AS a FROM src.t", "CAST({} AS INT)", "a"),
    "structs": ("SELECT {} AS a FROM src.t", "struct({})", "a"),
    "cases": ("SELECT {} AS a FROM src.t", "CASE WHEN true THEN {} END", "a"),
    "json": ("SELECT {} AS a FROM src.t", "get_json_object({}, '$.k')", "a"),
    "subscripts": ("SELECT {} AS a FROM src.t", "a[{}]", "a"),
}


def nested(kind, depth):
    outer, level, text = NESTINGS[kind]
    before, after = level.split("{}")
    return Shape(["a"], outer.format(before * depth + text + after * depth), {"a": {"a"}})
