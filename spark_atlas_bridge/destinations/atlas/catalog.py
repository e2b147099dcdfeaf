"""Makes sure that datasets are in Atlas, as a guest: what is there already is left alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas import (
    comments,
    hive,
    namesakes,
    permitted,
    processes,
    schemas,
    times,
)
from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.atlas.descriptions import Addition as Addition
from spark_atlas_bridge.destinations.atlas.descriptions import Description, best_known
from spark_atlas_bridge.destinations.atlas.layout import Layout, column_name, layout, spellings
from spark_atlas_bridge.destinations.atlas.namesakes import SPELLING
from spark_atlas_bridge.destinations.atlas.permitted import Refusals
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.atlas.times import Facts
from spark_atlas_bridge.destinations.datasets import is_foreign
from spark_atlas_bridge.destinations.entities import MADE_BY_US, Entity, Link, Name, Stored, is_ours
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import Forbidden, Refused
from spark_atlas_bridge.lineage import rule
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, System, TableType

_SCHEMA = ("type", "tableType", "location")


class Placed(NamedTuple):
    """Where datasets are in Atlas."""

    site: Site  # names them and their columns, apart from their namesakes
    names: dict[DatasetId, Name]
    stored: dict[Name, Stored]  # what was there before, children included
    guids: dict[Name, str]
    refusals: Refusals  # what the login may not read, create or update
    located: Sequence[Dataset] = ()  # the tables whose location was new to Atlas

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


def find_permitted(
    client: Client, site: Site, datasets: Iterable[DatasetId], in_full: bool = False
) -> Placed:
    """As `find`, but raises if the login may not read one."""
    placed = find(client, site, list(map(Dataset, dict.fromkeys(datasets))), in_full)
    if reason := next(filter(None, map(placed.barred, placed.names.values())), ""):
        raise Forbidden(reason)
    return placed


class Survey(NamedTuple):
    """What Atlas has of the datasets that some changes mention, before anything is saved."""

    known: list[Description]
    placed: Placed
    above: list[Entity]  # the databases and folders above the datasets that are missing
    found_above: dict[Name, Stored]
    hidden_above: Refusals

    def absent(self) -> set[DatasetId]:
        """The missing tables."""
        names, stored = self.placed.names, self.placed.stored
        return {e for e in names if e.system is System.TABLE and names[e] not in stored}


def survey(client: Client, site: Site, changes: Sequence[Addition]) -> Survey:
    known = best_known(changes)
    datasets = [each.dataset for each in known]
    placed = find(client, site, datasets, in_full=any(e.corrects or e.listed_at for e in known))
    if any(_has_dropped_column(e, placed) or _may_lie_elsewhere(e, placed) for e in known):
        placed = find(client, site, datasets, in_full=True)
    above = [
        parent
        for dataset in datasets
        if (name := placed.names[dataset.id]) not in placed.stored and name not in placed.refusals
        for parent in layout(Dataset(dataset.id), placed.site).above
    ]
    found, hidden = permitted.lookup(client, (each.name for each in above), "ignoreRelationships")
    return Survey(known, placed, above, {n: e for n, e in found.items() if not e.is_shell}, hidden)


def ensure(client: Client, survey: Survey) -> Placed:
    """Create what is missing, and bring our own up to date."""
    placed = survey.placed
    barred = _add_unlisted(client, placed, [each.dataset for each in survey.known])
    by_guid = {each.guid: each for each in placed.stored.values()}
    entities: list[Entity] = []
    constraints: list[Entity] = []
    located = []
    for description in survey.known:
        dataset = description.dataset
        plan = _plan(dataset, placed)
        if reason := placed.refusals.get(plan.entity.name):
            barred |= {each.name: reason for each in plan.own}
            continue
        for child in plan.children if description.partial else ():
            child.optional.pop("position", None)
        if plan.entity.name not in placed.stored and is_foreign(dataset.id):
            raise Refused(f"{dataset.id} is no longer in Atlas. Link to another entity.")
        needed = _needed(plan, placed.stored, by_guid, description)
        entities += (each for each in needed if each.name not in barred)
        located += [dataset for each in needed if each.attributes.get("location")]
        constraints += [each for each in plan.constraints if each.name not in placed.stored]
    # A parent that may not be read is there, and Atlas decides whether it may have a child.
    present = survey.found_above.keys() | survey.hidden_above.keys()
    parents = [_own_database(each) for each in survey.above if each.name not in present]
    # A folder can be both a dataset and a level above another one.
    wanted = {each.name: each for each in (*parents, *entities, *constraints)}
    existing = placed.stored.keys() | present
    guids, refusals = permitted.save(client, list(wanted.values()), existing, barred)
    return placed._replace(guids=placed.guids | guids, refusals=refusals, located=located)


def restated(dataset: Dataset, placed: Placed, facts: Facts) -> Entity:
    """A dataset's entity with other facts."""
    entity = _plan(dataset, placed).entity
    return _again(entity, placed.stored[entity.name], {}, facts)


def _own_database(parent: Entity) -> Entity:
    return replace(parent, facts=dict(MADE_BY_US)) if parent.name.type == "hive_db" else parent


def _has_dropped_column(known: Description, placed: Placed) -> bool:
    """Whether it names a column that is marked, of which Atlas has sent only the brief form."""
    columns = (ColumnId(known.dataset.id, name) for name in known.columns_at)
    names = filter(None, (column_name(each, placed.site) for each in columns))
    return any(
        each.is_brief and each.attributes.get("position") == schemas.NO_POSITION
        for each in filter(None, map(placed.stored.get, names))
    )


