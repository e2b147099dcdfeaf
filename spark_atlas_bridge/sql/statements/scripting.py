"""SQL variables, and the control flow of BEGIN ... END blocks.

A block is cut at its semicolons like any script, so each piece is some control words and then at
most one statement. Every branch counts, since any of them may run.
"""

from __future__ import annotations

from collections.abc import Iterator

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.sql.catalog import Catalog, Variable
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.syntax import constants
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.data_types import read_type
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import Group, Item, is_query, kind_at, split_at

_CONDITIONS = {"IF": "THEN", "ELSEIF": "THEN", "WHEN": "THEN", "CASE": "THEN", "WHILE": "DO"}
_OPENERS = ("IF", "CASE", "WHILE", "FOR", "LOOP", "REPEAT")
_HANDLERS = ("DECLARE EXIT HANDLER FOR", "DECLARE CONTINUE HANDLER FOR")
_HANDLING = "ALTER BEGIN CALL CREATE DELETE DROP EXECUTE FROM INSERT MERGE SELECT SET UPDATE WITH"
CONTROL_WORDS = frozenset(
    {*_CONDITIONS, *_OPENERS, "BEGIN", "END", "ELSE", "UNTIL", "LEAVE", "ITERATE", "DECLARE"}
)


class Blocks:
    """Keeps track of the branch that a script is in."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._branches: list[dict[str, Variable]] = []  # the variables as each one found them

    def skip_control(self, cursor: Cursor, context: Context) -> None:
        """Moves the cursor to the statement within this piece, or to its end."""
        while True:
            if kind_at(cursor.items, cursor.index + 1) is T.COLON:
                cursor.index += 2  # a label
            if cursor.word in _OPENERS:
                self._branches.append(dict(self._catalog.variables))
            if not self._skip_one(cursor, context):
                return

    def _skip_one(self, cursor: Cursor, context: Context) -> bool:
        if cursor.word in ("ELSE", "ELSEIF", "WHEN"):
            self._forget_assigned()
        if keyword := cursor.accept(*_CONDITIONS):
            cursor.until(_CONDITIONS[keyword])
            cursor.expect(_CONDITIONS[keyword])
        elif cursor.accept("FOR"):
            self._loop_over_rows(cursor, context)
        elif cursor.accept(*_HANDLERS):
            cursor.until(*_HANDLING.split())
        elif keyword := cursor.accept("END", "UNTIL", "LEAVE", "ITERATE"):
            if self._branches and (keyword == "UNTIL" or cursor.word in _OPENERS):
                self._forget_assigned()
                for name in self._catalog.variables.keys() - self._branches.pop().keys():
                    del self._catalog.variables[name]
            if keyword != "UNTIL" and cursor.rest()[2:]:
                raise Cursor(cursor.items, 1).error("a semicolon")
            cursor.rest()
        else:
            return bool(cursor.accept("BEGIN NOT ATOMIC", "BEGIN", "ELSE", "LOOP", "REPEAT"))
        return True

    def _loop_over_rows(self, cursor: Cursor, context: Context) -> None:
        names = []
        if kind_at(cursor.items, cursor.index + 1) is T.ALIAS:
            names.append(cursor.identifier().lower())
            cursor.expect("AS")
        query = cursor.until("DO")
        cursor.expect("DO")
        names += context.resolver.trace(context.parser.query(query)).relation.by_name
        self._catalog.variables.update({name: _from_query(name) for name in names})

    def _forget_assigned(self) -> None:
        """Whether the branch that ends here ran is not known, nor so what it assigned."""
        variables = self._catalog.variables
        for name, variable in variables.items():
            if self._branches and self._branches[-1].get(name) is not variable:
                variables[name] = variable._replace(text=None)


def known_values(catalog: Catalog) -> dict[str, str | None]:
    return {name: variable.text for name, variable in catalog.variables.items()}


def declare(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    context.skips_from(cursor)
    cursor.accept("OR REPLACE")
    if kind_at(cursor.items, cursor.index + 1) not in (None, T.EQ):
        cursor.accept("VARIABLE", "VAR")
    names = [name[-1].lower() for name in cursor.separated(Cursor.name)]
    if cursor.word not in ("CONDITION", "CURSOR"):
        has_type = not cursor.done and cursor.word not in ("DEFAULT", "=")
        type_ = read_type(cursor) if has_type else types.UNKNOWN
        value = cursor.rest() if cursor.accept("DEFAULT", "=") else []
        cursor.expect_end()
        for name in names:
            _assign(name, value, context, type_)
    yield from ()


def set_variables(cursor: Cursor, context: Context) -> Iterator[Outcome]:
    context.skips_from(cursor)
    if cursor.kind is T.L_PAREN:  # SET VAR (a, b) = (SELECT ...)
        assign_from_query(cursor.group(), context.catalog)
    else:
        for assignment in map(Cursor, split_at(cursor.rest())):
            name = assignment.name()[-1].lower()
            assignment.expect("=")
            old = context.catalog.variables.get(name)
            _assign(name, assignment.rest(), context, old.field.type if old else types.UNKNOWN)
    yield from ()


def assign_from_query(names: Cursor, catalog: Catalog) -> None:
    for name in names.separated(Cursor.name):
        catalog.variables[name[-1].lower()] = _from_query(name[-1].lower())


def _assign(name: str, value: list[Item], context: Context, type_: str) -> None:
    catalog = context.catalog
    variable = Variable(
        Field(name, derivation.CONSTANT, type_, name),
        constants.evaluate(value, known_values(catalog)),
    )
    catalog.variables[name] = _from_query(name) if _reads_data(value, catalog) else variable


def _reads_data(items: list[Item], catalog: Catalog) -> bool:
    for item in items:
        if isinstance(item, Group):
            if is_query(item) or _reads_data(item.items, catalog):
                return True
        elif (variable := catalog.variable((item.text.lower(),))) and variable.value.gaps:
            return True
    return False


def _from_query(name: str) -> Variable:
    """Spark's plan shows a variable as a constant, so the tables behind it are no inputs."""
    reason = f"the variable {name} holds the result of a query"
    return Variable(Field(name, derivation.unknown(reason), expression=name))
