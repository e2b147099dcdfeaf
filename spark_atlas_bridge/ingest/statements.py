"""A record from the listener becomes events."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from spark_atlas_bridge import sql
from spark_atlas_bridge.ingest import reads
from spark_atlas_bridge.ingest.reconcile import reconcile
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.derivation import DerivedTable
from spark_atlas_bridge.lineage.events import Event, Read, Run, Skip, Write, subject
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.lineage.privacy.events import masked
from spark_atlas_bridge.plan import Statement, read_command
from spark_atlas_bridge.plan.commands.procedures import called
from spark_atlas_bridge.plan.site import Site
from spark_atlas_bridge.plan.sources.tables import metastore_table
from spark_atlas_bridge.settings import Settings

_UNSEEN = "it was created through Spark's catalog, with no statement"


class StatementReader:
    """Keeps nothing between records, so a restarted worker and a replay give the same events."""

    def __init__(self, settings: Settings, run: Run) -> None:
        self._settings = settings
        self._run = run

    def read(self, record: Mapping[str, Any]) -> list[Event]:
        return list(map(masked, self._events(record)))

    def _events(self, record: Mapping[str, Any]) -> list[Event]:
        run = replace(self._run, at=record["time"], user=record.get("user") or self._run.user)
        if job := record.get("job"):
            run = replace(run, job=job, job_is_certain=True)
        if reads.is_read(record):
            return [reads.of_record(record, run, lambda: _query(self._statement(record, run)))]
        if "plan" not in record:
            return [_without_plan(record, run, self._settings)]
        statement = self._statement(record, run)
        events = list(read_command(statement.graph.root, statement))
        if failure := record.get("failure"):
            return _failed(events, run, failure)
        if "created" in record and statement.graph.root.node("tableType").text("name") == "VIEW":
            return [_stored_view(statement)]
        since = record.get("readsSince")
        writes = [replace(each, reads_since=since) for each in events if isinstance(each, Write)]
        others = [event for event in events if not isinstance(event, Write)]
        return [*others, *reconcile(statement, writes)] if writes else events

    def _statement(self, record: Mapping[str, Any], run: Run) -> Statement:
        aliases = (self._settings.catalog_aliases, self._settings.host_aliases)
        site = Site(*aliases, record["site"], _read_query, record.get("settings", {}))
        return Statement(record, run, site)


def _query(statement: Statement) -> Read:
    root = statement.graph.root
    return statement.read(root.node("query") if root.type == "ReadRdd" else root)


def _without_plan(record: Mapping[str, Any], run: Run, settings: Settings) -> Skip:
    command = record.get("command")
    if reason := record.get("unread"):
        return Skip(run, reason, unread=True)
    if procedure := record.get("procedure"):
        return called(procedure, run)
    if created := record.get("created"):
        return Skip(run, _UNSEEN, naming.table((created["database"], created["name"])), unread=True)
    if command and (failure := record.get("failure")):
        name = record.get("target")
        target = naming.table(name, settings.catalog_aliases) if name else None
        return Skip(run, f"the statement failed: {failure}", target, failed=True)
    return Skip(run, f"{command} wrote nothing" if command else "a read")


def _stored_view(statement: Statement) -> Write | Skip:
    """A view that was made with no statement, by the text that the metastore keeps."""
    record, table, site = statement.record, statement.graph.root, statement.site
    view = metastore_table(table, site)
    home = record["viewHome"] or [naming.SESSION_CATALOG, view.id.parts[0]]

    def source(name: tuple[str, ...]) -> Dataset:
        if len(name) == 2 and "/" in name[1]:  # as in parquet.`/lake/clicks`
            return Dataset(site.path(name[1]))
        return Dataset(naming.table((*home[: max(3 - len(name), 0)], *name), site.catalogs))

    try:
        text, outputs = table.text("viewText"), record["viewOutputs"] or ()
        lineage = sql.read_view(view, text, "spark", source, outputs)
    except sql.SqlError:  # a spooled record has no text
        return statement.unread(_UNSEEN, view.id)
    return Write(statement.run, lineage)


def _failed(events: list[Event], run: Run, failure: str) -> list[Event]:
    others = (each for each in events if not isinstance(each, Read))
    datasets = dict.fromkeys(e.dataset if isinstance(e, Skip) else subject(e) for e in others)
    reason = f"the statement failed: {failure}"
    return [Skip(run, reason, dataset, failed=True) for dataset in datasets or [None]]


def _read_query(
    text: str, dialect: str, source: Callable[[tuple[str, ...]], Dataset], columns: Sequence[str]
) -> DerivedTable | None:
    try:
        return sql.read_query(text, dialect, source, columns)
    except sql.SqlError:
        return None
