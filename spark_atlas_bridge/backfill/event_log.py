"""The statements in a Spark event log.

A log has no analyzed plans, so the SQL text is all there is. spark-sql and the Thrift server put it
in an execution's description; in any other application that is a call site or the user's words.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from spark_atlas_bridge.backfill.log_files import LONGEST_LINE, Line
from spark_atlas_bridge.ingest.application import Application
from spark_atlas_bridge.sql import Unreadable
from spark_atlas_bridge.sql.catalog import BRANCH_SETTINGS, OVERWRITE_MODE

Json = dict[str, Any]
Namespace = tuple[str, ...]

MAIN_SESSION = ""
UNKNOWN_DATABASE: Namespace = ("spark_catalog", "<unknown>")

_EVENT = re.compile(rb'"Event"\s*:\s*"(?:[\w.]*\.)?(?:SparkListener)?(\w+)"')
_CLI = "SparkSQLCLIDriver"
_CALL_SITE = re.compile(r"[\w$<>]+ at \S+:\d+")
# As in: SetCatalogAndNamespace CatalogManager@1f, spark_catalog, List(sales)
_USE = re.compile(r"SetCatalogAndNamespace \S+, (\w+)(?:, \w+\((.*)\))?")
_INSERT = re.compile(r"\binsert\b", re.IGNORECASE)
_QUERY = re.compile(r"(?is)(?:\s|\(|--[^\n]*\n|/\*(?:(?!\*/).)*\*/)*(?:select|with|from|table)\b")
_CHANGE = re.compile(r"(?i)\b(?:(?:insert|merge)\s+(?:into|overwrite)|delete\s+from|update\s)")
_DYNAMIC = re.compile(
    r"(?i:partitionOverwriteMode\W+dynamic)|PartitionsDynamic|DynamicPartitionOverwrite"
)
_DATABASE_OPTION = re.compile(r" --database[ =](\w+)")
# Before it, executions have no root and no error, and spark-sql's --database runs none.
_MODERN = (3, 4)
_MOST_OPEN = 10_000


@dataclass(slots=True)
class Statement:
    """One that has ended. `text` is empty if the log does not hold it."""

    text: str
    file: str
    line: int
    at: int = 0
    session: str = MAIN_SESSION
    user: str = ""
    failed: bool = False
    had_effect: bool = False  # it created a table or ran another command, as IF NOT EXISTS may not
    settings: dict[str, str] = field(default_factory=dict)  # by which an overwrite spares rows
    echoed: bool = False  # spark-sql fetched its result, which it does only after a success
    execution: int | None = None  # the number by which the listener would have known it too
    ran: bool = False  # Thrift also reports requests that are no SQL, such as "Listing tables"


class Use(NamedTuple):
    """A session's starting database, which no statement's text gives."""

    session: str
    namespace: Namespace


class Closed(NamedTuple):
    session: str


Item = Statement | Use | Closed | Unreadable


@dataclass(slots=True)
class _Opening:
    """Thrift sessions that wait for the USE of their connection's URL, which names no session."""

    sessions: list[str] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)

    def settle(self) -> list[Use]:
        """If several opened at once, they must all have asked for the same database."""
        asked = set(self.namespaces)
        certain = len(asked) == 1 and len(self.namespaces) == len(self.sessions)
        namespace = self.namespaces[0] if certain else UNKNOWN_DATABASE
        uses = [Use(session, namespace) for session in self.sessions if asked]
        self.sessions, self.namespaces = [], []
        return uses


