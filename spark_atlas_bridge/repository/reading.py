"""Reads a repository's scripts so that the tables which one makes serve the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage.model import Dataset, DatasetId
from spark_atlas_bridge.repository import variables_file
from spark_atlas_bridge.repository.scripts import Script
from spark_atlas_bridge.repository.search import Found, Options, files_in, search
from spark_atlas_bridge.sql import Session, Site, Unreadable
from spark_atlas_bridge.sql.catalog import GLOBAL_TEMP, Lookup, TempView
from spark_atlas_bridge.sql.files import sourced_files
from spark_atlas_bridge.sql.resolve.scope import Name
from spark_atlas_bridge.sql.result import Outcome
from spark_atlas_bridge.sql.session import AfterStatement
from spark_atlas_bridge.sql.text import Place

Tables = dict[DatasetId, Dataset | None]


class Result(NamedTuple):
    outcomes: Sequence[Outcome | Unreadable]
    tables: Tables  # as it left them; None for those that it dropped
    statements: int
    global_views: dict[Name, TempView]


class Reading:
    def __init__(self, options: Options, site: Site, folder: str = "") -> None:
        """`folder` stands for the working one."""
        self.options = options
        self.site = site
        self.sourced = sourced_files(options.encoding, folder)
        self.resolves_queries = False  # which write nothing
        self.after_statement: AfterStatement = lambda place, outcomes: None

    def find(self, files: Mapping[str, str], file: variables_file.VariablesFile) -> Found:
        given = self.options.variables
        found = search(files, lambda path: {**file.of(path), **given}, self.options.encoding)
        found.notes += sorted(file.stale())
        return found

    def schemas(self, file: variables_file.VariablesFile) -> tuple[Tables, list[Unreadable]]:
        """The tables that `--schema` defines, and its statements that cannot be read."""
        known: Tables = {}
        problems = []
        for path in self.options.schemas:
            if not (scripts := self.find(files_in([path]), file).scripts):
                raise UsageError(f"{path} holds no SQL. Give --schema a file of CREATE statements.")
            for script in scripts:
                result = self.one(script, known.get)
                problems += [each for each in result.outcomes if isinstance(each, Unreadable)]
                known.update(result.tables)
        return {name: dataset for name, dataset in known.items() if dataset}, problems

    def one(
        self, script: Script, lookup: Lookup, views: Mapping[Name, TempView] | None = None
    ) -> Result:
        """Each of its sessions sees the tables of those before."""
        tables: Tables = {}
        made: dict[Name, TempView] = {}
        statements, in_session = Counter[Place](), Counter[Place]()  # those of two count once
        sessions: list[Session] = []

        def count(place: Place, outcomes: Sequence[Outcome]) -> None:
            in_session[place] += 1
            statements[place] = max(statements[place], in_session[place])
            self.after_statement(place, outcomes)

        def close_session() -> None:
            in_session.clear()
            for each in sessions:
                tables.update(each.tables)
                made.update((n, v) for n, v in each.catalog.views.items() if n[0] == GLOBAL_TEMP)

        def new_session(variables: Mapping[str, str]) -> Session:
            close_session()
            known = (lambda name: tables.get(name) or lookup(name)) if tables else lookup
            sessions[:] = [session := Session(known, variables, self.options.database, self.site)]
            session.after_statement = count
            session.catalog.tells_reads = self.resolves_queries
            session.catalog.shared_views = views or {}
            return session

        outcomes = list(script.read(new_session, self.sourced))
        close_session()
        return Result(outcomes, tables, statements.total(), made)


class InOrder:
    """A dropped table is still known to the others, as a clean-up must not hide its columns."""

    def __init__(self, reading: Reading, lookup: Lookup) -> None:
        self.tables: dict[DatasetId, Dataset] = {}
        self.views: dict[Name, TempView] = {}  # the global ones that only one script makes
        self._reading = reading
        self._lookup = lookup
        self._early: dict[DatasetId, Dataset] = {}  # defined by scripts whose turn is yet to come

    def lookup(self, name: DatasetId) -> Dataset | None:
        return self._early.get(name) or self.tables.get(name) or self._lookup(name)

    def read(
        self, scripts: Sequence[Script], read: Callable[[Script], Result] | None = None
    ) -> Iterator[tuple[Script, Result]]:
        from spark_atlas_bridge.repository.order import Order

        reading, previews = self._reading, dict[int, dict[DatasetId, Dataset]]()
        order = Order(scripts, reading.options.database, reading.sourced)
        for turn in order.turns():
            script = scripts[turn.script]
            for name in previews.pop(turn.script, ()):
                self._early.pop(name, None)
            result = read(script) if read else reading.one(script, self.lookup, self.views)
            defined = {name: dataset for name, dataset in result.tables.items() if dataset}
            self.views |= {n: v for n, v in result.global_views.items() if order.has_one_maker(n)}
            if turn.early:
                previews[turn.script] = defined
                self._early.update(defined)
            else:
                self.tables.update(defined)
                yield script, result
