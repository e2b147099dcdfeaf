"""The routes, and what every request and reply goes through."""

from __future__ import annotations

import json
from functools import cache

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import Message, Receive, Scope, Send

from spark_atlas_bridge.answers.names import UnknownName
from spark_atlas_bridge.api.linking import Linked
from spark_atlas_bridge.api.remote import PATH, QUESTIONS
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.server import linking, logs, openapi, page, watching
from spark_atlas_bridge.server.collector import Collector
from spark_atlas_bridge.server.gate import Role
from spark_atlas_bridge.server.questions import JSON, Asking, reply
from spark_atlas_bridge.server.records import Posts, Receipt
from spark_atlas_bridge.server.refusal import Refusal

_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


def _routes(collector: Collector) -> list[Route]:
    posts, metrics = Posts(collector), watching.Metrics(collector)
    described = cache(lambda: json.dumps(openapi.description()))

    async def records(request: Request) -> Response:
        return reply(await posts.take(request), Receipt)

    async def link(request: Request) -> Response:
        return reply(await linking.link(collector, request), Linked)

    async def session(request: Request) -> Response:
        response = Response(status_code=204)
        if request.method == "POST":
            collector.gate.sign_in(request, response)
        else:
            collector.gate.sign_out(response)
        return response

    async def health(_: Request) -> Response:
        response = reply(watching.health(collector), watching.Health)
        response.status_code = 503 if collector.intake.problem else 200
        return response

    async def counts(_: Request) -> Response:
        return PlainTextResponse(await metrics.text(), media_type="text/plain; version=0.0.4")

    def description(_: Request) -> Response:
        return Response(described(), media_type=JSON)

    return [
        Route(f"{PATH}/records", records, methods=["POST"]),
        *(
            Route(f"{PATH}/{name}", Asking(collector, each).answer, methods=["GET", "POST"])
            for name, each in QUESTIONS.items()
        ),
        Route(f"{PATH}/link", link, methods=["POST"]),
        Route(f"{PATH}/session", session, methods=["POST", "DELETE"]),
        Route("/health", health),
        Route("/metrics", counts),
        Route("/openapi.json", description),
        *page.routes(collector),
    ]


class Application:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector
        self._router = Router(_routes(collector), redirect_slashes=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def guarded(message: Message) -> None:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                has_begun, headers = True, MutableHeaders(scope=message)
                self._collector.replies[message["status"]] += 1
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        scope["app"] = self  # so that the router raises its own refusals
        request = Request(scope)
        try:
            if scope["path"] != "/health":  # which a load balancer asks by any name
                self._collector.gate.screen(request)
            await self._router(scope, receive, guarded)
        except Exception as error:
            refusal = self._refusal(request, error)
            if not has_begun:  # else the connection is cut, and so the reply is not taken as whole
                await refusal(scope, receive, guarded)

    def _refusal(self, request: Request, error: Exception) -> Response:
        body: dict[str, object] = {"error": str(error)}
        headers: dict[str, str] = {}
        if isinstance(error, Refusal):
            status, body = error.status, {"error": error.text}
            headers |= {"Retry-After": str(error.retry_after)} if error.retry_after else {}
            headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        elif isinstance(error, HTTPException):
            status, headers = error.status_code, dict(error.headers or {})
            body = {"error": "The collector has no such operation. See its /openapi.json."}
        elif isinstance(error, UnknownName):
            status, body = 404, {**body, "suggestions": error.suggestions}
        elif isinstance(error, UsageError):
            status = 400
        elif isinstance(error, BridgeError):
            status, headers = 503, {"Retry-After": "5"}
            logs.log.warning("%s", error)
            try:
                self._collector.gate.admit(request, Role.READ)
            except Refusal:  # it names the collector's files and addresses
                body = {"error": "The collector cannot do this now; its log says why. Try later."}
        else:
            logs.report(error)
            status, body = 500, {"error": "The collector failed. Please report what its log says."}
        return Response(json.dumps(body), status, headers, JSON)
