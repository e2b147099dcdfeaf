"""The entity calls of Atlas's REST API, in bulk and within its limits. Purview has them too."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from requests import Response

from spark_atlas_bridge.delivery.destination import Request
from spark_atlas_bridge.destinations.entities import Name, Stored
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import DeliveryError, Refused

_LONGEST_QUERY = 6_000  # Atlas takes 16 KB of URL and headers, of which Kerberos can need half


class UnknownType(Refused):
    """The server lacks a type model."""

    def names(self, type_name: str) -> bool:
        return type_name in re.findall(r"\w+", str(self))


class MissingReference(Refused):
    """Something that was there a moment ago has been deleted."""


class TooLarge(Refused):
    """A proxy limits the size of requests."""


class EntityApi(ABC):
    def __init__(self) -> None:
        self.rehearsal: list[Request] | None = None  # while set, it takes the writes

    @abstractmethod
    def _url(self, path: str) -> str: ...

    @abstractmethod
    def _ask(self, method: str, path: str, body: Json | None) -> Response: ...

    @abstractmethod
    def _error(self, reply: Response, json: Json) -> DeliveryError: ...

    def _base(self, type_name: str) -> str:
        """The type that we know an entity of this type by."""
        return type_name

    def lookup(self, names: Iterable[Name], detail: str = "minExtInfo") -> dict[Name, Stored]:
        """The live entities of those names, subtypes included, and the children that they own.

        An entity is under the name that was asked for, whatever its own type.
        `detail` is `minExtInfo` for children in brief, `ignoreRelationships` for none, or empty.
        """
        by_type = defaultdict(list)
        for name in dict.fromkeys(names):
            by_type[name.type].append(quote(name.qualified, safe=":@/"))
        found: dict[Name, Stored] = {}
        for type_name, values in by_type.items():
            for query in _queries("attr_{}:qualifiedName", values):
                path = f"v2/entity/bulk/uniqueAttribute/type/{quote(type_name, safe='')}"
                children, entities = self._read(path, query, detail)
                found |= {each.name: each for each in children if each.name not in found}
                found |= {Name(type_name, each.name.qualified): each for each in entities}
        return found

    def fetch(self, guids: Iterable[str], detail: str = "minExtInfo") -> list[Stored]:
        """The same, by guid."""
        queries = _queries("guid", [quote(guid, safe="") for guid in dict.fromkeys(guids)])
        replies = (self._read("v2/entity/bulk", query, detail) for query in queries)
        return [each for children, entities in replies for each in (*children, *entities)]

    def delete(self, entities: Iterable[Stored]) -> None:
        for query in _queries("guid", list(dict.fromkeys(each.guid for each in entities))):
            self._write("DELETE", f"v2/entity/bulk?{query}", None)

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        reply = self._ask(method, path, body)
        try:
            json = reply.json()
        except ValueError:
            json = None
        if reply.ok and json is not None:
            return json
        raise self._error(reply, json if isinstance(json, dict) else {})

    def _read(self, path: str, query: str, detail: str) -> tuple[list[Stored], list[Stored]]:
        """The children, and the entities that were asked for."""
        reply = self.call("GET", f"{path}?{query}&{detail}=true" if detail else f"{path}?{query}")
        children = (reply.get("referredEntities") or {}).values()
        return self._live(children), self._live(reply.get("entities") or [])

    def _live(self, entities: Iterable[Json]) -> list[Stored]:
        return [Stored(each, self._base) for each in entities if each.get("status") != "DELETED"]

    def _write(self, method: str, path: str, body: Json | None) -> Json:
        if self.rehearsal is None:
            return dict(self.call(method, path, body))
        self.rehearsal.append(Request(method, self._url(path), body))
        return {}


def _queries(key: str, values: Sequence[str]) -> Iterator[str]:
    """Query strings that hold all the values between them; `{}` in `key` is the position."""
    parameters: list[str] = []
    length = 0
    for value in values:
        if parameters and length + len(value) > _LONGEST_QUERY:
            yield "&".join(parameters)
            parameters, length = [], 0
        parameters.append(f"{key.format(len(parameters))}={value}")
        length += len(parameters[-1]) + 1
    if parameters:
        yield "&".join(parameters)
