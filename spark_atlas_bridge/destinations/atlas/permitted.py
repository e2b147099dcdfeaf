"""Reads and saves all that the login may. Atlas forbids a whole request for one entity in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

from spark_atlas_bridge.delivery.permissions import isolate
from spark_atlas_bridge.destinations.atlas.client import ENTITIES_A_REQUEST, Client
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored
from spark_atlas_bridge.errors import Forbidden

Refusals = dict[Name, str]  # why each entity was forbidden

_SIBLINGS_TRIED = 3


def lookup(
    client: Client, names: Iterable[Name], detail: str = "minExtInfo"
) -> tuple[dict[Name, Stored], Refusals]:
    """As `Client.lookup`, and those that exist but may not be read."""
    found: dict[Name, Stored] = {}
    # In order of type, as each type is a request of its own that a refusal would have us repeat.
    in_order = sorted(dict.fromkeys(names), key=lambda name: name.type)
    hidden = isolate(in_order, lambda share: found.update(client.lookup(share, detail)))
    return found, {name: _reason(name, error) for name, error in hidden}


def fetch(client: Client, guids: Iterable[str]) -> tuple[list[Stored], Forbidden | None]:
    """As `Client.fetch`, and the refusal of one that may not be read."""
    found: list[Stored] = []
    hidden = dict(isolate(list(dict.fromkeys(guids)), lambda s: found.extend(client.fetch(s))))
    return found, next(iter(hidden.values()), None)


def save(
    client: Client,
    entities: Sequence[Entity],
    existing: Container[Name],
    barred: Mapping[Name, str],
) -> tuple[dict[Name, str], Refusals]:
    """As `Client.save`. Returns the guids, and the refusals together with `barred`.

    An entity shares the refusal of one that it links to, unless that is among the `existing`. It
    also shares that of its siblings once a few in a row were forbidden, since a policy against
    columns would otherwise cost a request for each.
    """
    guids: dict[Name, str] = {}
    refusals = dict(barred)
    in_a_row: Counter[object] = Counter()
    closed: dict[object, str] = {}

    def skip(entity: Entity) -> bool:
        if not refusals:
            return False
        ends = (end for link in entity.links.values() for end in link.names if end not in existing)
        reasons = (*map(refusals.get, ends), closed.get(_family(entity)))
        if reason := next(filter(None, reasons), None):
            refusals.setdefault(entity.name, reason)
        return bool(reason) or any(name in refusals for name in entity.after)

    def attempt(share: list[Entity]) -> None:
        guids.update(client.save_together(share))
        in_a_row.clear()

    for entity, error in isolate(entities, attempt, ENTITIES_A_REQUEST, skip):
        refusals[entity.name] = _reason(entity.name, error)
        in_a_row[family := _family(entity)] += 1
        if in_a_row[family] == _SIBLINGS_TRIED:
            closed[family] = refusals[entity.name]
    return guids, refusals


def _family(entity: Entity) -> object:
    """Equal for a table's columns, and for a process's."""
    parent = entity.links.get("table") or entity.links.get("process")
    return (entity.name.type, *parent.names) if parent else entity.name


def _reason(name: Name, error: Forbidden) -> str:
    return f"For the {name.type} {name.qualified}, {error}"
