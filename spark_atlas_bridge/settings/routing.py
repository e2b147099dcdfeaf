"""Where an application's lineage goes, and which datasets it must leave out."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from glob import escape
from itertools import product
from typing import Any

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Read,
    Rename,
    Skip,
    Target,
    Write,
    subject,
)
from spark_atlas_bridge.lineage.leaving_out import Filter
from spark_atlas_bridge.lineage.model import ColumnId, DatasetId, System
from spark_atlas_bridge.settings import PREFIX, Settings

# Marks the ignore patterns that are for every entity, and not for Hive's tables alone. As a
# comment within a pattern, it leaves a stored route readable by release 0.1.0.
_ANY_ENTITY = "(?#entity)"
_STORES_WITH_FOLDER_ENTITIES = frozenset({"s3a", "abfs", "abfss", "gs"})


@dataclass(frozen=True, slots=True)
class Route:
    targets: tuple[Target, ...]
    cluster: str
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    prune: tuple[str, ...] = ()
    site_include: tuple[str, ...] = ()  # a collector's, which a job's own can only narrow

    @staticmethod
    def of(settings: Settings) -> Route:
        return Route(
            tuple(targets(settings)) or (Target.nowhere(settings.cluster),),
            settings.cluster,
            settings.include,
            settings.exclude,
            (*settings.hook_ignore, *(_ANY_ENTITY + each for each in settings.hook_ignore_entity)),
            settings.hook_prune,
        )

    def to(self, targets: Sequence[Target]) -> Route:
        return replace(self, targets=tuple(targets))

    @property
    def has_filters(self) -> bool:
        return bool(self.include or self.site_include or self.exclude or self.ignore or self.prune)

    def rule_against(self, dataset: DatasetId) -> str:
        """The rule that leaves a dataset out, or ""."""
        if rule := self._denial(dataset):
            return rule
        if any(each and not _matches(each, dataset) for each in (self.include, self.site_include)):
            return f"it does not match {PREFIX}include"
        return ""

    def admit(self, change: Change, but: Container[DatasetId] = ()) -> Change | Skip:
        """The change without what must be left out. Admitting it again changes nothing.

        The datasets in `but` are let through.
        """
        if not self.has_filters:
            return change
        about = [subject(change), *([change.old] if isinstance(change, Rename) else [])]
        for dataset in about:
            if dataset not in but and (rule := self.rule_against(dataset)):
                return Skip(change.run, rule, dataset)
        left_out = self._filter(but)
        match change:
            case Write():
                return left_out.write(change)
            case Describe():
                return replace(change, dataset=left_out.dataset(change.dataset))
        return change

    def admit_read(self, read: Read) -> Read:
        return self._filter(()).read(read) if self.has_filters else read

    def _filter(self, but: Container[DatasetId]) -> Filter:
        return Filter(
            cache(lambda dataset: dataset not in but and bool(self.rule_against(dataset))),
            cache(lambda dataset: bool(self._denial(dataset))),
            cache(lambda dataset: self._is_listed_table(self.prune, dataset)),
            cache(self._is_ignored_column),
        )

    def _denial(self, dataset: DatasetId) -> str:
        if _matches(self.exclude, dataset):
            return f"it matches {PREFIX}exclude"
        if self._is_listed_table(self.ignore, dataset) or self._ignores_entity(
            qualified_names(dataset, self.cluster)
        ):
            return "it matches an ignore pattern of Atlas's hooks"
        return ""

    def _is_listed_table(self, patterns: Sequence[str], dataset: DatasetId) -> bool:
        return dataset.system is System.TABLE and _hook_matches(
            patterns, [f"{dataset}@{self.cluster}"]
        )

    def _is_ignored_column(self, column: ColumnId) -> bool:
        return self._ignores_entity(qualified_column_names(column, self.cluster))

    def _ignores_entity(self, names: Iterable[str]) -> bool:
        patterns = [each for each in self.ignore if each.startswith(_ANY_ENTITY)]
        return bool(patterns) and _hook_matches(patterns, names)


UNFILTERED = Route((), "")


def _matches(globs: Sequence[str], dataset: DatasetId) -> bool:
    names = [str(dataset).lower()]
    if dataset.system is System.PATH:  # it stands for its partitions and dated folders too
        names.append(f"{names[0]}/")
        globs = [*globs, *(_as_folded(glob) for glob in globs if ":/" in glob)]
    return any(fnmatchcase(name, glob.lower()) for name in names for glob in globs)


@cache
def _as_folded(glob: str) -> str:
    """A glob that names dated folders, such as lake/2031/pay/*, must still match their datasets."""
    folder = naming.path(glob)
    if glob.endswith("/*") and glob[:-2].endswith(folder.parts[-1:]):
        return f"{escape(str(folder))}/*"
    return escape(str(folder)) + "*" * str(folder).endswith("*")


def _hook_matches(patterns: Sequence[str], names: Iterable[str]) -> bool:
    # Hooks match the whole qualified name, which some of them put in lower case.
    return any(
        re.fullmatch(pattern, name) or re.fullmatch(pattern, name.lower())
        for name in names
        for pattern in patterns
    )


def qualified_names(dataset: DatasetId, cluster: str) -> Iterator[str]:
    """What Atlas calls a dataset, and the entities above it, without which it cannot be there."""
    parts = dataset.parts
    match dataset.system:
        case System.TABLE:
            yield from (f"{'.'.join(each)}@{cluster}" for each in (parts, parts[:-1]))
        case System.KAFKA | System.HBASE:
            yield from (f"{':'.join(each)}@{cluster}" for each in (parts, parts[:1]))
        case System.RDBMS:
            server = f"{dataset.authority}@{dataset.scheme}"
            yield from (server, *(f"{'.'.join(each)}@{server}" for each in (parts, parts[:-1])))
        case System.PATH:
            yield from (str(dataset), f"{dataset}@{cluster}")
            if dataset.scheme in _STORES_WITH_FOLDER_ENTITIES:
                bucket = dataset.authority.removesuffix(".dfs.core.windows.net")
                schemes = ("s3", "s3a") if dataset.scheme == "s3a" else (dataset.scheme,)
                for scheme, depth, end in product(schemes, range(len(parts) + 1), ("", "/")):
                    yield f"{scheme}://{'/'.join((bucket, *parts[:depth]))}{end}@{cluster}"


def qualified_column_names(column: ColumnId, cluster: str) -> Iterator[str]:
    """The same for a column or an HBase family, where Atlas has a type for it."""
    table, name = column
    match table.system:
        case System.TABLE:
            yield f"{column}@{cluster}"
        case System.RDBMS:
            yield f"{'.'.join(table.parts)}.{name}@{table.authority}@{table.scheme}"
        case System.HBASE:
            yield f"{':'.join(table.parts)}.{name.partition(':')[0]}@{cluster}"


def targets(settings: Settings) -> list[Target]:
    """The destinations that `settings` name."""
    addresses = {
        "atlas": ",".join(sorted(settings.url)),
        "hook": settings.hook_url,
        "purview": settings.purview_url,
        "openmetadata": settings.openmetadata_url,
    }
    return [Target(kind, url, settings.cluster) for kind, url in addresses.items() if url]


def settings_for(target: Target, settings: Settings) -> Settings:
    """For naming things at a target that only the store knows. Never deliver with the result."""
    address: dict[str, Any] = {f"{target.kind}_url": target.address}
    if target.kind == "atlas":
        address = {"url": tuple(target.address.split(","))}
    return replace(settings, cluster=target.cluster, **address)
