"""Holds what was found in Atlas to the rule for names, and to all filters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from spark_atlas_bridge.importers.atlas.server import Server
from spark_atlas_bridge.importers.source import Selection
from spark_atlas_bridge.lineage.events import Describe, Run, Write
from spark_atlas_bridge.lineage.facts import Fact
from spark_atlas_bridge.lineage.model import Column, ColumnId, Dataset, DatasetId, Lineage, System
from spark_atlas_bridge.lineage.privacy.columns import is_plain, masks
from spark_atlas_bridge.lineage.privacy.events import masked

_ANY_RUN = Run("", 0)
_WORD = re.compile(r"`([^`]+)`|(\w+)")


class Admission:
    """`describe` gives what the store knows of a dataset."""

    def __init__(
        self, server: Server, selection: Selection, describe: Callable[[DatasetId], Dataset | None]
    ) -> None:
        self._server = server
        self._selection = selection
        self._describe = describe

    def facts(self, found: Iterable[Fact], sql: str, lacks_indirect: bool) -> list[Fact]:
        """`sql` is the process's last statement."""
        facts = [each for each in found if self._selection.takes(each.dataset)]
        last = max(facts, key=lambda each: (bool(each.lineage), each.run.at), default=None)
        admitted = {}
        for lineage in {each.lineage for each in facts if each.lineage}:
            is_last = lacks_indirect or (last and lineage == last.lineage)
            told = replace(lineage, sql=sql if is_last else "")
            admitted[lineage] = self._lineage(self._with_indirect(told) if lacks_indirect else told)
        return [each._replace(lineage=each.lineage and admitted[each.lineage]) for each in facts]

    def dataset(self, dataset: Dataset) -> Dataset:
        admitted = self._selection.route.admit(Describe(_ANY_RUN, masked(dataset)))
        assert isinstance(admitted, Describe), "only what the selection takes is described"
        return admitted.dataset

    def column(self, column: ColumnId) -> str | None:
        """Its name or its mask. None if the site leaves it out."""
        name = column.name
        if not is_plain(name):
            others = (each.name for each in self._server.with_column_names(column.dataset).columns)
            name = masks([name, *others])[name]
        return name if self.dataset(Dataset(column.dataset, (Column(name),))).columns else None

    def _lineage(self, lineage: Lineage) -> Lineage:
        named = (each for column in lineage.columns for each in (column.target, *column.sources))
        odd = {
            c.dataset
            for c in named
            if c.dataset.system is not System.HBASE and not is_plain(c.name)
        }
        described = tuple(map(self._server.with_column_names, sorted(odd)))
        write = Write(_ANY_RUN, masked(replace(lineage, datasets=described)))
        return self._selection.without_hidden_inputs(write).lineage.bare()

    def _with_indirect(self, lineage: Lineage) -> Lineage:
        """Any other column that the statement names may be one that it filters or joins by."""
        words = {quoted or bare for quoted, bare in _WORD.findall(lineage.sql.lower())}
        tables = filter(None, map(self._describe, lineage.inputs if words else ()))
        named = {
            ColumnId(t.id, n) for t in tables for c in t.columns if (n := c.name.lower()) in words
        }
        sources = {source for column in lineage.columns for source in column.sources}
        return replace(lineage, indirect=tuple(sorted(named - sources)))
