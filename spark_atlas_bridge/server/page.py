"""The graph page. Its document holds no data, so only its questions need the read token."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from spark_atlas_bridge.api import browsing
from spark_atlas_bridge.server import bodies
from spark_atlas_bridge.server.collector import Collector
from spark_atlas_bridge.server.gate import Role
from spark_atlas_bridge.server.questions import JSON


def routes(collector: Collector) -> list[Route]:
    document = cache(browsing.document)

    def page(_: Request) -> Response:
        html, policy = document()
        policy += "; frame-ancestors 'none'"  # which only a header can say
        return HTMLResponse(html, headers={"Content-Security-Policy": policy})

    def answer(question: str, given: Mapping[str, object]) -> Response:
        found = browsing.browse(question, given)
        if question == "overview":
            found["needsToken"] = collector.gate.needs_tokens
        return Response(json.dumps(found, separators=(",", ":")), media_type=JSON)

    async def ask(request: Request) -> Response:
        collector.gate.admit(request, Role.READ)
        if (question := request.path_params["question"]) not in browsing.QUESTIONS:
            raise HTTPException(404)
        return await collector.ask(answer, question, await bodies.json_object(request))

    return [Route("/", page), Route("/page/{question}", ask, methods=["POST"])]
