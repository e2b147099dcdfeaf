"""Reads a script statement by statement, carrying the state that a Spark session would."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from spark_atlas_bridge.lineage.events import Drop
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.lineage.privacy.events import masked
from spark_atlas_bridge.patterns import regex
from spark_atlas_bridge.sql.catalog import GLOBAL_TEMP, Catalog, Lookup, Site, TempView
from spark_atlas_bridge.sql.problems import SqlError, Unreadable
from spark_atlas_bridge.sql.resolve.relation import unknown_table
from spark_atlas_bridge.sql.result import NO_RUN, Outcome
from spark_atlas_bridge.sql.statements.reader import Reader
from spark_atlas_bridge.sql.text import Place, Statement, split
from spark_atlas_bridge.sql.variables import Variables, blamed, require_set, unset

AfterStatement = Callable[[Place, Sequence[Outcome]], None]
Sourced = Callable[[str, tuple[str, ...]], tuple[str, str]]
"""Given what SOURCE names and the files being read, that file's path and text. Raises SqlError."""

SOURCE = re.compile(r"source\s+([^\s:].*)", re.IGNORECASE)
_STATEMENT_START = regex(
    r"(?:alter|create|drop)\s+(?:table|view|or|external|temp)|(?:insert|merge)\s+(?:into|overwrite)",
    re.IGNORECASE,
)
_USE = regex(r"(?P<catalog>(?:use|set)\s+catalog\b|use\s[^.]*\.)|use\s", re.IGNORECASE)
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
        self.variables = Variables(variables or {})
        self.after_statement: AfterStatement = lambda place, outcomes: None

    @property
    def tables(self) -> Mapping[DatasetId, Dataset | None]:
        """The datasets that were defined or altered so far, and None for those that are gone."""
        return self.catalog.changed

    def read(
        self, text: str, file: str = "", sourced: Sourced | None = None, lines: Sequence[Place] = ()
    ) -> Iterator[Outcome | Unreadable]:
        """Opens no file itself: without `sourced`, a SOURCE statement cannot be read.

        For text that was taken out of a program, `lines` says where each of its lines stood.
        """
        yield from self._read(text, (file,), sourced, lines)
        while self.catalog.temporary_tables:
            table = self.catalog.temporary_tables.pop()
            if self.catalog.find(table):
                self.catalog.drop(table)
                yield Drop(NO_RUN, table)

    def set(self, name: str, value: str) -> None:
        """As a SET statement does."""
        Reader(self.catalog, self.variables, lambda line: ("", line)).set(name, value)

    def hold_frame(self, view: str, is_global: bool, unknown: str = "") -> None:
        """A DataFrame's view keeps the meaning that its names had. `unknown` is why it has none."""
        name = (GLOBAL_TEMP, view.lower()) if is_global else (view.lower(),)
        known = None if unknown else self.catalog.views.get(name)
        self.catalog.put_view(name, TempView(known.table if known else unknown_table(unknown)))

    def _read(
        self,
        text: str,
        files: tuple[str, ...],
        sourced: Sourced | None,
        lines: Sequence[Place] = (),
    ) -> Iterator[Outcome | Unreadable]:
        def place(line: int) -> Place:
            return lines[min(line, len(lines)) - 1] if lines else (files[-1], line)

        reader = Reader(self.catalog, self.variables, place)
        for statement in split(text):
            outcomes: Sequence[Outcome] = ()
            try:
                if not (source := SOURCE.fullmatch(statement.text)):
                    # The catalog keeps the true names, which later statements use.
                    yield from (outcomes := [*map(masked, reader.read(statement))])
                elif sourced:
                    name = self.variables.substitute(source[1])
                    require_set(name)
                    path, script = sourced(name, files)
                    yield from self._read(script, (*files, path), sourced)
                else:
                    raise SqlError("SOURCE is followed only in files; put that file's text here")
            except SqlError as error:
                self._forget(statement, place(statement.line)[1], str(error))
                yield Unreadable(*place(statement.line), _located(error, statement, lines))
            self.after_statement(place(statement.line), outcomes)

    def _forget(self, statement: Statement, line: int, cause: str) -> None:
        """Later statements must not take an unread view for a table, or keep an old database."""
        if view := _TEMPORARY_VIEW.match(statement.text):
            why = f"the temporary view {view['name'].lower()} on line {line} could not be read"
            self.hold_frame(view["name"], bool(view["global"]), why)
        elif use := _USE.match(statement.text):
            why = unset(name) if (name := blamed(cause)) else f"line {line} could not be read"
            self.catalog.lose_namespace(why, bool(use["catalog"]))


def _located(error: SqlError, statement: Statement, lines: Sequence[Place]) -> str:
    if error.offset is None:
        return str(error)
    line, column = statement.position(error.offset)
    line_start = statement.text.rfind("\n", 0, error.offset) + 1
    is_new = line_start and _STATEMENT_START.match(statement.text[line_start:].lstrip())
    hint = "; is a semicolon missing?" if is_new and "semicolon" not in str(error) else ""
    where = f"{lines[min(line, len(lines)) - 1][1]}" if lines else f"{line}, column {column}"
    return f"{error}{hint} (line {where})"
