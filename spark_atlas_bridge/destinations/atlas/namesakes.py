"""Keeps apart the datasets and columns to which the hooks' rules give one qualified name.

Those rules fold case (`file:/Data`, `file:/data`) and join with dots (`a.b`.c, a.`b.c`). Whichever
is in Atlas first keeps the usual name, so hooks meet it and nothing that is there moves. The other
gets a mark, as `Site.parts` spells it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from spark_atlas_bridge.destinations.atlas.layout import (
    column_name,
    exact_path,
    identify,
    name_of,
    spellings,
)
from spark_atlas_bridge.destinations.atlas.site import Site
from spark_atlas_bridge.destinations.entities import Name, Stored, fact, is_ours
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import ColumnId, Dataset, DatasetId, System

SPELLING = "bridgeSpelling"  # a custom attribute, which tells whose entity it is
_DOTTED = (System.TABLE, System.RDBMS)


def facts(dataset: DatasetId) -> dict[str, str]:
    return {SPELLING: fact(_spelling(dataset))}


def can_collide(dataset: DatasetId, site: Site) -> bool:
    if dataset.system in _DOTTED:
        return len(_segments(*dataset.parts)) > 2
    upper, lower = (dataset._replace(parts=(letter,) * len(dataset.parts)) for letter in "Aa")
    return upper != lower and name_of(upper, site) == name_of(lower, site)


def candidates(dataset: Dataset, site: Site) -> Iterator[Name]:
    """The names that it may have, and those of the tables that may hold its columns' names."""
    yield from spellings(dataset.id, site)
    if can_collide(dataset.id, site):
        yield from spellings(dataset.id, _marking(dataset.id, site))
    if dataset.id.system in _DOTTED:
        own = _segments(*dataset.id.parts)
        dotted = (column.name.lower() for column in dataset.columns if "." in column.name)
        for segments in (own, *(own + _segments(name) for name in dotted)):
            for length in range(2, len(segments)):
                yield name_of(dataset.id._replace(parts=segments[:length]), site)


def told_apart(datasets: Sequence[Dataset], stored: Mapping[Name, Stored], site: Site) -> Site:
    """The site that marks those whose usual name is another's. `stored` has the `candidates`."""
    site = replace(site, marked=frozenset(_displaced_datasets(datasets, stored, site)))
    return replace(site, marked=site.marked | set(_displaced_columns(datasets, stored, site)))


def identify_entity(entity: Stored, site: Site) -> DatasetId:
    """As `identify`, with the spelling that the qualified name has lost."""
    guess = identify(entity.name, site)
    for exact in (_parsed(text, guess) for text in _spellings_on(entity, guess)):
        if entity.name in (*spellings(exact, site), *spellings(exact, _marking(exact, site))):
            return exact
    return guess


def _spelling(dataset: DatasetId) -> str:
    """A text that differs between namesakes, but only in case and backquotes."""
    if dataset.system in _DOTTED:
        return ".".join(f"`{part}`" if "." in part else part for part in dataset.parts)
    return str(dataset) if dataset.system is System.PATH else ":".join(dataset.parts)


def _parsed(spelling: str, like: DatasetId) -> DatasetId:
    if like.system in _DOTTED:
        parts = tuple(part.strip("`") for part in re.findall(r"`[^`]*`|[^.]+", spelling))
        return like._replace(parts=parts or like.parts)
    return naming.kafka_topic(spelling) if like.system is System.KAFKA else exact_path(spelling)


def _spellings_on(entity: Stored, dataset: DatasetId) -> Iterator[str]:
    """What an entity with the dataset's name may stand for, the surest first."""
    # The hooks, and release 0.1.0, leave the spelling only in an attribute.
    attributes = entity.attributes
    texts = (entity.facts.get(SPELLING), attributes.get("path"), attributes.get("topic"))
    yield from map(str, filter(None, texts))
    if dataset.system in _DOTTED and is_ours(entity):
        name = attributes.get("name", "")
        above, found, rest = ".".join(dataset.parts).rpartition(f".{name}")
        if found and not rest and name != dataset.parts[-1]:
            yield _spelling(dataset._replace(parts=(*above.split("."), name)))


def _is_anothers(entity: Stored, dataset: DatasetId) -> bool:
    """A spelling that differs in more was cut or edited, or is from before a hook's rename."""
    ours = _spelling(dataset)
    alike = (text for text in _spellings_on(entity, dataset) if _folded(text) == _folded(ours))
    return next(alike, ours) != ours


def _displaced_datasets(
    datasets: Sequence[Dataset], stored: Mapping[Name, Stored], site: Site
) -> Iterator[DatasetId]:
    claims: dict[Name, DatasetId] = {}
    for dataset in (each.id for each in datasets if can_collide(each.id, site)):
        usual = spellings(dataset, site)
        entity = next(filter(None, map(stored.get, usual)), None)
        if any(name in stored for name in spellings(dataset, _marking(dataset, site))) or (
            _is_anothers(entity, dataset)
            if entity
            else claims.setdefault(usual[0], dataset) != dataset
        ):
            yield dataset


def _displaced_columns(
    datasets: Sequence[Dataset], stored: Mapping[Name, Stored], site: Site
) -> Iterator[ColumnId]:
    at_risk = [
        ColumnId(dataset.id, column.name.lower())
        for dataset in datasets
        if dataset.id.system in _DOTTED
        for column in dataset.columns
        if "." in column.name or can_collide(dataset.id, site)
    ]
    tables = {each: name_of(each, site) for each in {column.dataset for column in at_risk}}
    owners = {
        end["guid"]: table.name
        for table in (stored.values() if at_risk else ())
        if table.name.type in ("hive_table", "rdbms_table")
        for end in (*table.related("columns"), *table.related("partitionKeys"))
    }
    claims: dict[Name | None, Name] = {
        name: owners[e.guid] for name, e in stored.items() if e.guid in owners
    }
    for column in at_risk:
        table = tables[column.dataset]
        if (
            column_name(column, _marking(column, site)) in stored
            or claims.setdefault(column_name(column, site), table) != table
        ):
            yield column


def _marking(what: DatasetId | ColumnId, site: Site) -> Site:
    return replace(site, marked=site.marked | {what})


def _segments(*parts: str) -> tuple[str, ...]:
    return tuple(".".join(parts).split("."))


def _folded(text: str) -> str:
    return text.replace("`", "").lower()
