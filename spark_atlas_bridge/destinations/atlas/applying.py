"""Applies changes to Atlas, and with them what follows from other drivers' lineage there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from spark_atlas_bridge.delivery.permissions import isolate
from spark_atlas_bridge.destinations.atlas import (
    catalog,
    endings,
    latecomers,
    locations,
    outdated,
    renaming,
    retiring,
    strays,
    tracing,
    writes,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.departures import Notes
from spark_atlas_bridge.destinations.atlas.descriptions import Addition
from spark_atlas_bridge.destinations.atlas.moves import Moved
from spark_atlas_bridge.destinations.atlas.processes import Inferred
from spark_atlas_bridge.destinations.atlas.site import OPTIONAL_TYPES, Site
from spark_atlas_bridge.destinations.dispatch import dispatch
from spark_atlas_bridge.destinations.entity_api import MissingReference, UnknownType
from spark_atlas_bridge.errors import Forbidden
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.events import (
    Change,
    Describe,
    Drop,
    Remove,
    Rename,
    RenameColumn,
    Retire,
    Truncate,
    Withdraw,
    Write,
    mentions,
    subject,
)
from spark_atlas_bridge.lineage.model import DatasetId

_DEEPEST = 12  # changes that follow from changes; a chain of renames adds one for each


class Batch:
    def __init__(self, client: Client, site: Site, depth: int = 0) -> None:
        self._client = client
        self._site = site
        self._depth = depth
        self._reasons: dict[Change, str] = {}
        self._nothing_ended: set[DatasetId] = set()  # in what the step before has written

    def apply(self, changes: Sequence[Change]) -> dict[Change, str]:
        """Returns why each change was forbidden, of those that were."""
        client, site = self._client, self._site
        steps: dict[tuple[type, ...], Callable[[list[Any]], object]] = {
            (Write, Inferred, Moved, Describe, Truncate): self._add,
            (Drop,): lambda drops: endings.drop(client, site, drops, self._follow),
            (Rename, RenameColumn): self._rename,
            (Withdraw,): partial(endings.withdraw, client, site),
            (Retire,): self._retire,
            (Remove,): partial(retiring.remove, client, site),
        }
        handlers = {kinds: partial(self._isolating, step) for kinds, step in steps.items()}
        dispatch(changes, {kind: each for kinds, each in handlers.items() for kind in kinds})
        return self._reasons

    def _isolating(self, step: Callable[[list[Any]], object], alike: list[Change]) -> None:
        if not isinstance(alike[0], Retire):
            self._nothing_ended = set()
        for change, error in isolate(alike, partial(self._adapting, step)):
            self._reasons[change] = str(error)

    def _adapting(self, step: Callable[[list[Any]], object], alike: list[Change]) -> object:
        """Every step starts by looking, so it can start again when the server is not as thought."""
        looked_again = False
        while True:
            try:
                return step(alike)
            except UnknownType as error:
                news = set(filter(error.names, OPTIONAL_TYPES)) - self._site.missing_types
                if not news:
                    raise
                self._site.missing_types.update(news)
            except MissingReference:
                if looked_again:
                    raise
                looked_again = True

    def _follow(self, changes: Sequence[Change]) -> None:
        """A refusal of one of these is that of the change which they follow from."""
        if changes and self._depth < _DEEPEST:
            for reason in Batch(self._client, self._site, self._depth + 1).apply(changes).values():
                raise Forbidden(reason)

    def _retire(self, changes: Sequence[Retire]) -> None:
        due = [each for each in changes if each.dataset not in self._nothing_ended]
        retiring.retire(self._client, self._site, due)

    def _rename(self, changes: Sequence[Rename | RenameColumn]) -> None:
        for change in changes:
            if isinstance(change, Rename):
                renaming.rename(self._client, self._site, change, self._follow)
            else:
                renaming.rename_column(self._client, self._site, change)

    def _take_back(self, notes: Notes, late: Iterable[Change]) -> None:
        for each in late:
            cutoffs = rule.cutoffs_of(each)
            strays.take_back(self._client, self._site, notes, subject(each), cutoffs, self._follow)

    def _add(self, changes: Sequence[Addition]) -> None:
        client, site = self._client, self._site
        survey = catalog.survey(client, site, changes)
        notes = Notes(client, site)
        if displaced := locations.displaced(survey.placed, changes, notes):
            dropped_at = min(each.run.at for each in displaced)
            self._follow([*(each for each in changes if each.run.at < dropped_at), *displaced])
            changes = [each for each in changes if each.run.at >= dropped_at]
            survey, notes = catalog.survey(client, site, changes), Notes(client, site)
        absent = survey.absent()
        notes.load(survey.placed.names if absent else ())
        if (redirected := latecomers.redirected(changes, notes, survey.placed, absent)) != list(
            changes
        ):
            self._follow(redirected)
            self._take_back(notes, (each for each in changes if each not in redirected))
            return
        placed = catalog.ensure(client, survey)
        inflows, reasons = writes.record(client, placed, changes)
        for each in changes:
            if isinstance(each, Describe) and (reason := placed.refusal(each.dataset)):
                reasons[each] = reason
        self._reasons |= reasons
        arrived = [each for each in changes if each not in reasons] if reasons else changes
        written = [each for each in arrived if isinstance(each, Write)]
        self._nothing_ended = {
            dataset
            for dataset in {each.lineage.output for each in written}
            for name in [placed.names[dataset]]
            if retiring.is_needless(inflows[name], placed.stored.get(name))
        }
        old = [
            *outdated.misplaced(client, site, placed, written),
            *outdated.dated(client, placed, inflows),
        ]
        endings.withdraw_found(client, placed, old)
        notes.add_endings(latecomers.unkept(arrived, placed, inflows))
        late = latecomers.suspects(arrived, placed, inflows)
        notes.load(name for each in late for name in mentions(each))
        self._take_back(notes, late)
        self._follow(latecomers.caught_up(late, notes, placed, inflows))
        for each in latecomers.refills(arrived, placed):
            self._follow(strays.views(client, site, notes, subject(each), each.run.at))
        if client.rehearsal is None:  # these go by what was just saved
            self._follow(locations.mirrored(client, placed, inflows, arrived))
            self._follow(tracing.outdated_readers(client, placed, inflows))
