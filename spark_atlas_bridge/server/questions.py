"""A route for each operation of `api` that is marked as a question."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from spark_atlas_bridge.api import checking, questions, shapes  # noqa: F401 (they fill QUESTIONS)
from spark_atlas_bridge.api.arguments import AMBIENT, Ambient
from spark_atlas_bridge.api.remote import FORWARDED, Parameter, Question
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.server import bodies
from spark_atlas_bridge.server.collector import Collector
from spark_atlas_bridge.server.gate import Role
from spark_atlas_bridge.settings.types import items

JSON = "application/json"
SETTINGS = {
    "cluster": "Only this cluster. Default: all that the store knows.",
    "concealers": "The site's own functions that hash, mask or encrypt, with commas.",
    "usual_cluster": "The asker's own setting, which counts only if the store knows that cluster.",
    "usual_concealers": "The asker's own setting, which counts only where it can.",
}
_ITEMS_IN_A_CHUNK = 100
_as_json = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


def parameters(question: Question) -> list[Parameter]:
    settings = (Parameter(name, name, str, False, False, None) for name in SETTINGS)
    return [*question.parameters(), *settings]


def reply(value: object, kind: Any) -> Response:
    return Response(_as_json(shapes.encoder(kind)(value)), media_type=JSON)


class Asking:
    def __init__(self, collector: Collector, question: Question) -> None:
        self._collector = collector
        self._question = question
        self._parameters = {each.name: each for each in parameters(question)}

    async def answer(self, request: Request) -> Response:
        self._collector.gate.admit(request, Role.READ)
        is_posted = request.method == "POST"
        given = await bodies.json_object(request) if is_posted else self._from_query(request)
        return await self._collector.ask(self._answer, self._checked(given))

    def _from_query(self, request: Request) -> dict[str, object]:
        found: dict[str, Any] = {}
        for name, text in request.query_params.multi_items():
            kind = self._parameters[name].kind if name in self._parameters else str
            if kind == list[str]:
                found.setdefault(name, []).append(text)
            elif name in found:
                raise UsageError(f"Give {name[:50]!r} only once.")
            elif kind is int and re.fullmatch("-?[0-9]{1,30}", text):
                found[name] = int(text)
            else:
                truths = {"true": True, "false": False} if kind is bool else {}
                found[name] = truths.get(text.lower(), text)
        return found

    def _checked(self, given: Mapping[str, object]) -> dict[str, Any]:
        known, values = self._parameters, {}
        for name, value in given.items():
            if name not in known:
                raise UsageError(f"There is no parameter {name[:50]!r}. Use {', '.join(known)}.")
            try:
                if value is not None:
                    values[known[name].keyword] = shapes.shape(known[name].kind).decode(value)
            except ValueError as error:
                raise UsageError(f"The parameter {name} {error}.") from None
        for each in known.values():
            if each.is_required and each.keyword not in values:
                raise UsageError(f"Give the parameter {each.name}.")
        return values

    def _answer(self, values: dict[str, Any]) -> Response:
        cluster, concealers = (values.pop(f"usual_{name}", "") for name in FORWARDED)
        own = self._collector.ambient.settings
        usual = replace(
            own, cluster=cluster or own.cluster, concealers=items(concealers) or own.concealers
        )
        AMBIENT.set(Ambient(usual, bool(cluster)))
        found, kind = self._question.function(*values.pop("", ()), **values), self._question.answer
        if isinstance(found, kind):
            return reply(found, kind)
        return StreamingResponse(_streamed(found, kind), media_type=JSON)


def _streamed(found: Iterable[object], kind: Any) -> Iterator[str]:
    """An answer that is worked out as it is iterated over, and may be as large as the store."""
    encoded, comma = map(shapes.encoder(shapes.item_of(kind)), found), ""
    yield f'{{"{shapes.ITEMS}":['
    while chunk := list(islice(encoded, _ITEMS_IN_A_CHUNK)):
        yield comma + _as_json(chunk)[1:-1]
        comma = ","
    attributes = shapes.attributes_of(kind).items()
    rest = {name: shapes.encoder(hint)(getattr(found, name)) for name, hint in attributes}
    yield f"],{_as_json(rest)[1:]}"
