"""A site's own functions that conceal a value, which the setting `concealers` names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.events import Event, Read, Write
from spark_atlas_bridge.lineage.model import ColumnLineage, Lineage
from spark_atlas_bridge.lineage.uses import Use

_E = TypeVar("_E", bound=Event)


def effect_of(effect: Effect, function: str, concealers: Sequence[str]) -> Effect:
    """A concealer counts as encryption, since another function may undo it."""
    is_named = effect is Effect.OPENED and any(_is_same(function, each) for each in concealers)
    return Effect.ENCRYPTED if is_named else effect


def in_event(event: _E, concealers: Sequence[str]) -> _E | Write:
    if concealers and isinstance(event, Write):
        return replace(event, lineage=applied(event.lineage, concealers))
    return event


def in_read(read: Read, concealers: Sequence[str]) -> Read:
    if not concealers:
        return read
    accesses = (
        each._replace(uses=tuple(in_use(use, concealers) for use in each.uses))
        for each in read.accesses
    )
    return replace(read, accesses=tuple(accesses))


def in_use(use: Use, concealers: Sequence[str]) -> Use:
    effect = effect_of(Effect.OPENED, use.function, concealers)
    return use if effect is Effect.OPENED else use._replace(how=effect.value, function="")


def applied(lineage: Lineage, concealers: Sequence[str]) -> Lineage:
    """Applying them again changes nothing."""

    def concealed(column: ColumnLineage) -> ColumnLineage:
        fields = {
            each._replace(effect=effect, function="") if effect is not each.effect else each
            for each in column.fields
            for effect in [effect_of(each.effect, each.function, concealers)]
        }
        return column._replace(fields=tuple(sorted(fields)))

    return replace(lineage, columns=tuple(map(concealed, lineage.columns)))


def _is_same(one: str, other: str) -> bool:
    """Either may leave out the database or the catalog."""
    parts = (reversed(each.replace("`", "").lower().split(".")) for each in (one, other))
    return bool(one) and all(mine == theirs for mine, theirs in zip(*parts, strict=False))
