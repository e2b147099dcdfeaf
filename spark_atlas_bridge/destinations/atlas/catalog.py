"""Makes sure that datasets are in Atlas, as a guest: what is there already is left alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import comments, namesakes, permitted
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.descriptions import Description, best_known
from spark_atlas_bridge.destinations.atlas.entities import (
    MADE_BY_US,
    Entity,
    Json,
    Link,
    Name,
    Stored,
    is_ours,
)
from spark_atlas_bridge.destinations.atlas.layout import Layout, is_foreign, layout, spellings
from spark_atlas_bridge.destinations.atlas.namesakes import SPELLING
from spark_atlas_bridge.destinations.atlas.permitted import Refusals
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.errors import Refused
from spark_atlas_bridge.lineage.events import Describe, Write
from spark_atlas_bridge.lineage.model import Dataset, DatasetId


class Placed(NamedTuple):
    """Where datasets are in Atlas."""

    site: Site  # names them and their columns, apart from their namesakes
    names: dict[DatasetId, Name]
    stored: dict[Name, Stored]  # what was there before, children included
    guids: dict[Name, str]
    refusals: Refusals  # what the login may not read, create or update

    def barred(self, name: Name) -> str:
        """Why nothing can be linked to an entity, or ""."""
        return "" if name in self.guids else self.refusals.get(name, "")

    def refusal(self, dataset: Dataset) -> str:
        """Why some of the dataset's entities were not saved, or ""."""
        if not self.refusals:
            return ""
        names = (entity.name for entity in _plan(dataset, self).own)
        return next(filter(None, map(self.refusals.get, names)), "")


def find(client: Client, site: Site, datasets: Sequence[Dataset], in_full: bool = False) -> Placed:
    """Look datasets up. A shell, which Atlas makes of a dangling reference, counts as missing."""
    every = (name for dataset in datasets for name in namesakes.candidates(dataset, site))
    found, hidden = permitted.lookup(client, every, "" if in_full else "minExtInfo")
    found = {name: each for name, each in found.items() if not each.is_shell}
    stored = {each.name: each for each in found.values()}
    site = namesakes.told_apart(datasets, stored, site)
    names = {}
    for dataset in datasets:
        spelt = spellings(dataset.id, site)
        readable = (found[name].name for name in spelt if name in found)
        names[dataset.id] = next(readable, None) or next(filter(hidden.get, spelt), spelt[0])
    return Placed(site, names, stored, {name: each.guid for name, each in stored.items()}, hidden)


def site_for(client: Client, site: Site, datasets: Iterable[DatasetId]) -> Site:
    """`Placed.site`, with no request for datasets that can have no namesake."""
    doubtful = [Dataset(each) for each in datasets if namesakes.can_collide(each, site)]
    return find(client, site, doubtful).site


def ensure(client: Client, site: Site, changes: Sequence[Write | Describe]) -> Placed:
    """Create what is missing of all that `changes` mention, and bring our own up to date."""
    known = best_known(changes)
    datasets = [each.dataset for each in known]
    placed = find(client, site, datasets, in_full=any(each.corrects for each in known))
    barred = _add_unlisted(client, placed, datasets)
    above: list[Entity] = []
    entities: list[Entity] = []
    constraints: list[Entity] = []
    for description in known:
        dataset = description.dataset
        plan = _plan(dataset, placed)
        if reason := placed.refusals.get(plan.entity.name):
            barred |= {each.name: reason for each in plan.own}
            continue
        for child in plan.children if description.partial else ():
            child.optional.pop("position", None)
        if plan.entity.name not in placed.stored:
            if is_foreign(dataset.id):
                raise Refused(f"{dataset.id} is no longer in Atlas. Link to another entity.")
            above += plan.above
            plan.entity.facts = MADE_BY_US | namesakes.facts(dataset.id)
        entities += (e for e in _needed(plan, placed.stored, description) if e.name not in barred)
        constraints += [each for each in plan.constraints if each.name not in placed.stored]
    # A folder can be both a dataset and a level above another one.
    wanted = {each.name: each for each in (*missing(client, above), *entities, *constraints)}
    existing = placed.stored.keys() | ({each.name for each in above} - wanted.keys())
    guids, refusals = permitted.save(client, list(wanted.values()), existing, barred)
    return placed._replace(guids=placed.guids | guids, refusals=refusals)


def _add_unlisted(client: Client, placed: Placed, datasets: Sequence[Dataset]) -> Refusals:
    """A subtype may hold children by a relationship of its own, which Atlas's reply leaves out.

    This adds them to `placed`, and returns the refusals of those that may not be read.
    """
    owners = ((each, placed.stored.get(placed.names[each.id])) for each in datasets)
    unlisted = (
        child.name
        for dataset, owner in owners
        if owner and owner.json["typeName"] != owner.name.type
        for child in _plan(dataset, placed).children
        if child.name not in placed.stored
    )
    found, hidden = permitted.lookup(client, unlisted)
    whole = {name: each for name, each in found.items() if not each.is_shell}
    placed.stored.update(whole)
    placed.guids.update((name, each.guid) for name, each in whole.items())
    return hidden


def missing(client: Client, parents: Sequence[Entity]) -> list[Entity]:
    """A parent that may not be read is there, and Atlas decides whether it may have a child."""
    found, hidden = permitted.lookup(client, (e.name for e in parents), "ignoreRelationships")
    present = hidden.keys() | {name for name, each in found.items() if not each.is_shell}
    return [each for each in parents if each.name not in present]


def _plan(dataset: Dataset, placed: Placed) -> Layout:
    plan = layout(dataset, placed.site)
    plan.entity.name = placed.names[dataset.id]
    return plan


def _needed(plan: Layout, stored: dict[Name, Stored], description: Description) -> Iterator[Entity]:
    owner = stored.get(plan.entity.name)
    as_guest = owner is not None and not is_ours(owner)
    unsigned = owner is not None and not as_guest and SPELLING not in owner.facts
    for entity in (plan.entity, *plan.children):
        if (found := stored.get(entity.name)) is None:
            entity.facts |= comments.facts(entity, description.at) | (
                MADE_BY_US if as_guest else {}
            )
            yield entity
        elif not as_guest or is_ours(found):
            yield from _update(entity, found, description, unsigned)


def _update(
    entity: Entity, found: Stored, description: Description, unsigned: bool
) -> Iterator[Entity]:
    """Atlas wants the mandatory attributes and the parent again, so they go as they are."""
    _, at, corrects, _ = description
    news, facts = _news(entity, found, corrects), {}
    if not found.is_brief and comments.is_due(entity, found, at, corrects, unsigned):
        news["comment"] = entity.attributes["comment"]
        facts = found.facts | comments.facts(entity, at)
    if news:
        required = {k: found.attributes.get(k) or value for k, value in entity.required.items()}
        links = {
            key: Link(next((end["relationshipType"] for end in found.related(key)), kind), to)
            for key, (kind, to) in entity.links.items()
        }
        yield Entity(found.name, required, news, links, facts)


def _news(entity: Entity, found: Stored, corrects: bool) -> Json:
    """A job only fills blanks. A catalog also corrects, but for what a steward may have typed."""
    return {
        key: value
        for key, value in entity.attributes.items()
        if isinstance(value, str | int)
        and key != "comment"
        and (not found.is_brief or key in found.attributes)
        and value not in ("", found.attributes.get(key))
        and (_is_blank(found.attributes.get(key)) or (corrects and key != "owner"))
    }


def _is_blank(value: object) -> bool:
    """Atlas stores 0 for a number or a date that it was not given."""
    return not value and value is not False
