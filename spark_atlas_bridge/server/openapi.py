"""The API's description, made from the same signatures and classes as its routes."""

from __future__ import annotations

import inspect
import json
from importlib.metadata import version
from typing import Any, NamedTuple

from spark_atlas_bridge.api.linking import Link, Linked
from spark_atlas_bridge.api.remote import PATH, QUESTIONS, Parameter, Question
from spark_atlas_bridge.api.shapes import Schema, shape
from spark_atlas_bridge.server import bodies, questions, records
from spark_atlas_bridge.server.questions import JSON
from spark_atlas_bridge.server.watching import Health

_TIME = "A time such as 2031-03-04T22:00Z, or an age such as 12h."
_READ: list[Schema] = [{"readToken": []}, {"session": []}]
_WRITE: list[Schema] = [{"writeToken": []}]
_EXAMPLE_HEADER = {
    "format": 2,
    "kind": "records",
    "lines": 1,
    "sender": "0b0e3c52-6a55-4d0c-9d6e-7f1f4d1f8a10",
    "application": {"id": "app-1", "name": "etl", "user": "etl", "conf": {}, "environment": {}},
}
_EXAMPLE_RECORD = {"seq": 1, "time": 1700000000000, "unread": "an example"}


class Problem(NamedTuple):
    """The cause and the next step. 429 and 503 come with Retry-After."""

    error: str
    suggestions: tuple[str, ...] = ()  # for a name that is not known


def description() -> Schema:
    known: dict[str, Schema] = {}
    problem = {"description": "A refusal.", "content": _json(Problem, known)}

    def operation(name: str, summary: str, answer: Any, security: list[Schema]) -> Schema:
        if answer is None:
            done: Schema = {"204": {"description": "Done."}}
        else:
            text = {"text/plain": {"schema": {"type": "string"}}}
            content = text if answer is str else _json(answer, known)
            done = {"200": {"description": "Done.", "content": content}}
        responses = {**done, "4XX": problem, "503": problem}
        return {
            "operationId": name,
            "summary": summary,
            "security": security,
            "responses": responses,
        }

    paths: Schema = {}
    for name, question in QUESTIONS.items():
        summary = (inspect.getdoc(question.function) or "").partition("\n")[0]
        get = operation(name, summary, question.answer, _READ)
        post = operation(f"{name}_by_post", summary, question.answer, _READ)
        paths[f"{PATH}/{name}"] = _both_ways(question, get, post, known)
    example = "".join(f"{json.dumps(line)}\n" for line in (_EXAMPLE_HEADER, _EXAMPLE_RECORD))
    posted = {
        "description": "A header and then one record a line, in the form of a spool file: at most "
        f"{bodies.MOST_RECORD_BYTES >> 20} MiB before and after gzip, {bodies.DEEPEST} deep.",
        "required": True,
        "content": {records.TYPES[0]: {"schema": {"type": "string"}, "example": example}},
    }
    taking = operation("records", "Takes a driver's records.", records.Receipt, _WRITE)
    linking = operation("link", "Records a flow that ran elsewhere.", Linked, _WRITE)
    checking = operation("health", "Says whether records can be taken.", Health, [])
    checking["responses"]["503"] = checking["responses"]["200"] | {"description": "They cannot."}
    paths |= {
        f"{PATH}/records": {"post": taking | {"requestBody": posted}},
        f"{PATH}/link": {
            "post": linking | {"requestBody": {"required": True, "content": _json(Link, known)}}
        },
        f"{PATH}/session": {
            "post": operation("sign_in", "Sets a browser's cookie.", None, _READ[:1]),
            "delete": operation("sign_out", "Deletes it.", None, []),
        },
        "/health": {"get": checking},
        "/metrics": {"get": operation("metrics", "Gives counts for Prometheus.", str, [])},
    }
    bearer = {"type": "http", "scheme": "bearer"}
    cookie = {"type": "apiKey", "in": "cookie", "name": "spark_atlas_bridge_session"}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "spark-atlas-bridge collector",
            "description": "Times in answers are epoch milliseconds.",
            "version": version("spark-atlas-bridge"),
        },
        "paths": paths,
        "components": {
            "schemas": known,
            "securitySchemes": {"readToken": bearer, "writeToken": bearer, "session": cookie},
        },
    }


def _json(kind: Any, known: dict[str, Schema]) -> Schema:
    return {JSON: {"schema": shape(kind).schema(known)}}


def _both_ways(question: Question, get: Schema, post: Schema, known: dict[str, Schema]) -> Schema:
    """A question takes its parameters from the query, or if they are many from a body."""
    parameters = questions.parameters(question)
    schemas = {each.name: _parameter(each, known) for each in parameters}
    get["parameters"] = [
        {"name": e.name, "in": "query", "required": e.is_required, "schema": schemas[e.name]}
        for e in parameters
    ]
    body = {
        "type": "object",
        "properties": schemas,
        "required": [each.name for each in parameters if each.is_required],
        "additionalProperties": False,
    }
    post["requestBody"] = {"required": True, "content": {JSON: {"schema": body}}}
    return {"get": get, "post": post}


def _parameter(parameter: Parameter, known: dict[str, Schema]) -> Schema:
    text = _TIME if parameter.is_time else questions.SETTINGS.get(parameter.name)
    facts = {"description": text, "default": parameter.default}
    return shape(parameter.kind).schema(known) | {k: v for k, v in facts.items() if v}
