"""Seeded random statements over the etl schema, valid on Spark 3.5 and later.

Aliases are drawn from the schema's own column and table names, so that they shadow real ones.
"""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from spark_atlas_bridge import sql
from tests.support.random_expressions import (
    AGGREGATES,
    CONDITIONS,
    DOCUMENT,
    GENERATORS,
    LETTERS,
    NUMBER,
    PAIR,
    PAIRS,
    SWAPPED,
    TEMPLATES,
    TEXT,
    THROUGH,
    WINDOWS,
)
from tests.support.sql_cases import SCHEMA

_TYPES = {
    **dict.fromkeys(("int", "bigint", "double"), NUMBER),
    "string": TEXT,
    "array<string>": "array",
    "map<string,string>": "map",
}
_NESTED = {"address": "address", "basket": "basket"}
_COLUMN_ALIASES = ("amount", "name", "city", "user_id", "level", "status", "a", "b", "c", "d", "e")
_TABLE_ALIASES = ("t", "u", "v", "w", "x", "y", "orders", "users", "shops", "fx", "skus", "kv")
_JOINS = ("", "INNER", "LEFT", "RIGHT OUTER", "FULL", "LEFT SEMI", "LEFT ANTI")
_SET_OPERATORS = ("UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL")
_TARGETS = {
    "dw.kv": (TEXT, TEXT),
    "dw.kv (v, k)": (TEXT, TEXT),
    "dw.user_stats": (NUMBER, NUMBER, NUMBER),
    "dw.sku_daily PARTITION (dt = '1')": (NUMBER, NUMBER, NUMBER),
}


class Column(NamedTuple):
    table: str  # empty for one that has no qualifier
    name: str
    type: str


class Query(NamedTuple):
    text: str
    columns: list[tuple[str, str]]


def statements(seed: int, count: int) -> Iterator[str]:
    """Each writes one dataset; the tables and views that they create all have their own names."""
    for number in range(count):
        yield Generator(random.Random(f"{seed}/{number}")).statement(f"dw.r_{seed}_{number}")


@cache
def input_tables() -> dict[str, list[tuple[str, str]]]:
    """Inputs only, which no statement writes, so that they stay empty."""
    return {
        str(table.id): [
            (column.name, _NESTED.get(column.name) or _TYPES.get(column.type, "other"))
            for column in table.columns
        ]
        for table in sql.read_schema(SCHEMA.read_text(encoding="utf-8")).values()
        if table.id.parts[0] != "dw" and table.id.parts[1] != "members"
    }


