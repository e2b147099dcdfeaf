"""What became of tables, where no entity under their name can say so.

A write that arrives late must meet these. Each note is a `ddl`, which needs no table: one for each
name that a table has left, and one for each database's drops that found nothing to mark.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from spark_atlas_bridge.destinations.atlas import mappings, permitted
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.moves import Departure
from spark_atlas_bridge.destinations.atlas.site import DDL, Site
from spark_atlas_bridge.destinations.entities import MADE_BY_US, Entity, Name, Stored, fact
from spark_atlas_bridge.destinations.texts import digest
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import Change, Drop, Rename, Run, Truncate, subject
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.lineage.rule import Cutoffs

_LEFT = "bridgeLeft"  # and the time
_ENDED = "bridgeEnded"  # and a digest of the table's name
_MOST_DEPARTURES = 10
_MOST_ENDINGS = 4
_MOST_TABLES = 100
_TRUNCATE, _DROP, _DISLOCATION = "t", "d", "l"  # each follows its time
_ENDINGS: dict[str, Callable[[Run, DatasetId], Drop | Truncate]] = {
    _TRUNCATE: Truncate,
    _DROP: Drop,
    _DISLOCATION: partial(Drop, keeps_rows=True),
}
_ABOUT_ENDINGS = "-- Recent drops and truncates, for lineage that arrives late."


class Notes:
    """Reads each at most once. A login that may not read or write them does without."""

    def __init__(self, client: Client, site: Site) -> None:
        self._client = client
        self._site = site
        self._found: dict[Name, Stored | None] = {}
        self._facts: dict[Name, dict[str, str]] = {}

    def load(self, tables: Iterable[DatasetId]) -> None:
        noted = filter(self._is_noted, tables)
        names = (name for each in noted for name in (self._own(each), self._shared(each)))
        unread = [name for name in names if name not in self._found]
        found, _ = permitted.lookup(self._client, unread, "ignoreRelationships")
        self._found |= {name: found.get(name) for name in unread}
        self._facts |= {name: each.facts for name, each in found.items()}

    def departures(self, table: DatasetId) -> list[Departure]:
        """The earliest comes first."""
        return [each for each in self._all(table) if each.to != table]

    def returns(self, table: DatasetId) -> list[Departure]:
        """Its rows were copied to another table, which has taken its name since."""
        return [each for each in self._all(table) if each.to == table]

    def at(self, table: DatasetId, left: int) -> Departure | None:
        return next((each for each in self.departures(table) if each.left == left), None)

    def next(self, table: DatasetId, at: int) -> Departure | None:
        """The first departure after that time."""
        return next((each for each in self.departures(table) if each.left > at), None)

    def endings(self, table: DatasetId) -> list[Drop | Truncate]:
        """When it is noted to have been emptied, or to have left. The earliest comes first."""
        left = {each.left: _DROP for each in self.departures(table) if not each.refilled}
        return [
            _ENDINGS[kind](Run("", at, job_is_certain=True), table)
            for at, kind in sorted((self._moments(table) | left).items())
        ]

    def after(self, table: DatasetId, at: int) -> list[Drop | Truncate]:
        return [each for each in self.endings(table) if each.run.at > at]

    def departure(self, change: Rename, known: Iterable[Cutoffs] = ()) -> Departure:
        """`known` are the cutoffs that the table's entity and processes show."""
        table, left = change.old, change.left_at or change.run.at
        every = [*known, *map(rule.cutoffs_of, self.endings(table))]
        for each in self.departures(table):
            every += [Cutoffs(each.since, each.born), Cutoffs(each.left, each.left)]
        since, born = (
            max(t for t in at if t < left or not t) for at in zip(Cutoffs(), *every, strict=True)
        )
        return Departure(left, since, born, change.run.at, change.refilled, change.new)

    def add(self, table: DatasetId, run: Run, departure: Departure) -> None:
        text, name = json.dumps(departure[1:]), self._own(table)
        if not self._is_noted(table) or fact(text) != text or departure in self._all(table):
            return
        latest = {each.left: each for each in (*self._all(table), departure)}
        kept = sorted(latest.values())[-_MOST_DEPARTURES:]
        facts = {f"{_LEFT}{each.left}": json.dumps(each[1:]) for each in kept}
        is_drop = departure.to.system is System.PATH
        sql = f"DROP TABLE {table}" if is_drop else f"ALTER TABLE {table} RENAME TO {departure.to}"
        entity = self._entity(name, sql, replace(run, at=departure.left), facts)
        permitted.save(self._client, [entity], (), {})

    def add_endings(self, changes: Sequence[Change]) -> None:
        """Of changes that remove rows, and whose time nothing else would keep."""
        self.load(map(subject, changes))
        entities = {}
        for change in changes:
            table, (rows, defined) = subject(change), rule.cutoffs_of(change)
            at = max(rows, defined)
            if not self._is_noted(table) or any(e.run.at == at for e in self.endings(table)):
                continue
            kind = _TRUNCATE if not defined else _DROP if rows else _DISLOCATION
            latest = sorted((self._moments(table) | {at: kind}).items())[-_MOST_ENDINGS:]
            text = " ".join(f"{at}{kind}" for at, kind in reversed(latest))
            name = self._shared(table)
            facts = {k: v for k, v in self._of(table, name).items() if k.startswith(_ENDED)}
            by_age = sorted((facts | {_key(table): text}).items(), key=lambda each: each[1])
            facts = dict(by_age[-_MOST_TABLES:])
            entities[name] = self._entity(name, _ABOUT_ENDINGS, change.run, facts)
        permitted.save(self._client, list(entities.values()), (), {})

    def _all(self, table: DatasetId) -> list[Departure]:
        try:
            return sorted(
                Departure._make(
                    (int(key.removeprefix(_LEFT)), *rest, mappings.dataset_from_json(to))
                )
                for key, text in self._of(table, self._own(table)).items()
                if key.startswith(_LEFT)
                for *rest, to in [json.loads(text)]
            )
        except (ValueError, TypeError):  # a steward has edited it
            return []

    def _moments(self, table: DatasetId) -> dict[int, str]:
        text = self._of(table, self._shared(table)).get(_key(table), "")
        found = re.findall(rf"(\d{{1,18}})([{''.join(_ENDINGS)}])", text)
        return {int(at): kind for at, kind in found}

    def _entity(self, name: Name, sql: str, run: Run, facts: dict[str, str]) -> Entity:
        """An existing note keeps its text."""
        self._facts[name] = facts
        required = {
            "queryText": sql,
            "execTime": run.at,
            "userName": run.user,
            "serviceType": "spark",
        }
        if stored := self._found[name]:
            required = {key: stored.attributes.get(key) or each for key, each in required.items()}
        return Entity(name, required, facts=MADE_BY_US | facts)

    def _of(self, table: DatasetId, name: Name) -> dict[str, str]:
        self.load([table])
        return self._facts.get(name, {}) if self._is_noted(table) else {}

    def _is_noted(self, dataset: DatasetId) -> bool:
        return dataset.system is System.TABLE and self._site.has(DDL)

    def _own(self, table: DatasetId) -> Name:
        return self._site.name(DDL, f"spark:{'.'.join(self._site.parts(table))}:left")

    def _shared(self, table: DatasetId) -> Name:
        return self._site.name(DDL, f"spark:{'.'.join(table.parts[:-1]) or 'default'}:ended")


def _key(table: DatasetId) -> str:
    return _ENDED + digest(table.parts)
