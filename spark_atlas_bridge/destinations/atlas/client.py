"""An Atlas server: its login, failover, search, saving, and errors by their code."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from requests import Response

from spark_atlas_bridge.delivery.http import HttpClient, reason
from spark_atlas_bridge.delivery.logins import atlas_login
from spark_atlas_bridge.destinations.atlas.subtypes import Subtypes
from spark_atlas_bridge.destinations.entities import Entity, Name, bulk_body
from spark_atlas_bridge.destinations.entity_api import (
    EntityApi,
    MissingReference,
    TooLarge,
    UnknownType,
)
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import (
    DeliveryError,
    Denied,
    Forbidden,
    Refused,
    ServerError,
    Unavailable,
    Unreachable,
)
from spark_atlas_bridge.settings import PREFIX, Settings

ENTITIES_A_REQUEST = 50  # an entity costs Atlas a sixth more at 100, and a half more at 200
_SEARCH_PAGE = 5_000
# It finds nothing, so Atlas allows it to any login, and a proxy that lets us work passes it.
_HARMLESS = "v2/entity/bulk/uniqueAttribute/type/hive_db?attr_0:qualifiedName=-"
_UNKNOWN_TYPE = frozenset({"ATLAS-400-00-014", "ATLAS-400-00-00A", "ATLAS-404-00-001"})
_MISSING_REFERENCE = frozenset({"ATLAS-404-00-00A", "ATLAS-404-00-005"})


class Hit(NamedTuple):
    guid: str
    type: str
    qualified: str


class Client(EntityApi):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._http = HttpClient("Atlas", settings, atlas_login(settings), "ATLAS-403-")
        self._addresses = deque(settings.url)
        self.subtypes = Subtypes(
            lambda name: self.call("GET", f"v2/types/entitydef/name/{quote(name, safe='')}")
        )

    @property
    def address(self) -> str:
        return self._addresses[0]

    def search(
        self, type_name: str, operator: str = "", *values: str, by: str = "qualifiedName"
    ) -> Iterator[Hit | None]:
        """Live entities whose attribute `by` matches any of `values`. The index lags a little.

        None stands for one that the login may not read, which Atlas lists with no name or guid.
        """
        query: Json = {"typeName": type_name, "excludeDeletedEntities": True, "limit": _SEARCH_PAGE}
        if operator:
            tests = [
                {"attributeName": by, "operator": operator, "attributeValue": v} for v in values
            ]
            query["entityFilters"] = (
                {"condition": "OR", "criterion": tests} if tests[1:] else tests[0]
            )
        offset = 0
        while True:
            reply = self.call("POST", "v2/search/basic", query | {"offset": offset})
            page = reply.get("entities") or []
            for header in page:
                name = (header.get("attributes") or {}).get("qualifiedName")
                yield Hit(header["guid"], header["typeName"], name) if name else None
            if len(page) < _SEARCH_PAGE:
                return
            offset += _SEARCH_PAGE

    def readers_of_deleted(self, guids: Iterable[str]) -> Iterator[str]:
        """The guids of the live processes that read those of the datasets that are deleted."""
        for guid in dict.fromkeys(guids):
            try:
                reply = self.call(
                    "GET", f"v2/entity/bulk?guid={quote(guid, safe='')}&minExtInfo=true"
                )
            except (MissingReference, Forbidden):  # purged, or not ours to mend
                continue
            for dataset in reply.get("entities") or []:
                ends = dataset["relationshipAttributes"].get("inputToProcesses") or []
                if dataset["status"] == "DELETED":
                    yield from (end["guid"] for end in ends if end["entityStatus"] == "ACTIVE")

    def save(self, entities: Sequence[Entity]) -> dict[Name, str]:
        """Create or update, in order, and return the guids. Each comes after what it links to."""
        guids: dict[Name, str] = {}
        for start in range(0, len(entities), ENTITIES_A_REQUEST):
            guids |= self.save_together(entities[start : start + ENTITIES_A_REQUEST])
        return guids

    def save_together(self, entities: Sequence[Entity]) -> dict[Name, str]:
        """The same in one transaction, unless a proxy finds that too large."""
        body, placeholders = bulk_body(entities)
        try:
            assigned = self._write("POST", "v2/entity/bulk", body).get("guidAssignments") or {}
        except TooLarge:
            if not (half := len(entities) // 2):
                raise
            return self.save_together(entities[:half]) | self.save_together(entities[half:])
        return {name: assigned.get(guid, guid) for name, guid in placeholders.items()}

    def _base(self, type_name: str) -> str:
        return self.subtypes.base(type_name)

    def _url(self, path: str) -> str:
        return f"{self.address}/api/atlas/{path}"

    def _ask(self, method: str, path: str, body: Json | None) -> Response:
        """A passive server redirects or answers 503. The one that answers is asked first next."""
        failures = []
        for _ in range(len(self._addresses)):
            try:
                return self._http.request(method, self._url(path), self._url(_HARMLESS), json=body)
            except ServerError:
                raise
            except Unavailable as failure:
                failures.append(failure)
                self._addresses.rotate(-1)
        raise min(failures, key=lambda failure: isinstance(failure, Unreachable))

    def _error(self, reply: Response, json: Json) -> DeliveryError:
        code = json.get("errorCode")
        said = f"{code} {str(json.get('errorMessage'))[:500]}" if code else reason(reply)
        if code in _UNKNOWN_TYPE:
            return UnknownType(f"Atlas lacks a type ({said}). Have its stock model installed.")
        if code in _MISSING_REFERENCE:
            return MissingReference(f"Atlas refused it ({said}).")
        if reply.status_code == 409:
            return ServerError(f"Atlas met a conflict ({said}).")
        if reply.status_code == 413:
            return TooLarge("Atlas's proxy finds one entity too large (HTTP 413). Raise its limit.")
        if code or reply.status_code in (400, 414, 431):
            return Refused(f"Atlas refused it ({said}).")
        return Denied(
            f"{self.address} does not answer as Atlas 2.1 or later does "
            f"(HTTP {reply.status_code}). Set {PREFIX}url to the address before /api/atlas."
        )
