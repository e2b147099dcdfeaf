"""Lets a collector answer in place of a store of one's own.

`@question` is all that a read-only operation needs: its signature gives both the request and the
collector's route, and the class that it names gives the answer.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple, TypeVar, cast

from spark_atlas_bridge.api.arguments import AMBIENT, is_cluster_set, listed, portable
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.settings import Settings, find, load, secret

_F = TypeVar("_F", bound=Callable[..., Any])

PATH = "/api/v1"
FORWARDED = ("cluster", "concealers")
_CONNECTING = frozenset(
    {"collector", "collectorToken", "collectorTokenFile", "caFile", "certFile", "keyFile"}
    | {"requestTimeout", "confDir"}
)
_CONNECT_TIMEOUT = 5.0
_TRIES_WHILE_BUSY = 4


class Parameter(NamedTuple):
    name: str  # in a request
    keyword: str  # in Python; empty for one that takes all positional arguments
    kind: Any  # str, int, bool or list[str]
    is_time: bool
    is_required: bool
    default: object


class Question(NamedTuple):
    function: Callable[..., Any]
    answer_name: str

    @property
    def answer(self) -> Any:
        module, _, name = self.answer_name.rpartition(".")
        return getattr(import_module(f"spark_atlas_bridge.{module}"), name)

    def parameters(self) -> Iterator[Parameter]:
        from inspect import signature

        for name, each in signature(self.function).parameters.items():
            if each.kind is each.VAR_POSITIONAL:
                yield Parameter("name", "", list[str], False, False, None)
            elif each.kind is not each.VAR_KEYWORD:
                words = set(re.findall(r"\w+", each.annotation))
                kinds = {"Sequence": list[str], "int": int, "bool": bool}
                kind = next((kinds[word] for word in kinds if word in words), str)
                is_time, is_required = bool(words & {"Moment", "Age"}), each.default is each.empty
                default = None if is_required else each.default
                yield Parameter(name.rstrip("_"), name, kind, is_time, is_required, default)


QUESTIONS: dict[str, Question] = {}


def question(answer: str) -> Callable[[_F], _F]:
    """`answer` names the class of what it returns, which is imported only when it is needed."""

    def decorate(function: _F) -> _F:
        asked = QUESTIONS[function.__name__] = Question(function, answer)

        @functools.wraps(function)
        def anywhere(*arguments: Any, **keywords: Any) -> Any:
            given = {key: value for key, value in keywords.items() if find(key)}
            if settings := settings_of(given, FORWARDED):
                body = _request(asked, settings, arguments, keywords)
                return call(settings, function.__name__, body, asked.answer)
            return function(*arguments, **keywords)

        return cast("_F", anywhere)

    return decorate


def settings_of(given: Mapping[str, object], also: Collection[str]) -> Settings | None:
    """None unless a collector is to be asked. It can honour the settings in `also`."""
    named = {spec.key: spec for key, value in given.items() if value and (spec := find(key))}
    is_set = os.environ.get("SPARK_ATLAS_COLLECTOR", "").strip() and "store" not in named
    if AMBIENT.get() or not ("collector" in named or is_set):
        if named.keys() & {"collectorToken", "collectorTokenFile"}:
            raise UsageError("A collector's token needs its address. Give --collector.")
        return None
    for spec in named.values():
        if spec.key not in _CONNECTING and spec.key not in also:
            raise UsageError(
                f"{spec.option} cannot be honoured together with --collector, which has settings "
                "and a store of its own. Leave one of them out."
            )
    is_file_named = "collectorTokenFile" in named and "collectorToken" not in named
    others = {key: value for key, value in given.items() if find(key) is not find("collectorToken")}
    settings = load({**others, "collectorToken": ""} if is_file_named else given)
    return settings if settings.collector else None


def _request(
    asked: Question, settings: Settings, arguments: tuple[Any, ...], keywords: Mapping[str, Any]
) -> dict[str, object]:
    from inspect import signature

    values = signature(asked.function).bind(*arguments, **keywords).arguments
    given = values.get("settings", {})
    load(given, environ={})  # refuses a keyword that is no setting
    body: dict[str, object] = {}
    for each in asked.parameters():
        if (value := values.get(each.keyword) if each.keyword else arguments) is not None:
            convert: Any = portable if each.is_time else listed if each.kind == list[str] else None
            body[each.name] = convert(value) if convert else value
    named = {spec.key for key, value in given.items() if value is not None and (spec := find(key))}
    if "cluster" in named or is_cluster_set(settings):
        body["cluster" if "cluster" in named else "usual_cluster"] = settings.cluster
    if "concealers" in named or settings.concealers:
        key = "concealers" if "concealers" in named else "usual_concealers"
        body[key] = ",".join(settings.concealers)
    return body


def call(settings: Settings, operation: str, body: object, answer: Any) -> Any:
    """Raises what the operation would raise here."""
    from spark_atlas_bridge.api.shapes import shape

    status, data = _post(settings, operation, body)
    where = f"The collector at {settings.collector}"
    if status == 200:
        try:
            return shape(answer).decode(data)
        except ValueError as error:
            raise BridgeError(
                f"{where} gave an answer that {error}. Check its address, and use one release of "
                "spark-atlas-bridge for both."
            ) from None
    if not isinstance(problem := data.get("error") if isinstance(data, dict) else None, str):
        raise BridgeError(
            f"{where} answered HTTP {status}, as no collector does. Check --collector."
        )
    if "suggestions" in data:
        from spark_atlas_bridge.answers.names import UnknownName

        unknown = UnknownName("", data["suggestions"], "")
        unknown.args = (problem,)
        raise unknown
    if status in (401, 403):
        raise UsageError(f"{problem} Check --collector-token-file.")
    raise (UsageError if status in (400, 404, 413) else BridgeError)(problem)


def _post(settings: Settings, operation: str, body: object) -> tuple[int, Any]:
    import time

    import requests

    from spark_atlas_bridge.delivery.http import session

    token = secret(settings.collector_token, settings.collector_token_file).strip().split("\n")[0]
    if not re.fullmatch("[!-~]*", token := token.strip()):
        raise UsageError("A token has only printable ASCII and no space. Check the collector's.")

    def signed(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.update({"Authorization": f"Bearer {token}"} if token else {})
        return request

    with session(settings.ca_file) as client:
        if settings.cert_file:
            client.cert = (settings.cert_file, settings.key_file or settings.cert_file)
        for attempt in range(1, _TRIES_WHILE_BUSY + 1):
            try:
                reply = client.post(
                    f"{settings.collector}{PATH}/{operation}",
                    json=body,
                    auth=signed,  # and so not by a login in ~/.netrc
                    timeout=(_CONNECT_TIMEOUT, settings.request_timeout),
                    allow_redirects=False,
                )
            except OSError as error:
                advice = "cannot be reached. Check --collector, and that it runs"
                if isinstance(error, requests.exceptions.SSLError):
                    advice = "could not be verified by TLS. Check its address and --ca-file"
                elif isinstance(error, requests.ReadTimeout):
                    advice = "did not answer in time. Raise --request-timeout"
                raise BridgeError(f"The collector at {settings.collector} {advice}.") from None
            if reply.status_code != 429 or attempt == _TRIES_WHILE_BUSY:
                break
            time.sleep(attempt)
    try:
        return reply.status_code, reply.json()
    except ValueError:
        return reply.status_code, None
