"""OpenMetadata's REST API."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from requests import Response

from spark_atlas_bridge.delivery.destination import Request
from spark_atlas_bridge.delivery.http import HttpClient, reason
from spark_atlas_bridge.delivery.logins import Bearer
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.errors import DeliveryError, Denied, Refused, ServerError
from spark_atlas_bridge.settings import PREFIX, Settings, secret

_PAGE = 1_000
_LOST_A_RACE = frozenset({404, 409, 412})


class Client:
    def __init__(self, settings: Settings) -> None:
        login = Bearer(
            lambda: secret(settings.openmetadata_token, settings.openmetadata_token_file),
            f"Put a bot's current token into {PREFIX}openmetadata.tokenFile.",
        )
        self._http = HttpClient("OpenMetadata", settings, login, "CatalogPrincipal")
        self.address = settings.openmetadata_url.removesuffix("/v1").removesuffix("/api")
        self.rehearsal: list[Request] | None = None  # while set, it takes the writes

    def read(self, path: str, **query: object) -> Json | None:
        """None if there is no such thing."""
        reply = self._request("GET", path, params=query)
        if reply.status_code == 404 and _object(reply) is not None:
            return None
        return self._accepted(reply)

    def each(self, collection: str, **query: object) -> Iterator[Json]:
        after = None
        while page := self.read(collection, **query, limit=_PAGE, after=after):
            yield from page["data"]
            if not (after := page["paging"].get("after")):
                return

    def write(self, method: str, path: str, body: Any = None) -> Json:
        """The reply, which is empty in a rehearsal."""
        if self.rehearsal is not None:
            self.rehearsal.append(Request(method, self._url(path), body))
            return {}
        headers = {"Content-Type": "application/json-patch+json"} if method == "PATCH" else {}
        reply = self._request(method, path, json=body, headers=headers)
        return {} if reply.ok and not reply.content else self._accepted(reply)

    def _request(self, method: str, path: str, **arguments: Any) -> Response:
        return self._http.request(method, self._url(path), self._url("system/version"), **arguments)

    def _url(self, path: str) -> str:
        return f"{self.address}/api/v1/{path}"

    def _accepted(self, reply: Response) -> Json:
        json = _object(reply)
        if reply.ok and json is not None:
            return json
        raise self._error(reply, json is not None)

    def _error(self, reply: Response, is_json: bool) -> DeliveryError:
        if is_json and reply.status_code in _LOST_A_RACE:
            return ServerError(f"OpenMetadata changed while we wrote to it ({reason(reply)}).")
        if reply.status_code in (400, 413, 414, 422):
            return Refused(f"OpenMetadata refused it ({reason(reply)}).")
        return Denied(
            f"{self.address} does not answer as OpenMetadata does (HTTP {reply.status_code}). "
            f"Set {PREFIX}openmetadata.url to the address before /api/v1."
        )


def _object(reply: Response) -> Json | None:
    try:
        json = reply.json()
    except ValueError:
        return None
    return json if isinstance(json, dict) else None
