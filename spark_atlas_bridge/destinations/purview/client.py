"""Purview's Data Map: Atlas's entity calls, with its own login, collections, limits and search."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote

from requests import Response

from spark_atlas_bridge.delivery.http import HttpClient, reason
from spark_atlas_bridge.destinations.entities import Entity, Name, Stored, bulk_body
from spark_atlas_bridge.destinations.entity_api import EntityApi, MissingReference
from spark_atlas_bridge.destinations.purview import types
from spark_atlas_bridge.destinations.purview.login import EntraLogin
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import DeliveryError, Denied, Forbidden, Refused, ServerError
from spark_atlas_bridge.settings import PREFIX, Settings

_VERSION = "api-version=2023-09-01"
# The calls with which Microsoft's SDK sends the version.
_VERSIONED = re.compile(r"(GET|POST) v2/entity/bulk(\?|$)|POST search/")
_PASTED_PATH = re.compile(r"(/(catalog|datamap)(/api)?)?$")
# No limit is published, but larger requests are reported to time out.
_ENTITIES_A_REQUEST = 50
_BYTES_A_REQUEST = 1_000_000
SEARCH_PAGE = 1_000


class Client(EntityApi):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._http = HttpClient("Purview", settings, EntraLogin(settings))
        self._collection = settings.purview_collection
        self._types: dict[str, bool] = {}
        self.address = _PASTED_PATH.sub("", settings.purview_url)

    def has_type(self, name: str) -> bool:
        try:
            self.call("GET", f"v2/types/typedef/name/{quote(name, safe='')}")
        except MissingReference:
            return False
        return True

    def install_types(self) -> None:
        """They arrive in one transaction, so one stands for all."""
        if self._types.get(types.PROCESS):
            return
        installed = self.has_type(types.PROCESS)
        if not installed:
            try:
                self._write("POST", "v2/types/typedefs", types.definitions())
            except Forbidden as error:  # no change is to blame, and none can arrive
                raise Denied(str(error)) from None
        self._types |= dict.fromkeys(types.ALL, installed or self.rehearsal is None)

    def find(self, names: Iterable[Name]) -> dict[Name, Stored]:
        """Like `lookup`, where an account may lack a scanner's type."""
        names = list(names)
        found: dict[Name, Stored] = {}
        for type_name in dict.fromkeys(name.type for name in names):
            try:
                if self._types.get(type_name, True):
                    found |= self.lookup(name for name in names if name.type == type_name)
            except Refused:
                if type_name in types.ALL or self.has_type(type_name):
                    raise
                self._types[type_name] = False
        return found

    def search(self, type_names: Iterable[str], words: Iterable[str] = ()) -> Iterator[Json]:
        """Hits whose qualified name holds all the words. The index lags, and matches loosely."""
        tests: list[Json] = [{"or": [{"entityType": name} for name in type_names]}]
        tests += (
            {"attributeName": "qualifiedName", "operator": "contains", "attributeValue": word}
            for word in words
        )
        query = {"limit": SEARCH_PAGE, "filter": {"and": tests}}
        while True:
            page = self.call("POST", "search/query", query)
            yield from page.get("value") or []
            if not (token := page.get("continuationToken")):
                return
            query["continuationToken"] = token

    def create(self, entities: Sequence[Entity], known: Mapping[Name, str]) -> None:
        """Each comes after what it links to, unless that is among the `known` guids."""
        query = f"?collectionId={quote(self._collection, safe='')}" if self._collection else ""
        self._save(entities, known, query)

    def update(self, entities: Sequence[Entity], known: Mapping[Name, str]) -> None:
        """Naming the collection would move back what a steward has moved."""
        self._save(entities, known, "")

    def _save(self, entities: Sequence[Entity], known: Mapping[Name, str], query: str) -> None:
        for batch in _batches(entities):
            self._write("POST", f"v2/entity/bulk{query}", bulk_body(batch, known)[0])

    def _write(self, method: str, path: str, body: Json | None) -> Json:
        try:
            return super()._write(method, _versioned(method, path), body)
        except MissingReference as error:
            raise ServerError(f"{error} It may have been deleted meanwhile.") from None

    def _url(self, path: str) -> str:
        return f"{self.address}/datamap/api/{'atlas/' if path.startswith('v2/') else ''}{path}"

    def _ask(self, method: str, path: str, body: Json | None) -> Response:
        probe = self._url(f"v2/types/typedef/name/{types.PROCESS}")  # any role may read it
        return self._http.request(method, self._url(_versioned(method, path)), probe, json=body)

    def _error(self, reply: Response, json: Json) -> DeliveryError:
        status, said = reply.status_code, reason(reply)  # holds the request id, for support
        if status == 404 and "errorCode" in json:
            return MissingReference(f"Purview lacks something ({said}).")
        if status == 409:
            return ServerError(f"Purview met a conflict ({said}).")
        if status in (400, 413, 414):
            return Refused(f"Purview refused it ({said}).")
        return Denied(
            f"{self.address} does not answer as Purview does (HTTP {status}). Check "
            f"{PREFIX}purview.url and {PREFIX}purview.collection."
        )


def _versioned(method: str, path: str) -> str:
    if _VERSION in path or not _VERSIONED.match(f"{method} {path}"):
        return path
    return f"{path}{'&' if '?' in path else '?'}{_VERSION}"


def _batches(entities: Sequence[Entity]) -> Iterator[list[Entity]]:
    batch: list[Entity] = []
    total = 0
    for entity in entities:
        size = len(json.dumps(bulk_body([entity])[0]))
        if batch and (len(batch) == _ENTITIES_A_REQUEST or total + size > _BYTES_A_REQUEST):
            yield batch
            batch, total = [], 0
        batch.append(entity)
        total += size
    if batch:
        yield batch
