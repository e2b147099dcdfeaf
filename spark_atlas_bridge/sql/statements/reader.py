"""One statement from its text: variables, commands that are not SQL, and EXECUTE IMMEDIATE."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.catalog import BRANCH_SETTINGS, DEFAULT_FORMAT, OVERWRITE_MODE, Catalog
from spark_atlas_bridge.sql.masking import mask_code, without_literals
from spark_atlas_bridge.sql.problems import SqlError, check_length, contained
from spark_atlas_bridge.sql.resolve.queries import CORRUPT_RECORD
from spark_atlas_bridge.sql.result import Origin, Outcome
from spark_atlas_bridge.sql.statements import dispatch, passed_over, scripting
from spark_atlas_bridge.sql.statements.context import Context
from spark_atlas_bridge.sql.syntax import constants
from spark_atlas_bridge.sql.syntax.cursor import Cursor
from spark_atlas_bridge.sql.syntax.token_types import T
from spark_atlas_bridge.sql.syntax.tokens import (
    STRINGS,
    Group,
    Item,
    group_at,
    kind_at,
    split_at,
    tokenize,
)
from spark_atlas_bridge.sql.text import Place, Statement, split
from spark_atlas_bridge.sql.variables import A_DATE, Variables, blank_unset, unset, with_unset

_FIRST_WORD = re.compile(r"\w+")
_REMOVES_RESOURCE = regex(r"delete\s+(?:jar|file|archive)s?\b", re.IGNORECASE)
_SETTING = regex(
    r"set\s+(?!(?:var|variable|catalog)\s+[^=\s]|\()`?([^=`]*?)`?\s*(?:=\s*(.*))?",
    re.IGNORECASE | re.DOTALL,
)
_CATALOG_SETTING = regex(r"spark\.sql\.catalog\.(\w+)")
_CASE_SENSITIVE = "spark.sql.caseSensitive"
_DEEPEST_EXECUTE = 10
_NOT_TEXT = ("\0", "\1", "\2", "\ufffd")


class Reader:
    def __init__(
        self,
        catalog: Catalog,
        variables: Variables,
        place: Callable[[int], Place] = lambda line: ("", line),
    ) -> None:
        self._executing = 0
        self._catalog = catalog
        self._variables = variables
        self._place = place
        self._blocks = scripting.Blocks(catalog)

    def read(self, statement: Statement) -> list[Outcome]:
        """Raises SqlError, and no other."""
        check_length(len(statement.text))
        if statement.unclosed:
            raise SqlError(f"a {statement.unclosed} is never closed, so the rest was not read")
        with contained():
            return self._read(statement, {})

    def _read(self, statement: Statement, parameters: constants.Values) -> list[Outcome]:
        if "${" not in statement.text:
            is_command = self._read_command(statement.text)
            return [] if is_command else self._read_sql(statement, parameters, {})
        code = self._variables.substitute(statement.text)
        missing: dict[int, str] = {}
        blanks = 0
        try:
            if self._read_command(code):
                return []
            blanks = len(code) - len(code.lstrip())
            code, missing = blank_unset(_without_comments(code))
            return self._read_sql(statement._replace(text=code), parameters, missing)
        except SqlError as error:
            if error.offset is None:
                raise
            cause = with_unset(str(error), error.offset, code, missing)
            offset = self._variables.offset_before(statement.text, error.offset + blanks)
            raise SqlError(cause, offset) from None

    def _read_command(self, code: str) -> bool:
        """Deals with the statements whose text need not be SQL, and says if this was one."""
        first = word[0].upper() if (word := _FIRST_WORD.match(code)) else ""
        setting = _SETTING.fullmatch(code) if first == "SET" else None
        if setting and self._catalog.variable(tuple(setting[1].lower().split("."))):
            return False
        is_command = (
            first in passed_over.FIRST_WORDS
            or first == "RESET"
            or code.startswith("!")
            or code[:4].upper() == "SET"
            or bool(setting or (first == "DELETE" and _REMOVES_RESOURCE.match(code)))
        )
        if is_command:
            passed_over.check(code)
        if setting and setting[2] is not None:
            self.set(setting[1], setting[2].strip("`"))
        elif first == "RESET":
            self._variables.reset(key := code[len(first) :].strip())
            self._catalog.settings.pop(key, None)
        return is_command

    def set(self, key: str, value: str) -> None:
        self._variables.set(key, value)
        if key in (CORRUPT_RECORD, DEFAULT_FORMAT, OVERWRITE_MODE, *BRANCH_SETTINGS):
            self._catalog.settings[key] = value.strip("'\" ")
        elif catalog := _CATALOG_SETTING.fullmatch(key):
            self._catalog.known_catalogs.add(catalog[1].lower())
        elif key == "spark.sql.defaultCatalog":
            self._catalog.known_catalogs.add(value.lower())
            self._catalog.use((value,))

    def _read_sql(
        self, statement: Statement, parameters: constants.Values, missing: dict[int, str]
    ) -> list[Outcome]:
        code = statement.text
        for mark in _NOT_TEXT:
            if mark in code and mark in without_literals(code):
                raise SqlError("a name is not valid text; save it as UTF-8 or pass --encoding")
        cursor = Cursor(tokenize(code))

        def origin() -> Origin:
            start = cursor.items[first].start
            gaps = tuple(unset(each) for each in dict.fromkeys(missing.values()) if each != A_DATE)
            return Origin(mask_code(code[start:]), *self._place(statement.position(start)[0]), gaps)

        is_exact = self._variables.get(_CASE_SENSITIVE).strip("'\" ").lower() == "true"
        twins = _twins(cursor.items) if is_exact else frozenset()
        context = Context(self._catalog, code, origin, twins)
        if cursor.word in scripting.CONTROL_WORDS or kind_at(cursor.items, 1) is T.COLON:
            self._blocks.skip_control(cursor, context)
            end = None if cursor.done else cursor.items[cursor.index].start
            passed_over.refuse_next_statement(code, 0, end)
        first = cursor.index
        if cursor.accept("EXECUTE IMMEDIATE"):
            context.skips_from(cursor)
            line = statement.position(cursor.items[first].start)[0]
            return self._execute(cursor, line)
        items = cursor.items[first:]
        lowered = code.lower()
        if "delete" in lowered:
            passed_over.refuse_delete_as_alias(items, code)
        if "identifier" in lowered:
            constants.number_parameters(items)
            widgets = self._variables.as_parameters()
            values = {**widgets, **scripting.known_values(self._catalog), **parameters}
            items = constants.expand_identifiers(items, values)
        return list(dispatch.read(Cursor(items), context))

    def _execute(self, cursor: Cursor, line: int) -> list[Outcome]:
        values = scripting.known_values(self._catalog)
        text = constants.evaluate(cursor.until("INTO", "USING"), values)
        if text is None:
            raise SqlError("the statement of EXECUTE IMMEDIATE is known only when the job runs")
        if cursor.accept("INTO"):
            scripting.assign_from_query(cursor, self._catalog)
        parameters = _parameters(cursor.rest(), values) if cursor.accept("USING") else {}
        if self._executing == _DEEPEST_EXECUTE:
            raise SqlError(f"it nests deeper than the limit of {_DEEPEST_EXECUTE} levels")
        outcomes = []
        self._executing += 1
        try:
            for statement in split(text):
                if statement.unclosed:
                    raise SqlError(f"a {statement.unclosed} is never closed")
                outcomes += self._read(statement._replace(line=line), parameters)
        except SqlError as error:
            place = "in EXECUTE IMMEDIATE: " if self._executing == 1 else ""
            raise SqlError(f"{place}{error}") from None
        finally:
            self._executing -= 1
        return outcomes


def _parameters(items: list[Item], values: constants.Values) -> constants.Values:
    """What follows USING: each argument by its position, and by its alias or variable's name."""
    if len(items) == 1 and (group := group_at(items, 0)):
        items = group.items
    parameters = {}
    for position, argument in enumerate(filter(None, split_at(items))):
        is_aliased = kind_at(argument, len(argument) - 2) is T.ALIAS
        value = constants.evaluate(argument[:-2] if is_aliased else argument, values)
        parameters[f"?{position}"] = parameters[f":{argument[-1].text.lower()}"] = value
    return parameters


def _without_comments(code: str) -> str:
    """A variable's value may have brought some."""
    statements = list(split(code))
    if len(statements) > 1 or any(statement.unclosed for statement in statements):
        raise SqlError("a ${variable} holds a semicolon or an unclosed quote")
    return statements[0].text if statements else ""


def _twins(items: list[Item]) -> frozenset[str]:
    """The names that are spelled in two ways, but for those of functions."""
    spellings, pending = set(), [items]
    while pending:
        level = pending.pop()
        for index, item in enumerate(level):
            if isinstance(item, Group):
                pending.append(item.items)
            elif item.token_type not in STRINGS and kind_at(level, index + 1) is not T.L_PAREN:
                spellings.add(item.text)
    return frozenset(name for name, n in Counter(map(str.lower, spellings)).items() if n > 1)