class Generator:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.tables = dict(input_tables())
        self.ctes: dict[str, list[tuple[str, str]]] = {}
        self.aliases = 0

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def statement(self, name: str) -> str:
        depth = self.rng.randint(1, 3)
        if self.chance(0.2):
            target = self.rng.choice(list(_TARGETS))
            return f"INSERT INTO {target} {self.query(depth, _TARGETS[target]).text}"
        head = self.rng.choice(("CREATE VIEW {}", "CREATE TABLE {} USING parquet"))
        return f"{head.format(name)} AS {self.query(depth).text}"

    def query(self, depth: int, types: tuple[str, ...] = ()) -> Query:
        """With columns of the given types, if any are given."""
        outer, definitions = self.ctes, []
        self.ctes = dict(outer)
        if depth and self.chance(0.3):
            for name in self.rng.sample(_TABLE_ALIASES, self.rng.randint(1, 2)):
                body = self.query(depth - 1)
                listed, columns = self.renamed(body.columns)
                definitions.append(f"{name}{listed} AS ({body.text})")
                self.ctes[name] = columns
        body = self.set_operation(depth, types) if self.chance(0.2) else self.select(depth, types)
        self.ctes = outer
        prefix = f"WITH {', '.join(definitions)} " if definitions else ""
        return Query(prefix + body.text, body.columns)

    def renamed(self, columns: list[tuple[str, str]]) -> tuple[str, list[tuple[str, str]]]:
        if len(columns) > len(_COLUMN_ALIASES) or self.chance(0.75):
            return "", columns
        names = self.rng.sample(_COLUMN_ALIASES, len(columns))
        return f" ({', '.join(names)})", [(n, t) for n, (_, t) in zip(names, columns, strict=True)]

    def some_types(self) -> tuple[str, ...]:
        types = (NUMBER, TEXT, PAIR, PAIRS, DOCUMENT)
        return tuple(self.rng.choices(types, (5, 5, 2, 1, 1), k=self.rng.randint(1, 4)))

    def set_operation(self, depth: int, types: tuple[str, ...]) -> Query:
        types = types or self.some_types()
        first = self.select(max(depth - 1, 0), types, ordered=False)
        text = first.text
        for _ in range(self.rng.randint(1, 2)):
            operator = self.rng.choice(_SET_OPERATORS)
            # A union pairs the fields of structs by position.
            swaps = operator.startswith("UNION") and self.chance(0.5)
            others = tuple(SWAPPED if swaps and each == PAIR else each for each in types)
            operand = self.select(max(depth - 1, 0), others, ordered=False).text
            if depth and self.chance(0.3):
                operand = f"({self.set_operation(depth - 1, types).text})"
            text += f" {operator} {operand}"
        if self.chance(0.15):
            text += f" ORDER BY {self.rng.choice(first.columns)[0]}"
        return Query(text, first.columns)

    def table(self, depth: int, taken: set[str]) -> tuple[str, list[Column]]:
        alias = self.rng.choice([name for name in _TABLE_ALIASES if name not in taken])
        taken.add(alias)
        if depth and self.chance(0.4):
            query = self.query(depth - 1)
            listed, columns = self.renamed(query.columns)
            text = f"({query.text}) {alias}{listed}"
        else:
            known = self.ctes if self.ctes and self.chance(0.7) else self.tables
            name = self.rng.choice(list(known))
            text, columns = f"{name} {self.rng.choice(('', 'AS '))}{alias}", known[name]
        return text, [Column(alias, name, type_) for name, type_ in columns]

    def source(self, depth: int) -> tuple[str, list[Column]]:
        taken: set[str] = set()
        text, scope = self.table(depth, taken)
        for _ in range(self.rng.choice((0, 0, 1, 1, 2))):
            right_text, right = self.table(depth, taken)
            kind = self.rng.choice(_JOINS)
            condition, joined = self.join_condition(kind, scope, right)
            text += f" {kind} JOIN {right_text} {condition}"
            scope = scope if kind.endswith(("SEMI", "ANTI")) else joined
        explodable = [column for column in scope if column.type in GENERATORS and column.table]
        if explodable and self.chance(0.2):
            column = self.rng.choice(explodable)
            call, types = self.rng.choice(GENERATORS[column.type])
            names = self.rng.sample(_COLUMN_ALIASES, len(types))
            view = self.rng.choice(("VIEW", "VIEW OUTER"))
            text += f" LATERAL {view} {call.format(self.reference(column, scope))} g"
            text += f" AS {', '.join(names)}"
            scope = scope + [Column("g", *pair) for pair in zip(names, types, strict=True)]
        return text, scope

    def join_condition(
        self, kind: str, left: list[Column], right: list[Column]
    ) -> tuple[str, list[Column]]:
        unique = {c[1:] for c in left if sum(c.name == other.name for other in left) == 1}
        keys = [c for c in right if c[1:] in unique and c.type in (NUMBER, TEXT)]
        if not keys or self.chance(0.5):
            type_ = self.rng.choice((NUMBER, TEXT))
            both = left + right
            sides = [self.leaf(type_, side, both) for side in (left, right)]
            return f"ON {sides[0]} = {sides[1]}", both
        key = self.rng.choice(keys)
        owner = next(column.table for column in left if column.name == key.name)
        table = {"FULL": "", "RIGHT OUTER": key.table}.get(kind, owner)
        rest = [column for column in left + right if column.name != key.name]
        return f"USING ({key.name})", [key._replace(table=table), *rest]

    def reference(self, column: Column, scope: list[Column]) -> str:
        is_unique = sum(column.name == other.name for other in scope) == 1
        name = self.rng.choice((column.name,) * 6 + (column.name.upper(), f"`{column.name}`"))
        bare = not column.table or (is_unique and self.chance(0.6))
        return name if bare else f"{column.table}.{name}"

    def leaf(self, type_: str, columns: list[Column], scope: list[Column]) -> str:
        names = Counter(column.name for column in scope)
        choices = [
            (column, path)
            for column in columns
            if column.table or names[column.name] == 1
            for path, result in THROUGH.get(column.type, (("{}", column.type),))
            if result == type_
        ]
        if type_ not in (NUMBER, TEXT) and (not choices or self.chance(0.2)):
            return f"({self.fill(TEMPLATES[type_][0], scope, 0)})"
        if not choices:
            return "(0 + 7)" if type_ == NUMBER else "'k'"
        column, path = self.rng.choice(choices)
        return path.format(self.reference(column, scope))

    def fill(self, template: str, scope: list[Column], depth: int) -> str:
        first, *parts = template.split("{")
        for part in parts:
            if part[0] == "c":
                value = self.fill(self.rng.choice(CONDITIONS), scope, depth)
            else:
                value = self.value(LETTERS[part[0]], scope, depth)
            first += value + part[2:]
        return first

    def value(self, type_: str, scope: list[Column], depth: int) -> str:
        if not depth or self.chance(0.5):
            return self.leaf(type_, scope, scope)
        return f"({self.fill(self.rng.choice(TEMPLATES[type_]), scope, depth - 1)})"

    def subquery(self, head: str, scope: list[Column]) -> str:
        """Over one table, often correlated by an equality, which every Spark can run."""
        self.aliases += 1
        name = self.rng.choice(list(self.tables))
        inner = [Column(f"s{self.aliases}", *column) for column in self.tables[name]]
        text = f"SELECT {self.fill(head, inner, 0)} FROM {name} s{self.aliases}"
        outer = [c for c in scope if c.type == NUMBER and c.table]
        if outer and self.chance(0.6):
            column = self.rng.choice(outer)
            is_visible = all(column.name != other.name for other in inner)
            name = self.reference(column, scope) if is_visible else f"{column.table}.{column.name}"
            key = self.rng.choice([c for c in inner if c.type == NUMBER])
            text += f" WHERE {self.reference(key, inner)} = {name}"
        return f"({text})"

    def condition(self, scope: list[Column]) -> str:
        if self.chance(0.15):
            return f"{self.rng.choice(('', 'NOT '))}EXISTS {self.subquery('{t}', scope)}"
        if self.chance(0.15):
            return f"{self.leaf(NUMBER, scope, scope)} IN {self.subquery('{n}', scope)}"
        return self.fill("{c}", scope, 1)

    def select(self, depth: int, types: tuple[str, ...], ordered: bool = True) -> Query:
        source, scope = self.source(depth)
        tail = f" FROM {source}" + (f" WHERE {self.condition(scope)}" if self.chance(0.4) else "")
        if not types and self.chance(0.2) and (star := self.star(scope, " USING (" in source)):
            return Query(f"SELECT {star.text}{tail}", star.columns)
        types = types or self.some_types()
        names = self.rng.sample(_COLUMN_ALIASES, len(types))
        if self.chance(0.25):
            items, grouping = self.grouped(types, scope)
            tail += grouping
        else:
            items = self.items(types, names, scope)
        listed = ", ".join(f"{item} AS {name}" for item, name in zip(items, names, strict=True))
        if ordered and self.chance(0.15):
            tail += f" ORDER BY {self.rng.choice([*names, '1'])} DESC LIMIT 5"
        distinct = "DISTINCT " if self.chance(0.1) else ""
        return Query(f"SELECT {distinct}{listed}{tail}", list(zip(names, types, strict=True)))

    def star(self, scope: list[Column], has_using: bool) -> Query | None:
        table = self.rng.choice(scope).table
        if len({column.name for column in scope}) == len(scope):
            return Query("*", [column[1:] for column in scope])
        columns = [column[1:] for column in scope if column.table == table]
        # After USING, t.* may also hold a key that is not in the scope under that qualifier.
        return None if not table or has_using else Query(f"{table}.*", columns)

    def items(self, types: tuple[str, ...], names: list[str], scope: list[Column]) -> list[str]:
        items: list[str] = []
        visible = list(scope)
        style = self.rng.choice(("plain", "plain", "window", "subquery", "lateral"))
        for type_, name in zip(types, names, strict=True):
            if style == "window" and type_ in WINDOWS and self.chance(0.6):
                items.append(self.fill(self.rng.choice(WINDOWS[type_]), scope, 0))
            elif style == "subquery" and self.chance(0.5):
                letter = next(key for key, each in LETTERS.items() if each == type_)
                items.append(self.subquery(f"max({{{letter}}})", scope))
            else:
                items.append(self.value(type_, visible, 2))
            if style == "lateral" and all(name != column.name for column in scope):
                visible.append(Column("", name, type_))
        return items

    def grouped(self, types: tuple[str, ...], scope: list[Column]) -> tuple[list[str], str]:
        items, keys = [], []
        for position, type_ in enumerate(types, 1):
            if self.chance(0.4) and (key := self.leaf(type_, scope, scope))[0] not in "('":
                items.append(key)
                keys.append((key, str(position)))
            else:
                items.append(self.fill(self.rng.choice(AGGREGATES[type_]), scope, 0))
        if not keys:
            return items, ""
        style = self.rng.choice(("{}", "{}", "ordinals", "ALL", "ROLLUP ({})", "{} WITH CUBE"))
        listed = ", ".join(key[style == "ordinals"] for key in keys)
        grouping = listed if style == "ordinals" else style.format(listed)
        having = " HAVING count(*) > 1" if self.chance(0.3) else ""
        return items, f" GROUP BY {grouping}{having}"
