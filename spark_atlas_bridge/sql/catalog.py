"""What the names in a script stand for, as its statements change that."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from spark_atlas_bridge.lineage import naming, types
from spark_atlas_bridge.lineage.derivation import unknown
from spark_atlas_bridge.lineage.model import Column, Dataset, DatasetId
from spark_atlas_bridge.sql import analysis
from spark_atlas_bridge.sql.problems import SqlError
from spark_atlas_bridge.sql.resolve import lakehouse
from spark_atlas_bridge.sql.resolve.queries import Function, Resolver
from spark_atlas_bridge.sql.resolve.relation import (
    Field,
    Relation,
    Table,
    Usage,
    stored,
    unknown_table,
)
from spark_atlas_bridge.sql.resolve.scope import Name
from spark_atlas_bridge.sql.syntax.parser import Parser
from spark_atlas_bridge.sql.variables import dated, require_set

Lookup = Callable[[DatasetId], Dataset | None]

GLOBAL_TEMP = "global_temp"
OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
DEFAULT_FORMAT = "spark.sql.sources.default"
BRANCH_SETTINGS = ("spark.wap.branch", "spark.wap.id", "spark.paimon.branch")
FILE_FORMATS = frozenset(
    {"avro", "binaryfile", "csv", "delta", "hudi", "json", "orc", "parquet", "text", "xml"}
)
_PARTITIONS = re.compile(r"(?<=[^/])/\w+=.*")
_LOST = "\0"
_SESSION_QUALIFIERS = ((), ("session",), ("system", "session"))


class Site(NamedTuple):
    """What decides the names of datasets; see `naming`."""

    catalogs: Mapping[str, str] = naming.NO_ALIASES
    hosts: Mapping[str, str] = naming.NO_ALIASES
    base: str = "file:/"  # completes paths that have no scheme


class Variable(NamedTuple):
    """One made by DECLARE. `text` is its value, if that is known without running anything."""

    field: Field
    text: str | None = None


class ViewQuery(NamedTuple):
    tree: exp.Expr
    parser: Parser
    gaps: tuple[str, ...]  # of its text as a whole


@dataclass(eq=False, repr=False)
class TempView:
    """Spark keeps a view's text and reads it again at each use, with the names that it had then."""

    table: Table
    query: ViewQuery | None = None
    columns: list[str] = field(default_factory=list)  # aliases for the query's, if any
    outputs: list[str] = field(default_factory=list)  # the query's own names when it was defined
    namespace: Name = ()
    views: set[Name] = field(default_factory=set)  # those of its names that were temporary views
    version: int = 0
    backing: Dataset | None = None  # of CREATE TEMPORARY VIEW ... USING, which can be written to


