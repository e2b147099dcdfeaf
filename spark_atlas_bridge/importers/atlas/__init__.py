"""One cluster's datasets, tags and processes, from Atlas into the store and no further."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import IntEnum

from spark_atlas_bridge import codec
from spark_atlas_bridge.destinations.atlas import layout
from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import Name
from spark_atlas_bridge.destinations.texts import Json, digest
from spark_atlas_bridge.errors import DeliveryError
from spark_atlas_bridge.importers.atlas import listing
from spark_atlas_bridge.importers.atlas.admitting import Admission
from spark_atlas_bridge.importers.atlas.reading import Found, Reader
from spark_atlas_bridge.importers.atlas.server import COLUMN_TYPES, Server
from spark_atlas_bridge.importers.catalog import Problem
from spark_atlas_bridge.importers.recording import Report
from spark_atlas_bridge.importers.source import Selection
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.imported_graph import ImportedGraph
from spark_atlas_bridge.store.imports import Imports, Known, Listed
from spark_atlas_bridge.words import counted

# A change has the time at which its request began, and reaches the search index later still.
_OVERLAP = 15 * 60_000
_ROOTS = ("DataSet", "Process")
# These only hold datasets.
_CONTAINERS = frozenset({"rdbms_instance", "rdbms_db", "rdbms_index", "rdbms_foreign_key"})


class Turn(IntEnum):
    """A parent is read with its children, which then need no turn of their own."""

    DATASETS = 1
    COLUMNS = 2
    PROCESSES = 3
    COLUMN_LINEAGE = 4


_BATCHES = {Turn.DATASETS: 25, Turn.COLUMNS: 100, Turn.PROCESSES: 100, Turn.COLUMN_LINEAGE: 100}


class AtlasImport:
    """Lists what has changed, and then reads it. Each page and each batch is a transaction."""

    def __init__(self, settings: Settings, selection: Selection, store: Store) -> None:
        self._settings = settings
        self._selection = selection
        self._store = store
        self._origin = f"atlas {settings.cluster}"
        self._imports = Imports(store.database, self._origin)
        self._server = Server(settings)
        admission = Admission(self._server, selection, store.datasets.get)
        self._reader = Reader(self._server, selection, admission, self._imports.known)
        # A hook's process has its ends' names within its own, in lower case and around an arrow.
        self._in_cluster = re.compile(rf"@{re.escape(settings.cluster)}($|:|->)", re.IGNORECASE)
        self._report = Report()
        self._has_cluster = bool(self._imports.note("exists"))
        self._hidden = 0
        self._forbidden: set[str] = set()

    def run(self, progress: Callable[[int], None]) -> Report:
        """`progress` is told now and then how many entities have been read."""
        try:
            self._define_tags()
            self._list()
            if self._has_cluster:
                self._read(progress)
            else:
                self._problem(
                    "Atlas shows nothing in this cluster. Check --cluster, and the login."
                )
        except DeliveryError as error:
            self._problem(f"The import stopped early, and the next one goes on from there. {error}")
        if count := self._hidden + len(self._forbidden):
            self._problem(
                f"This login may not read {counted(count, 'entity', 'entities')}, so answers may "
                "lack their lineage and tags. Let it read all entities, and import again."
            )
        return self._report

    def _define_tags(self) -> None:
        reply = self._server.client.call("GET", "v2/types/typedefs?type=classification")
        tags = {e["name"]: e.get("superTypes") or [] for e in reply.get("classificationDefs") or []}
        self._store.tags.define(self._origin, tags)

    def _list(self) -> None:
        imports, settings, selection = self._imports, self._settings, self._selection
        route = selection.route.to(())
        choices = (
            route,
            selection.include,
            selection.exclude,
            sorted(settings.host_aliases.items()),
        )
        choice = digest([*sorted(settings.url), codec.encode(choices), settings.s3_model])
        with self._store.database.transaction():
            if imports.note("choice") != choice:
                imports.wake(imports.ids())
                imports.set_note("choice", choice)
                self._start_over()
        is_whole = not any(map(imports.note, _ROOTS))
        seen = self._list_changes()
        if not is_whole and not self._counts_agree():
            self._start_over()
            is_whole, seen = True, self._list_changes()
        if is_whole:  # only reading one tells whether it is gone, hidden or not yet indexed
            unseen = imports.ids() - seen
            imports.forget(unseen, unless_read=True)
            imports.wake(unseen)
        if self._hidden:  # being permitted later does not change them
            self._start_over()

    def _start_over(self) -> None:
        for root in _ROOTS:
            self._imports.set_note(root, "")

    def _list_changes(self) -> set[str]:
        imports, seen, self._hidden = self._imports, set[str](), 0
        for root in _ROOTS:
            until = int(imports.note(root) or 0)
            for page in listing.changes(self._server.client, root, max(until - _OVERLAP, 0)):
                listed = [self._listed(root, each) for each in page.headers]
                seen.update(each.id for each in listed)
                self._hidden += page.hidden
                with self._store.database.transaction():
                    imports.add(listed)
                    imports.set_note("exists", self._has_cluster)
                    imports.set_note(root, max(until, page.complete_until))
        return seen

    def _counts_agree(self) -> bool:
        """What Atlas deletes for good, or gets with an old time, shows in no list of changes."""
        until = max(int(self._imports.note(root) or 0) for root in _ROOTS)
        return all(
            listing.live_count(self._server.client, type_name, until) == count
            for type_name, count in self._imports.live_counts().items()
        )

    def _listed(self, root: str, header: Json) -> Listed:
        """A local path or a database table has no cluster, and counts once it is tagged or used."""
        type_name, is_live = header["typeName"], header.get("status") != "DELETED"
        qualified = header["attributes"]["qualifiedName"]
        name = Name(self._server.client.subtypes.base(type_name), qualified)
        is_here = is_possible = qualified.endswith(self._server.site.suffix)
        is_wanted = bool(header.get("classificationNames"))
        if root == "Process":
            turn = Turn.COLUMN_LINEAGE if type_name.endswith("_column_lineage") else Turn.PROCESSES
            is_possible = "@" not in qualified or bool(self._in_cluster.search(qualified))
            is_wanted = is_live or (turn is Turn.PROCESSES and qualified.startswith("spark:"))
        elif name.type in COLUMN_TYPES:
            turn, is_wanted = Turn.COLUMNS, is_wanted or (is_live and is_here)
            is_possible |= name.type == "rdbms_column"
        else:
            is_named = not is_foreign(layout.identify(name, self._server.site))
            turn, is_wanted = Turn.DATASETS, is_wanted or (is_live and is_here and is_named)
            is_possible = (is_possible or is_named) and name.type not in _CONTAINERS
        self._has_cluster |= is_here
        at = listing.changed_at(header)
        return Listed(header["guid"], type_name, at, is_live, turn if is_possible else 0, is_wanted)

    def _read(self, progress: Callable[[int], None]) -> None:
        """Reading one entity can make others due, so it goes round until none is."""
        count, is_done = 0, False
        while not is_done:
            is_done = True
            for turn, most in _BATCHES.items():
                read = self._reader.datasets if turn <= Turn.COLUMNS else self._reader.processes
                after = ""
                while due := self._imports.due(turn, after, most):
                    after = due[-1]
                    if due := [each for each in due if each not in self._forbidden]:
                        self._commit(read(due))
                        count, is_done = count + len(due), False
                        progress(count)

    def _commit(self, found: Found) -> None:
        store, imports, report = self._store, self._imports, self._report
        described = {guid: each.id for guid, each in found.described.items()}
        with store.database.transaction():
            known = imports.known([*found.labels, *found.gone])
            before = {guid: each.traces for guid, each in known.items()}
            graph = ImportedGraph(store.database, store.datasets, self._settings.cluster, "")
            old = imports.describe(dict.fromkeys(found.undescribed) | described)
            store.datasets.replace_imported(old, found.described.values())
            traces = before | graph.replace(found.facts, before, described)
            store.tags.put(self._origin, found.tags)
            for guid, label in found.labels.items():
                imports.done(guid, Known(label, traces.get(guid, "[]")))
            imports.forget(found.gone)
            # A deleted table does not count as dropped once another has its name.
            droppers = {guid for each in described.values() for guid in graph.droppers(each)}
            imports.wake((found.woken | droppers) - found.facts.keys())
        self._forbidden.update(found.forbidden)
        written = {f.dataset for facts in found.facts.values() for f in facts if f.lineage}
        report.traced |= written
        report.read |= {*described.values(), *written}
        report.changed = report.read
        report.removed = {*report.removed, *old} - {*described.values()}

    def _problem(self, message: str) -> None:
        self._report.problems.append(Problem(self._origin, message))
