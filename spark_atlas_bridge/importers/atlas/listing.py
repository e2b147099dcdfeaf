"""Finds what has changed in Atlas, by the times at which Atlas changed it.

Deep offsets are slow, Elasticsearch refuses those past 10,000, and an update between two pages
shifts them. So a span of time that fills a page is split instead.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from spark_atlas_bridge.destinations.atlas.client import Client
from spark_atlas_bridge.destinations.texts import Json

PAGE = 2_000
_CHANGED, _CREATED = "__modificationTimestamp", "__timestamp"


class Page(NamedTuple):
    headers: list[Json]
    hidden: int  # entities that the login may not read
    complete_until: int  # every change before this time has been listed


def changed_at(header: Json) -> int:
    return int(header["attributes"].get(_CHANGED) or 0)


def changes(client: Client, type_name: str, since: int) -> Iterator[Page]:
    """The entities of a type and its subtypes, deleted ones too, from the earliest change on."""
    spans: list[tuple[int, int | None]] = [(since, None)]
    offset = 0
    while spans:
        start, end = spans.pop()
        tests = [_test(_CHANGED, "gte", start), *([_test(_CHANGED, "lt", end)] if end else [])]
        reply = _search(client, type_name, tests, limit=PAGE, offset=offset, attributes=[_CHANGED])
        found = reply.get("entities") or []
        headers = [each for each in found if (each.get("attributes") or {}).get("qualifiedName")]
        times, hidden = sorted(map(changed_at, headers)), len(found) - len(headers)
        # A server may be set to a smaller page, and then says so.
        if len(found) < min(PAGE, (reply.get("searchParameters") or {}).get("limit") or PAGE):
            offset = 0
            yield Page(headers, hidden, end or max(times, default=start))
        elif offset or end == start + 1 or not times:
            offset += len(found)
            spans.append((start, end))
            yield Page(headers, hidden, start)
        else:
            middle = max(times[len(times) // 2], start + 1)
            spans += [(middle, end), (start, middle)]


def live_count(client: Client, type_name: str, created_until: int) -> int:
    """Of exactly this type. It is -1 if Atlas does not say."""
    tests = [_test(_CREATED, "lte", created_until)]
    reply = _search(
        client, type_name, tests, limit=1, excludeDeletedEntities=True, includeSubTypes=False
    )
    return int(reply.get("approximateCount", -1))


def _test(attribute: str, operator: str, at: int) -> Json:
    return {"attributeName": attribute, "operator": operator, "attributeValue": str(at)}


def _search(client: Client, type_name: str, tests: list[Json], **more: object) -> Json:
    query = {"typeName": type_name, "entityFilters": {"condition": "AND", "criterion": tests}}
    return dict(client.call("POST", "v2/search/basic", query | more))