class EventLog:
    """Its memory holds only what is running, however long the log."""

    def __init__(self) -> None:
        self.application = Application("", "", "", {}, {})
        self.file_system = "file:"
        self.directory = "/"
        self.started = 0
        self.ended = False
        self._version: tuple[int, ...] = _MODERN
        self._roots: dict[int, int] = {}  # an execution's root, for the outermost that is open
        self._executions: dict[int, Statement] = {}  # by root
        self._operations: dict[str, Statement] = {}  # of the Thrift server
        self._opening = _Opening()
        self._last: Statement | None = None
        self._handlers: dict[bytes, Callable[[Json, Line], Iterable[Item] | None]] = {
            b"EnvironmentUpdate": self._environment,
            b"ApplicationStart": self._application_start,
            b"ApplicationEnd": self._application_end,
            b"SQLExecutionStart": self._execution_start,
            b"SQLExecutionEnd": self._execution_end,
            b"CreateTableEvent": self._table_created,
            b"LogStart": self._log_start,
            b"ThriftServerSessionCreated": self._session_created,
            b"ThriftServerSessionClosed": lambda event, _: [Closed(event["sessionId"])],
            b"ThriftServerOperationStart": self._operation_start,
            b"ThriftServerOperationFinish": self._operation_end,
            b"ThriftServerOperationError": self._operation_failure,
            b"ThriftServerOperationCanceled": self._operation_failure,
            b"ThriftServerOperationTimeout": self._operation_failure,
        }

    def read(self, lines: Iterable[Line | Unreadable]) -> Iterator[Item]:
        for line in lines:
            if isinstance(line, Unreadable):
                yield line
            elif (kind := _EVENT.search(line.text)) and (handle := self._handlers.get(kind[1])):
                try:
                    items = list(handle(json.loads(line.text), line) or ())
                except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    items = _damaged(line)
                yield from items
            elif not kind and line.text.strip():
                yield from _damaged(line)
        yield from self._release()

    def _log_start(self, event: Json, line: Line) -> Iterator[Item]:
        self._version = tuple(map(int, re.findall(r"\d+", event["Spark Version"])[:2]))
        if self._version < (3, 2):
            cause = "before 3.2, the log of spark-sql does not tell which statements succeeded"
            yield Unreadable(line.file, line.number, cause)

    def _environment(self, event: Json, _: Line) -> Iterator[Item]:
        self.application = replace(self.application, conf=dict(event["Spark Properties"]))
        system = event.get("System Properties", {})
        self.file_system = str(event.get("Hadoop Properties", {}).get("fs.defaultFS", "file:"))
        self.directory = str(system.get("user.dir", "/"))
        command = system.get("sun.java.command", "")
        if self._version < _MODERN and "(redacted)" in command:
            yield Use(MAIN_SESSION, UNKNOWN_DATABASE)
        elif self._version < _MODERN and (option := _DATABASE_OPTION.search(command)):
            yield Use(MAIN_SESSION, (option[1],))

    def _application_start(self, event: Json, _: Line) -> None:
        id_, name, user = (str(event.get(key) or "") for key in ("App ID", "App Name", "User"))
        self.application = replace(self.application, id=id_, name=name, user=user)
        self.started = int(event["Timestamp"])

    def _application_end(self, *_: object) -> None:
        self.ended = True

    def _execution_start(self, event: Json, line: Line) -> Iterator[Item]:
        id_, plan = event["executionId"], event.get("sparkPlanInfo") or {}
        description = event["description"]
        if _is_echo(plan):
            if self._last and self._last.text == description.strip():
                self._last.echoed = True
            return
        if (root := event.get("rootExecutionId")) is None:
            alike = (n for n, each in self._executions.items() if each.text == description.strip())
            root = next(alike, id_)
        if outer := self._executions.get(root):
            outer.had_effect = True
            outer.settings.update(_dynamic_in_plan(event))
            return
        text = self._text(description, event.get("details"))
        operations = [each for each in self._operations.values() if each.text == description]
        if operations:
            statement = operations[0]
            for each in operations:
                each.ran = True
            next((e for e in operations if e.execution is None), statement).execution = id_
        elif not text and (use := _USE.match(plan.get("simpleString", ""))):
            yield from self._use((use[1], *(use[2].split(", ") if use[2] else ())))
            return
        else:
            statement = Statement(text, line.file, line.number, execution=id_)
        statement.settings = {**self._settings(event), **_dynamic_in_plan(event)}
        _remember(self._roots, id_, root)
        _remember(self._executions, root, statement)

    def _settings(self, start: Json) -> dict[str, str]:
        """Before Spark 3.3 an execution does not list the session's, so a SET must go on."""
        conf, modified = self.application.conf, start.get("modifiedConfigs")
        keys = (OVERWRITE_MODE, *BRANCH_SETTINGS)
        if modified is None:
            return {key: conf[key] for key in keys if conf.get(key, "static").lower() != "static"}
        return {key: modified.get(key, conf.get(key, "")) for key in keys}

    def _text(self, description: str, call_stack: str | None) -> str:
        foreign = call_stack and _CLI not in call_stack
        limit = self.application.conf.get("spark.sql.event.truncate.length")
        cut = str(len(description)) == limit
        return "" if foreign or cut or _CALL_SITE.fullmatch(description) else description.strip()

    def _execution_end(self, event: Json, _: Line) -> Iterator[Item]:
        root = self._roots.pop(event["executionId"], None)
        if root is not None and (statement := self._executions.pop(root, None)):
            statement.at = int(event["time"])
            statement.failed |= bool(event.get("errorMessage"))
            if statement.session == MAIN_SESSION:
                yield from self._ended(statement)

    def _ended(self, statement: Statement) -> Iterator[Item]:
        """Spark 3 runs each INSERT of a multi-insert as a root of its own, with the whole text."""
        last = self._last
        goes_on = last and not last.failed and last.text == statement.text
        if not (goes_on and len(_INSERT.findall(statement.text)) > 1):
            yield from self._release()
        self._last = statement

    def _release(self) -> list[Item]:
        last, self._last = self._last, None
        if last and self._version < _MODERN:
            is_query = _QUERY.match(last.text) and not _CHANGE.search(last.text)  # never echoed
            last.failed = not (last.echoed or is_query)
        return [last] if last else []

    def _table_created(self, event: Json, _: Line) -> None:
        """The event names no execution, and a Thrift server runs many at once."""
        name = re.compile(rf"\bexists\s+(?:\S*\.)?`?{re.escape(event['name'])}\b", re.IGNORECASE)
        for statement in self._executions.values():
            statement.had_effect |= bool(name.search(statement.text))

    def _use(self, namespace: Namespace) -> list[Item]:
        if not self._opening.sessions:  # spark-sql's --database
            return [*self._release(), Use(MAIN_SESSION, namespace)]
        self._opening.namespaces.append(namespace)
        complete = len(self._opening.namespaces) == len(self._opening.sessions)
        return [*self._opening.settle()] if complete else []

    def _session_created(self, event: Json, _: Line) -> None:
        self._opening.sessions.append(event["sessionId"])

    def _operation_start(self, event: Json, line: Line) -> list[Use]:
        session, user = event["sessionId"], event.get("userName") or ""
        statement = Statement(event["statement"], line.file, line.number, 0, session, user)
        _remember(self._operations, event["id"], statement)
        if session in self._opening.sessions and not self._opening.namespaces:
            self._opening.sessions.remove(session)  # its client named no database
        return self._opening.settle() if session in self._opening.sessions else []

    def _operation_end(self, event: Json, _: Line, failed: bool = False) -> list[Item]:
        statement = self._operations.pop(event["id"], None)
        if not (statement and (statement.ran or failed)):
            return []
        return [*self._release(), replace(statement, at=int(event["finishTime"]), failed=failed)]

    def _operation_failure(self, event: Json, line: Line) -> list[Item]:
        return self._operation_end(event, line, failed=True)


def _dynamic_in_plan(start: Json) -> dict[str, str]:
    """A table's own option can ask for it too."""
    is_dynamic = _DYNAMIC.search(start.get("physicalPlanDescription") or "")
    return {OVERWRITE_MODE: "dynamic"} if is_dynamic else {}


def _is_echo(plan: Json) -> bool:
    """Of a command that has just run, or of the parts of a multi-insert."""
    parts = plan.get("children") if plan.get("nodeName") == "Union" else [plan]
    return all(each.get("nodeName") == "CommandResult" for each in parts or [{}])


def _remember(running: dict[Any, Any], key: object, value: object) -> None:
    """Spark drops events under load, so some ends never come."""
    running[key] = value
    if len(running) > _MOST_OPEN:
        del running[next(iter(running))]


def _damaged(line: Line) -> list[Item]:
    if len(line.text) == LONGEST_LINE:
        cause = f"the event is longer than the limit of {LONGEST_LINE // 2**20} MB"
    elif line.text.endswith((b"\n", b"\r")):
        cause = "this is not an event as Spark writes it"
    else:
        return []  # the last line of a log that was cut short
    return [Unreadable(line.file, line.number, cause)]
