"""The new ways by which a change makes a value readable. Each version fills a store of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spark_atlas_bridge.answers import exposure, names
from spark_atlas_bridge.answers.exposure.listing import Holder
from spark_atlas_bridge.api import questions
from spark_atlas_bridge.backfill.intake import Backfill
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.lineage.events import Read, Run
from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.repository.breaks import Finding
from spark_atlas_bridge.repository.reading import Result
from spark_atlas_bridge.repository.scripts import Script
from spark_atlas_bridge.repository.version import Statement
from spark_atlas_bridge.settings import Settings, load
from spark_atlas_bridge.settings.routing import UNFILTERED
from spark_atlas_bridge.sql import Unreadable
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.processes import Scope

_SHOWN = ("readable", "unknown")


class Trial:
    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        self.datasets: set[str] = set()
        self.edges: dict[tuple[str, str], tuple[str, int]] = {}  # that keep a value readable
        self._concealers = load(settings).concealers
        self._store = Store(path)
        own = replace(Settings(), concealers=self._concealers)
        self._backfill = Backfill(self._store, UNFILTERED, own)

    def take(self, script: Script, result: Result) -> None:
        outcomes = [each for each in result.outcomes if not isinstance(each, Unreadable | Read)]
        self._backfill.add(outcomes, Run(script.job, 1))
        self._backfill.end()
        for write in (each for each in outcomes if isinstance(each, Lineage)):
            self.datasets.update(map(str, (write.output, *write.inputs)))
            for column in write.columns:
                for each in (s for s in column.strands() if s.effect.kind == "readable"):
                    self.edges[str(each.source), str(column.target)] = script.job, write.line

    def holders(self, asked: Sequence[str]) -> tuple[set[str], list[Holder]]:
        """Also gives those of the names that this version knows."""
        self._backfill.save()
        with self._store as store:
            starts = {}
            for name in asked:
                with suppress(names.UnknownName):
                    starts[name] = names.find(store, name, None)
            nodes = list(dict.fromkeys(starts.values()))
            found = (
                exposure.exposure(store, Scope(), nodes, self._concealers, []) if nodes else None
            )
        if found is not None and not found.is_complete:
            raise BridgeError("The value reaches too many places to follow. Watch fewer columns.")
        return set(starts), [each for each in found or () if each.state in _SHOWN]


def new_ways(
    trials: Sequence[Trial],
    columns: Sequence[str],
    tags: Sequence[str],
    site: Mapping[str, Any] | None,
    statements: Sequence[Statement],
) -> Iterator[Finding]:
    """The site says where else the value lies, as other jobs may have carried it there."""
    if tags and site is None:
        raise UsageError(
            "Tags are in the site's store. Give --store or --collector, or a --column."
        )
    old, new = trials
    elsewhere = list(questions.exposure(tag=tags, **site)) if tags and site is not None else []
    known = set()
    for name in columns if site is not None else ():
        with suppress(names.UnknownName):
            elsewhere += questions.exposure(name, **site or {})
            known.add(name)
    # What the repository itself writes is judged by its statements, unless the value starts there.
    written = {str(each.output) for each in statements if each.inputs}
    starts = [
        e for e in elsewhere if e.state in _SHOWN and e.dataset in old.datasets | new.datasets
    ]
    asked = [*columns, *(e.name for e in starts if len(e.path) < 2 or e.dataset not in written)]
    (had, before), (has, after) = old.holders(asked), new.holders(asked)
    if unknown := set(columns) - known - had - has:
        raise UsageError(f"Nothing knows the column {min(unknown)}. Write it as db.table.column.")
    places = {(str(each.output), each.job): each for each in statements}
    states = {each.name: each.state for each in before}

    def finding(holder: Holder, reason: str, job: str) -> Finding:
        at = places.get((holder.dataset, job))
        return Finding(holder.name, reason, False, "exposure", job, "", *at[1:3] if at else ())

    for holder in (each for each in after if len(each.path) > 1):
        if states.get(holder.name) not in (holder.state, "readable"):
            way = " → ".join(each.name for each in holder.path)
            how = "becomes readable" if holder.state == "readable" else "may become readable"
            yield finding(holder, f"it {how}: {way}", holder.path[-1].job)
    was, now = ({f"{e.dataset}.{e.column}": e for e in found} for found in (before, after))
    for (source, target), (job, _) in new.edges.items():
        is_old = (source, target) in old.edges and source in was
        if source in now and target in now and target in was and source != target and not is_old:
            yield finding(now[target], f"it is also readable from {source} now", job)
