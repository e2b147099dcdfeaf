"""Entities of Atlas and Purview, as we send them (`Entity`) and as we find them (`Stored`)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spark_atlas_bridge.destinations.texts import Json, cut

MADE_BY_US = {"createdWith": "spark-atlas-bridge"}

# In UTF-8 bytes. Past about 32 KB, HBase storage answers with a 500 that no retry cures.
_LONGEST_TEXT = 32_000
_LONGEST_NAME = 1_500  # still fits a lookup's URL once percent-encoded
_LONGEST_FACT = 500


class Name(NamedTuple):
    """An entity's identity in Atlas. Build one with `named`."""

    type: str
    qualified: str


def named(type_name: str, qualified: str) -> Name:
    return Name(type_name, cut(qualified, _LONGEST_NAME))


class Link(NamedTuple):
    relationship: str
    to: Name | list[Name]

    @property
    def names(self) -> list[Name]:
        return self.to if isinstance(self.to, list) else [self.to]


@dataclass
class Entity:
    """Links always run from child to parent: Atlas deletes the children that a parent omits."""

    name: Name
    required: Json  # Atlas demands these in every request, and so overwrites them
    optional: Json = field(default_factory=dict)  # None and "" are left out
    links: dict[str, Link] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)  # custom attributes, replaced as a whole
    guid: str = ""  # given only to rename
    after: Sequence[Name] = ()  # it is withheld if one of these is forbidden

    @property
    def attributes(self) -> Json:
        known = {key: value for key, value in self.optional.items() if value not in (None, "")}
        return {
            key: cut(value, _LONGEST_TEXT) if isinstance(value, str) else value
            for key, value in (self.required | known).items()
        }


class Stored:
    """An entity that Atlas returned. In names, `base` turns a subtype into the type we know."""

    def __init__(self, json: Json, base: Callable[[str], str] = str) -> None:
        self.json = json
        self.base = base
        self.guid: str = json["guid"]
        self.attributes: Json = json["attributes"]
        self.facts: dict[str, str] = json.get("customAttributes") or {}
        self.name = Name(base(json["typeName"]), self.attributes.get("qualifiedName", ""))
        self.is_shell = bool(json.get("isIncomplete"))
        self.is_brief = "relationshipAttributes" not in json  # with only a few attributes

    def with_facts(self, facts: dict[str, str]) -> Stored:
        return Stored(self.json | {"customAttributes": facts}, self.base)

    def has_link(self, attribute: str) -> bool:
        return attribute in self.json.get("relationshipAttributes", {})

    def related(self, attribute: str) -> list[Json]:
        """The live ends of a relationship. Atlas lists the deleted ones too."""
        ends = self.json.get("relationshipAttributes", {}).get(attribute) or []
        return [
            end
            for end in (ends if isinstance(ends, list) else [ends])
            if "DELETED" not in (end.get("entityStatus"), end.get("relationshipStatus"))
        ]

    def ends(self, side: str, deleted: bool = False) -> list[Name]:
        """A process's `inputs` or `outputs`."""
        return sorted(self.end_guids(side, deleted))

    def end_guids(self, side: str, deleted: bool = False) -> dict[Name, str]:
        live = {end["guid"] for end in self.related(side)}
        return {
            Name(self.base(end["typeName"]), end["uniqueAttributes"]["qualifiedName"]): end["guid"]
            for end in self.attributes.get(side) or []
            if deleted or end["guid"] in live
        }


def is_ours(entity: Stored) -> bool:
    return MADE_BY_US.items() <= entity.facts.items()


def bulk_body(
    entities: Iterable[Entity], known: Mapping[Name, str] | None = None
) -> tuple[Json, dict[Name, str]]:
    """One request's body, and the guid that stands for each entity in it.

    Of namesakes the last counts. What is not in the request is referred to by its guid in `known`,
    else by name.
    """
    by_name = {entity.name: entity for entity in entities}
    guids = {name: each.guid or str(-n) for n, (name, each) in enumerate(by_name.items(), 1)}
    every = {**(known or {}), **guids}
    return {"entities": [_as_json(entity, every) for entity in by_name.values()]}, guids


def _as_json(entity: Entity, guids: Mapping[Name, str]) -> Json:
    def reference(name: Name, relationship: str) -> Json:
        identity: Json = {"uniqueAttributes": {"qualifiedName": name.qualified}}
        if name in guids:
            identity = {"guid": guids[name]}
        return {"typeName": name.type, **identity, "relationshipType": relationship}

    links = {
        attribute: [reference(each, relationship) for each in to]
        if isinstance(to, list)
        else reference(to, relationship)
        for attribute, (relationship, to) in entity.links.items()
        if to
    }
    json = {
        "typeName": entity.name.type,
        "guid": guids[entity.name],
        "attributes": {"qualifiedName": entity.name.qualified, **entity.attributes},
        "relationshipAttributes": links,
        "customAttributes": entity.facts,
    }
    return {key: value for key, value in json.items() if value}


def fact(text: str) -> str:
    """`text` as the value of a custom attribute."""
    return cut(text, _LONGEST_FACT)
