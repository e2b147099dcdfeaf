"""Reads a script statement by statement, carrying the state that a Spark session would."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from spark_atlas_bridge.lineage.events import Drop
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.lineage.privacy.events import masked
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.catalog import GLOBAL_TEMP, Catalog, Lookup, Site, TempView
from spark_atlas_bridge.sql.problems import SqlError, Unreadable
from spark_atlas_bridge.sql.resolve.relation import unknown_table
from spark_atlas_bridge.sql.result import NO_RUN, Outcome
from spark_atlas_bridge.sql.statements.reader import Reader
from spark_atlas_bridge.sql.text import Statement, split
from spark_atlas_bridge.sql.variables import Variables, require_set

Sourced = Callable[[str, tuple[str, ...]], tuple[str, str]]
"""Given what SOURCE names and the files being read, that file's path and text. Raises SqlError."""

SOURCE = re.compile(r"source\s+([^\s:].*)", re.IGNORECASE)
_STATEMENT_START = regex(
    r"(?:alter|create|drop)\s+(?:table|view|or|external|temp)|(?:insert|merge)\s+(?:into|overwrite)",
    re.IGNORECASE,
)
_TEMPORARY_VIEW = regex(
    r"""(?: create\s+(?:or\s+replace\s+)? (?P<global>global\s+)? temp(?:orary)?\s+view
          | cache\s+(?:lazy\s+)?table ) \s+ `?(?P<name>\w+)`? [\s(]""",
    re.IGNORECASE | re.VERBOSE,
)


class Session:
    def __init__(
        self,
        lookup: Lookup = lambda dataset: None,
        variables: Mapping[str, str] | None = None,
        database: str = "default",
        site: Site = Site(),  # noqa: B008
    ) -> None:
        """`lookup` gives what is known of a dataset that the script has not defined itself."""
        self.catalog = Catalog(lookup, site)
        self.catalog.use(tuple(database.split(".")))
        self._variables = Variables(variables or {})

    @property
    def tables(self) -> Mapping[DatasetId, Dataset | None]:
        """The datasets that were defined or altered so far, and None for those that are gone."""
        return self.catalog.changed

    def read(
        self, text: str, file: str = "", sourced: Sourced | None = None
    ) -> Iterator[Outcome | Unreadable]:
        """Opens no file itself: without `sourced`, a SOURCE statement cannot be read."""
        yield from self._read(text, (file,), sourced)
        while self.catalog.temporary_tables:
            table = self.catalog.temporary_tables.pop()
            if self.catalog.find(table):
                self.catalog.drop(table)
                yield Drop(NO_RUN, table)

    def _read(
        self, text: str, files: tuple[str, ...], sourced: Sourced | None
    ) -> Iterator[Outcome | Unreadable]:
        reader = Reader(self.catalog, self._variables, files[-1])
        for statement in split(text):
            try:
                if not (source := SOURCE.fullmatch(statement.text)):
                    # The catalog keeps the true names, which later statements use.
                    yield from map(masked, reader.read(statement))
                elif sourced:
                    name = self._variables.substitute(source[1])
                    require_set(name)
                    path, script = sourced(name, files)
                    yield from self._read(script, (*files, path), sourced)
                else:
                    raise SqlError("SOURCE is followed only in files; put that file's text here")
            except SqlError as error:
                if view := _TEMPORARY_VIEW.match(statement.text):
                    self._stand_in_for(view["name"].lower(), bool(view["global"]), statement.line)
                yield Unreadable(files[-1], statement.line, _located(error, statement))

    def _stand_in_for(self, view: str, is_global: bool, line: int) -> None:
        """Later statements must not take an unreadable view for a table of the same name."""
        reason = f"the temporary view {view} on line {line} could not be read"
        name = (GLOBAL_TEMP, view) if is_global else (view,)
        self.catalog.put_view(name, TempView(unknown_table(reason)))


def _located(error: SqlError, statement: Statement) -> str:
    if error.offset is None:
        return str(error)
    line, column = statement.position(error.offset)
    line_start = statement.text.rfind("\n", 0, error.offset) + 1
    is_new = line_start and _STATEMENT_START.match(statement.text[line_start:].lstrip())
    hint = "; is a semicolon missing?" if is_new and "semicolon" not in str(error) else ""
    return f"{error}{hint} (line {line}, column {column})"