class Catalog:
    def __init__(self, lookup: Lookup, site: Site) -> None:
        self.site = site
        self.namespace: Name = (naming.SESSION_CATALOG, "default")  # the catalog comes first
        self.known_catalogs = {naming.SESSION_CATALOG, *site.catalogs}
        self.changed: dict[DatasetId, Dataset | None] = {}
        self.views: dict[Name, TempView] = {}
        self.shared_views: Mapping[Name, TempView] = {}  # the global ones of other scripts
        self.temporary_tables: list[DatasetId] = []  # Hive's, which last as long as the script
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, Function] = {}
        self.settings: dict[str, str] = {}  # those that bear on lineage
        self.tells_reads = False  # only queries that have run are usage, and a script's have not
        self._lookup = lookup
        self._why_lost = ""
        self._drafts: dict[DatasetId, Dataset | None] = {}
        self._resolved: dict[tuple[Name, Name], Table] = {}
        self._version = 0  # grows when a name that a view may have used changes its meaning

    def use(self, name: Name) -> None:
        name = _lower(name)
        if len(name) == 1 and name[0] not in self.known_catalogs:
            self._require_known(self.namespace[:1])
        if name == (naming.SESSION_CATALOG,):
            self.namespace = (*name, "default")
        elif name[0] in self.known_catalogs or len(name) > 1:
            self.known_catalogs.add(name[0])
            self.namespace = name
        else:
            self.namespace = (self.namespace[0], *name)

    def lose_namespace(self, why: str, with_catalog: bool) -> None:
        """After a USE that could not be read, the old database would give wrong names."""
        self.namespace = (_LOST if with_catalog else self.namespace[0], _LOST)
        self._why_lost = why

    def full_name(self, name: Name, namespace: Name = ()) -> Name:
        full = _full_name(name, namespace or self.namespace)
        if self._why_lost:
            self._require_known(full)
        return full

    def _require_known(self, name: Name) -> None:
        if _LOST in name:
            raise SqlError(f"the current database is not known, as {self._why_lost}")

    def path(self, uri: str, is_local: bool = False) -> DatasetId:
        base = Site().base if is_local else self.site.base
        if "${" in uri:  # a date needs no value where any date gives the same dataset
            one, other = (naming.path(each, base, self.site.hosts) for each in dated(uri))
            uri = dated(uri)[0] if one == other else uri
        dataset = naming.path(uri, base, self.site.hosts)
        # A partition belongs to its folder whatever its value, but `{` would pass for a glob.
        require_set(_PARTITIONS.sub("", uri))
        return dataset

    def is_whole(self, uri: str, is_local: bool = False) -> bool:
        return naming.is_whole(dated(uri)[0], Site().base if is_local else self.site.base)

    def location(self, uri: str) -> str:
        is_known = uri and "${" not in uri
        return naming.location(uri, self.site.base, self.site.hosts) if is_known else ""

    def identify(self, name: Name, namespace: Name = ()) -> DatasetId:
        if is_path(name):
            return self.path(name[-1])
        if len(name) > 2 and lakehouse.is_selector(name[-1].lower()):
            table = self.identify(name[:-1], namespace)
            if self.find(table):
                return table
        if "$" in name[-1]:
            name = (*name[:-1], lakehouse.without_suffix(name[-1]))
        full = self.full_name(name, namespace)
        return naming.table(full, self.site.catalogs) if self.site.catalogs else _table_id(full)

    def find(self, dataset: DatasetId) -> Dataset | None:
        """With the rough types and nameless columns of a table that the script made."""
        if dataset in self._drafts:
            return self._drafts[dataset]
        return self._lookup(dataset)

    def define(self, draft: Dataset) -> Dataset:
        dataset = published(draft)
        self._put(draft.id, draft, dataset)
        return dataset

    def link(self, table: DatasetId, backing: Dataset) -> None:
        """A table USING jdbc or kafka holds no data: its name stands for the dataset that does."""
        self._put(table, backing, backing)

    def drop(self, dataset: DatasetId) -> None:
        self._put(dataset, None, None)

    def _put(self, name: DatasetId, draft: Dataset | None, dataset: Dataset | None) -> None:
        self._version += bool(draft and (name in self._drafts or self._lookup(name)))
        self._drafts[name], self.changed[name] = draft, dataset
        self._resolved.clear()

    def target(self, name: Name) -> Dataset:
        """The stored dataset that a statement writes to."""
        dataset = self.identify(name)
        self._rely_on(dataset)
        return self.find(dataset) or Dataset(dataset)

    def _rely_on(self, dataset: DatasetId) -> None:
        if dataset not in self._drafts:
            analysis.needs(dataset)

    def directory(self, uri: str, is_local: bool = False) -> Dataset:
        return Dataset(self.path(uri, is_local))

    def new_target(self, name: Name) -> Dataset:
        """The dataset that a statement is about to make, of which nothing is known yet."""
        return Dataset(self.identify(name))

    def view_named(self, name: Name) -> Name | None:
        name = _lower(name)
        if name[:-1] in _SESSION_QUALIFIERS:
            name = name[-1:]
        return name if name in self.views else None

    def table(self, name: Name) -> Table:
        view = self.view_named(name) if self.views else None
        return self.read_view(view) if view else self.stored(name, self.namespace)

    def stored(self, name: Name, namespace: Name) -> Table:
        table = self._resolved.get((name, namespace))
        if table is None or analysis.is_wanted():
            if len(name) == 2 and name[0].lower() == GLOBAL_TEMP:
                shared = self.shared_views.get(_lower(name))
                why = f"the view {GLOBAL_TEMP}.{name[1].lower()} is made elsewhere"
                return shared.table if shared else unknown_table(why)
            dataset = self.identify(name, namespace)
            self._rely_on(dataset)
            qualifier = () if is_path(name) else self.full_name(name, namespace)
            draft = self.find(dataset) or Dataset(dataset)
            usage = Usage([self.changed.get(dataset) or draft])
            table = Table(stored(draft), usage, qualifier)
            if qualifier and qualifier[-1] != dataset.parts[-1]:
                table = lakehouse.selected(table, qualifier[-1])
            self._resolved[name, namespace] = table
        return table

    def variable(self, name: Name) -> Field | None:
        """The row of a FOR loop is a variable too, and so is each of its columns."""
        key = name[-1] if name[:-1] in _SESSION_QUALIFIERS else name[0]
        variable = self.variables.get(key)
        return variable.field if variable else None

    def setting(self, key: str) -> str:
        return self.settings.get(key, "")

    def function(self, name: str) -> Function | None:
        if not self.functions:
            return None
        return self.functions.get(name) or self.functions.get(self.function_key(name))

    def function_key(self, name: str) -> str:
        return ".".join(_full_name(tuple(name.split(".")), self.namespace))

    def define_view(self, name: Name, query: ViewQuery, columns: list[str]) -> None:
        names = _ViewNames(self, self.namespace, None)
        table = _trace(query, names)
        outputs = [column.name for column in table.relation.fields]
        table = table._replace(relation=table.relation.renamed(columns))
        self.put_view(name, TempView(table, query, columns, outputs, self.namespace, names.used))

    def put_view(self, name: Name, view: TempView) -> None:
        self._version += name in self.views
        view.version = self._version
        self.views[name] = view

    def read_view(self, name: Name) -> Table:
        view = self.views[name]
        is_stale, view.version = view.version != self._version, self._version
        if is_stale and view.query and view.views <= self.views.keys():
            table = _trace(view.query, _ViewNames(self, view.namespace, view.views))
            relation = table.relation
            if not relation.unlisted and all(each in relation.by_name for each in view.outputs):
                is_same = view.outputs == [column.name for column in relation.fields]
                kept = [relation.by_name[each] for each in view.outputs]
                relation = relation if is_same else Relation(kept, relation.shaped_by)
            view.table = table._replace(relation=relation.renamed(view.columns))
        return view.table


