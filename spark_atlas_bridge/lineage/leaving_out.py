"""Takes every trace of the datasets and columns that a site leaves out from a change."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.events import Read, Write
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, Gap, System
from spark_atlas_bridge.lineage.uses import Access

_LEFT_OUT = "an input is left out by the site's patterns"
_PART = r"(?:\w+|`[^`]*`)"
_DOTTED_NAME = re.compile(rf"(?<!\w){_PART}(?:\s*\.\s*{_PART})+")
_ADDRESS = re.compile(r"(?<![\w/])(?:\w+:)?/[^\s`;,]+")


@dataclass(frozen=True, slots=True)
class Filter:
    is_hidden: Callable[[DatasetId], bool]
    # Hidden by a pattern that names it, and not just for want of one. In text, `alias.column`
    # looks like a table, so `include` cannot be applied there.
    is_denied: Callable[[DatasetId], bool]
    is_pruned: Callable[[DatasetId], bool]
    is_ignored: Callable[[ColumnId], bool]

    def dataset(self, dataset: Dataset) -> Dataset:
        """A view's text goes, as only its lineage tells what the names in it stand for."""

        def shows(names: Iterable[str]) -> bool:
            return all(self._shows(ColumnId(dataset.id, name.lower())) for name in names)

        storage = None if self.is_pruned(dataset.id) else dataset.storage
        if storage and not shows(storage.bucket_columns):
            storage = storage._replace(bucket_columns=())
        in_hidden = dataset.location and self.is_denied(naming.path(dataset.location))
        return replace(
            dataset,
            columns=tuple(each for each in dataset.columns if shows([each.name])),
            location="" if in_hidden else dataset.location,
            view_sql="",
            storage=storage,
            indexes=tuple(each for each in dataset.indexes if shows(each.columns)),
            foreign_keys=tuple(
                key
                for key in dataset.foreign_keys
                if shows(key.columns) and all(map(self._shows, key.references))
            ),
            families=tuple(each for each in dataset.families if shows([each.name])),
        )

    def write(self, write: Write) -> Write:
        lineage = write.lineage
        sources = {source for each in lineage.columns for source in each.sources}
        used = {*sources, *lineage.indirect, *(each.target for each in lineage.columns)}
        used |= {ColumnId(d.id, c.name.lower()) for d in lineage.datasets for c in d.columns}
        ignored = {each for each in used if self.is_ignored(each)}
        lacks_input = any(map(self.is_hidden, lineage.inputs))

        def text(found: str) -> str:
            # A hidden input may go by an alias or a short name, which no search would find.
            return "" if lacks_input or self._names_hidden(found, ignored) else found

        def shown(column: ColumnId) -> ColumnId | None:
            return column if self._shows(column) else None

        def dataset(found: Dataset) -> Dataset:
            view_sql = text(found.view_sql) if found.id == lineage.output else ""
            return replace(self.dataset(found), view_sql=view_sql)

        gaps = [
            Gap(text(reason) or _LEFT_OUT, column)
            for reason, column in lineage.gaps
            if not column or self._shows(ColumnId(lineage.output, column))
        ]
        gaps += [Gap(_LEFT_OUT)] * bool(lacks_input or ignored & sources)
        behind = [
            each.with_sources(shown) for each in write.through_folders if self._shows(each.target)
        ]
        inputs = tuple(each for each in lineage.inputs if not self.is_hidden(each))
        named = {lineage.output, *inputs, *(s.dataset for each in behind for s in each.sources)}
        lineage = replace(
            lineage,
            inputs=inputs,
            columns=tuple(
                each.with_sources(shown)._replace(expression=text(each.expression))
                for each in lineage.columns
                if self._shows(each.target)
            ),
            indirect=tuple(filter(shown, lineage.indirect)),
            gaps=tuple(dict.fromkeys(gaps)),
            star_inputs=tuple(each for each in lineage.star_inputs if each in inputs),
            read_orders=tuple(
                each
                for each in lineage.read_orders
                if all(shown(ColumnId(each.folder, c)) for c in each.stored + each.partitions)
            ),
            datasets=tuple(dataset(each) for each in lineage.datasets if each.id in named),
            sql=text(lineage.sql),
        )
        return replace(
            write,
            lineage=lineage,
            disagreement=write.disagreement and (text(write.disagreement) or _LEFT_OUT),
            through_folders=tuple(each for each in behind if each.sources),
        )

    def read(self, read: Read) -> Read:
        def shown(access: Access) -> Access:
            table = access.dataset
            uses = (
                e for e in access.uses if not e.column or self._shows(ColumnId(table, e.column))
            )
            return access._replace(uses=tuple(uses))

        return replace(
            read,
            accesses=tuple(shown(e) for e in read.accesses if not self.is_hidden(e.dataset)),
            datasets=tuple(self.dataset(e) for e in read.datasets if not self.is_hidden(e.id)),
        )

    def _shows(self, column: ColumnId) -> bool:
        table = column.dataset
        return not (self.is_hidden(table) or self.is_pruned(table) or self.is_ignored(column))

    def _names_hidden(self, text: str, ignored: Iterable[ColumnId]) -> bool:
        """Text also names what is no input: a staging table, a former name, an unused CTE's."""
        text = text.lower()
        if any(re.search(rf"(?<!\w){re.escape(each.name)}(?!\w)", text) for each in ignored):
            return True
        named = set(map(naming.path, _ADDRESS.findall(text)))
        for name in set(_DOTTED_NAME.findall(text)):
            parts = [part.strip("` \t\n") for part in name.split(".")]
            # A catalog may stand before a table's name, and a column after it.
            for table in (parts[:2], parts[1:3], parts[:3], parts[:4]):
                if len(table) > 1:
                    named.add(DatasetId(System.TABLE, tuple(table)))
        return any(map(self.is_denied, named))