def _may_lie_elsewhere(known: Description, placed: Placed) -> bool:
    """Whether a table's storage is needed, of which Atlas has sent only the brief form."""
    name, kind = placed.names[known.dataset.id], known.dataset.type
    storage = placed.stored.get(hive.storage_name(name))
    if not (known.placed_at and storage and storage.is_brief and is_ours(placed.stored[name])):
        return False
    since = times.read(placed.stored[name].facts, schemas.PLACED)
    return not 0 < since <= known.placed_at if kind is TableType.EXTERNAL else bool(since)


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


def _needed(
    plan: Layout, stored: dict[Name, Stored], by_guid: dict[str, Stored], known: Description
) -> list[Entity]:
    owner = stored.get(plan.entity.name)
    as_guest = owner is not None and not is_ours(owner)
    unsigned = owner is not None and not as_guest and SPELLING not in owner.facts
    before = owner.facts if owner else MADE_BY_US | namesakes.facts(known.dataset.id)
    is_latest = known.at >= times.read(before, schemas.CHANGED)
    # Spark's word for a type counts only for its own tables, and only while nothing is newer.
    is_newer = max(known.used_at - 1, known.listed_at) >= max(
        times.read(before, schemas.CHANGED), 1
    )
    retypes = is_newer and not as_guest and known.dataset.id.system is System.TABLE
    listed_at = times.read(before, schemas.LISTED)
    children = []
    for entity in plan.children:
        used_at = known.columns_at.get(entity.required.get("name", "").lower())
        if (found := stored.get(entity.name)) is None:
            entity.facts |= comments.facts(entity, known.at) | (MADE_BY_US if as_guest else {})
            if used_at and rule.is_dropped(listed_at, used_at):  # from a write that arrives late
                entity.facts[times.DROPPED] = times.timestamp(listed_at)
                entity.optional["position"] = schemas.NO_POSITION
            children.append(entity)
        elif not as_guest or is_ours(found):
            facts = schemas.with_use(found.facts, used_at or 0)
            news = _news(entity, found, known.corrects and is_latest, retypes)
            if times.DROPPED in facts:
                news.pop("position", None)
            elif times.DROPPED in found.facts:
                news["position"] = entity.attributes.get("position", 0)
                facts = facts or dict(MADE_BY_US)  # as no facts would leave the old ones
            children += _update(entity, found, known, unsigned, news, facts)
    if owner:
        children += schemas.unlisted(owner, by_guid, known)
    if as_guest:
        return children

    # The flows that a drop carries to the table's folder may name the table, at the drop's time.
    facts = schemas.with_use(before, max(known.used_at - 1, known.listed_at, *known.cutoffs))
    if known.used_at and is_latest and any(e.name.type.endswith("_column") for e in children):
        facts = times.raised(facts, schemas.CHANGED, max(known.columns_at.values(), default=0))
        facts = times.raised(facts, schemas.LISTED, known.listed_at) if known.listed_at else facts
    storage = stored.get(hive.storage_name(plan.entity.name))
    was = (storage.attributes.get("location") or "") if storage else ""
    settled_at = max(times.read(before, schemas.CHANGED), times.cutoffs(before).definition)
    if not was and known.dataset.type is TableType.EXTERNAL and 0 < known.used_at < settled_at:
        for each in children:  # it may be where an earlier table of that name lay
            each.optional.pop("location", None)
    if storage and known.is_displaced and is_latest and schemas.PLACED in before:
        children = [each for each in children if each.name != storage.name]
        children.append(hive.without_location(plan.entity.name))
    sent = (each.attributes["location"] for each in children if "location" in each.attributes)
    if not (storage and storage.is_brief):
        facts = schemas.with_place(facts, known, was, next(sent, was))
    if any(known.cutoffs) and not (owner and processes.attached([owner])):  # else those keep them
        facts = times.with_cutoffs(facts, rule.latest([times.cutoffs(facts), known.cutoffs]))
    if owner is None:
        plan.entity.facts = facts | comments.facts(plan.entity, known.at)
        return [plan.entity, *children]
    news = _news(plan.entity, owner, known.corrects and is_latest, retypes)
    return [*_update(plan.entity, owner, known, unsigned, news, facts), *children]


def _update(
    entity: Entity, found: Stored, known: Description, unsigned: bool, news: Json, facts: Facts
) -> Iterator[Entity]:
    if not found.is_brief and comments.is_due(entity, found, known.at, known.corrects, unsigned):
        news["comment"] = entity.attributes["comment"]
        facts = facts | comments.facts(entity, known.at)
    if news or facts != found.facts:
        yield _again(entity, found, news, facts if facts != found.facts else {})


def _again(entity: Entity, found: Stored, news: Json, facts: Facts) -> Entity:
    """Atlas wants the mandatory attributes and the parent again, so they go as they are."""
    required = {k: found.attributes.get(k) or value for k, value in entity.required.items()}
    links = {
        key: Link(next((end["relationshipType"] for end in found.related(key)), kind), to)
        for key, (kind, to) in entity.links.items()
    }
    return Entity(found.name, required, news, links, facts)


def _news(entity: Entity, found: Stored, corrects: bool, retypes: bool) -> Json:
    """A job fills blanks and follows the schema. A catalog corrects all but a steward's owner."""
    return {
        key: value
        for key, value in entity.attributes.items()
        if isinstance(value, str | int)
        and key != "comment"
        and (not found.is_brief or key in found.attributes)
        and value not in ("", found.attributes.get(key))
        and (
            _is_blank(found.attributes.get(key))
            or (corrects and key != "owner")
            or (retypes and key in _SCHEMA)
        )
    }


def _is_blank(value: object) -> bool:
    """Atlas stores 0 for a number or a date that it was not given."""
    return not value and value is not False