class _ViewNames:
    """The names within a temporary view. `views` is None while the view is being defined."""

    def __init__(self, catalog: Catalog, namespace: Name, views: set[Name] | None) -> None:
        self.variable = catalog.variable
        self.function = catalog.function
        self.setting = catalog.setting
        self.used: set[Name] = set()
        self._catalog = catalog
        self._namespace = namespace
        self._views = views

    def table(self, name: Name) -> Table:
        view = self._catalog.view_named(name)
        if view and (self._views is None or view in self._views):
            self.used.add(view)
            return self._catalog.read_view(view)
        return self._catalog.stored(name, self._namespace)


def _trace(query: ViewQuery, names: _ViewNames) -> Table:
    resolver = Resolver(names, query.parser)
    table = resolver.trace(query.tree)
    table.usage.indirect += map(unknown, query.gaps)
    return table


# Scripts name the same tables over and over.
_table_id = lru_cache(maxsize=4096)(naming.table)


@lru_cache(maxsize=4096)
def _full_name(name: Name, namespace: Name) -> Name:
    name = _lower(name)
    if len(name) == 1 and namespace[0] == naming.SESSION_CATALOG:
        name = tuple(name[0].split("."))  # Hive's SHOW CREATE TABLE prints `db.table`
    if len(name) == 1:
        return (*namespace, *name)
    if len(name) > 2:
        return name
    if name[0] == naming.SESSION_CATALOG:
        return (name[0], "default", name[1])
    return (namespace[0], *name)


def is_path(name: Name) -> bool:
    """As in parquet.`/data/orders`. No table's name holds a slash or a dot."""
    return len(name) == 2 and name[0].lower() in FILE_FORMATS and any(c in name[1] for c in "/.")


def published(draft: Dataset) -> Dataset:
    """Only what is certain of a dataset."""
    if "" in [column.name for column in draft.columns]:
        return replace(draft, columns=())
    if types.is_exact("".join([column.type for column in draft.columns])):
        return draft
    columns = [c if types.is_exact(c.type) else Column(c.name, "", *c[2:]) for c in draft.columns]
    return replace(draft, columns=tuple(columns))


def _lower(name: Name) -> Name:
    return tuple(map(str.lower, name))
