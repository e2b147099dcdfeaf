"""An event log's statements, read by the SQL reader in the sessions that ran them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from spark_atlas_bridge.backfill.event_log import (
    UNKNOWN_DATABASE,
    Closed,
    EventLog,
    Namespace,
    Statement,
    Use,
)
from spark_atlas_bridge.backfill.intake import Backfill
from spark_atlas_bridge.backfill.log_files import LogFiles
from spark_atlas_bridge.lineage import naming, uses
from spark_atlas_bridge.lineage.events import Describe, Read, Run, Skip
from spark_atlas_bridge.lineage.model import Lineage, Operation
from spark_atlas_bridge.settings import PREFIX, Settings
from spark_atlas_bridge.sql import Session, Site, Unreadable
from spark_atlas_bridge.sql.result import NO_RUN, Outcome
from spark_atlas_bridge.sql.statements.reads import UNREADABLE

_IF_NOT_EXISTS = re.compile(r"\b(table|view)\s+if\s+not\s+exists\b", re.IGNORECASE)
_CREATING_FROM_A_QUERY = (Operation.CREATE_TABLE_AS, Operation.CREATE_VIEW)
_CATALOG_SETTING = "spark.sql.catalog."
_NO_DATABASE = "the log does not show which database the session was in"
_NO_TEXT = "the event log has statements without SQL text, as from DataFrames and spark.sql"


class LogReplay:
    def __init__(self, files: LogFiles, backfill: Backfill, settings: Settings) -> None:
        self._files = files
        self._backfill = backfill
        self._settings = settings
        self._log = EventLog()
        self._sessions: dict[str, Session] = {}

    def run(self, advance: Callable[[int], None]) -> None:
        report = self._backfill.report
        last_without_text = None
        for item in self._log.read(self._files.lines(advance)):
            match item:
                case Statement() if item.text:
                    self._read(item)
                case Statement():
                    report.without_text += 1
                    last_without_text = item
                    self._add(item, [Read(NO_RUN, unseen=_NO_TEXT)], self._run_at(item.at))
                case Use(session, namespace):
                    self._session(session).catalog.use(namespace)
                case Closed(session):
                    self._sessions.pop(session, None)
                case Unreadable():
                    self._backfill.add_problem(item, self._run_at(self._log.started))
        if last_without_text:
            self._backfill.skip(Skip(self._run_at(last_without_text.at), _NO_TEXT, unread=True))
        self._backfill.end()
        report.logs += 1
        report.unfinished_logs += not self._log.ended

    def _read(self, statement: Statement) -> None:
        session, run = self._session(statement.session), self._run_at(statement.at, statement.user)
        if self._wrote_nothing(statement, session, run):
            return
        session.catalog.settings.update(statement.settings)
        outcomes = [
            each._replace(file=statement.file, line=statement.line)
            if isinstance(each, Unreadable)
            else each
            for each in session.read(statement.text)
        ]
        if not statement.had_effect and _IF_NOT_EXISTS.search(statement.text):
            outcomes = list(_as_existing(outcomes))
        # The placeholder shows in an outcome only if the statement has an unqualified name.
        if session.catalog.namespace == UNKNOWN_DATABASE and UNKNOWN_DATABASE[1] in repr(outcomes):
            is_query = all(isinstance(each, Read) for each in outcomes)
            problem = Unreadable(statement.file, statement.line, _NO_DATABASE)
            outcomes = [Read(NO_RUN, unseen=_NO_DATABASE) if is_query else problem]
        if any(isinstance(each, Unreadable) for each in outcomes):
            outcomes.append(Read(NO_RUN, unseen=UNREADABLE))
        self._add(statement, outcomes, run)
        self._backfill.tables.update(session.tables)
        # Other sessions change tables too, so each statement looks them up anew.
        session.catalog.changed.clear()

    def _add(self, statement: Statement, found: Sequence[Outcome | Unreadable], run: Run) -> None:
        """All the queries of a script are one read, as they are one execution."""
        others: list[Outcome | Unreadable] = [each for each in found if not isinstance(each, Read)]
        if reads := [each for each in found if isinstance(each, Read)]:
            number = statement.execution
            read = Read(
                run,
                uses.united(access for each in reads for access in each.accesses),
                tuple(dataset for each in reads for dataset in each.datasets),
                max(each.unseen for each in reads),
                () if number is None else ((number, statement.at),),
                sees_into_views=False,
            )
            others.append(read)
        self._backfill.add(others, run)

    def _wrote_nothing(self, statement: Statement, session: Session, run: Run) -> bool:
        """Such a statement is read aside, for its target, and leaves the session as it was."""
        if not statement.failed and (
            statement.had_effect or not _IF_NOT_EXISTS.search(statement.text)
        ):
            return False
        aside = self._new_session(session.catalog.namespace)
        writes = [each for each in aside.read(statement.text) if isinstance(each, Lineage)]
        if not statement.failed:
            writes = [each for each in writes if each.operation in _CREATING_FROM_A_QUERY]
        reason = "the statement failed" if statement.failed else "IF NOT EXISTS, and it existed"
        for write in writes:
            self._backfill.skip(Skip(run, reason, write.output, statement.failed))
        return statement.failed or bool(writes)

    def _run_at(self, at: int, user: str = "") -> Run:
        application = self._log.application
        run = application.run(self._settings.job or application.conf.get(f"{PREFIX}job", ""))
        name = self._files.files[0].name  # for a log that has lost its first events
        return Run(
            run.job or name,
            at,
            user=user or run.user,
            application=run.application or name,
        )

    def _session(self, key: str) -> Session:
        if key not in self._sessions:
            catalog = self._log.application.conf.get("spark.sql.defaultCatalog")
            start = (catalog or naming.SESSION_CATALOG,)
            self._sessions[key] = self._new_session(
                UNKNOWN_DATABASE if self._files.lacks_start else start
            )
        return self._sessions[key]

    def _new_session(self, namespace: Namespace) -> Session:
        log, application, settings = self._log, self._log.application, self._settings
        base = naming.working_directory(log.file_system, log.directory, application.user)
        site = Site(settings.catalog_aliases, settings.host_aliases, base)
        session = Session(self._backfill.lookup, site=site)
        session.catalog.known_catalogs.update(
            key.removeprefix(_CATALOG_SETTING).partition(".")[0].lower()
            for key in application.conf
            if key.startswith(_CATALOG_SETTING)
        )
        session.catalog.tells_reads = True
        session.catalog.use(namespace)
        return session


def _as_existing(outcomes: list[Outcome | Unreadable]) -> Iterator[Outcome | Unreadable]:
    """IF NOT EXISTS may have found the table, so it tells its columns and ends no flow."""
    for each in outcomes:
        if isinstance(each, Describe):
            yield replace(each, created=False)
        elif not (isinstance(each, Lineage) and each.operation is Operation.CREATE_TABLE_LIKE):
            yield each
