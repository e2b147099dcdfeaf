"""Seeded requests to our own collector, made from its OpenAPI description."""

import json
import os
import random

import pytest
from jsonschema import Draft202012Validator

from spark_atlas_bridge.api import checking, questions  # noqa: F401 (they fill QUESTIONS)
from spark_atlas_bridge.api.remote import QUESTIONS
from spark_atlas_bridge.api.shapes import shape
from spark_atlas_bridge.times import now
from tests.runtime.test_spool import RECORDS
from tests.support.collector import READ_TOKEN, WRITE_TOKEN, body, insert

TOKENS = {"readToken": READ_TOKEN, "writeToken": WRITE_TOKEN}
NAMES = ["fuzz.a", "fuzz.b", "fuzz.a.c1", "fuzz.b.c9"]
TIMES = ["12h", "0s", "999999999d", "2031-03-04T22:00Z", "0001-01-01", "9999-12-31T23:59-23:59"]
TEXTS = ["", " ", ".", "`", "a.b.c.d", "%", "'; --", "\0", "\n", "é😀", "\ud800", "x" * 5000]
TEXTS += ["s3a://", "file:/", "kafka:/", "http://[", "a@b", "fuzz.a.c1[0].", "-1", "../..", "*"]
NUMBERS = [0, 1, 3, -1, 2**31, 2**63, 10**30]
ANY = [None, True, 1.5, 1e308, [], [[]], {}, {"a": None}, *NUMBERS, *TEXTS]


class Maker:
    def __init__(self, description, seed):
        self._schemas = description["components"]["schemas"]
        self._chance = random.Random(seed)

    def value(self, schema, name=""):
        """Mostly one that fits."""
        pick, roll = self._chance.choice, self._chance.random
        if "$ref" in schema:
            return self.value(self._schemas[schema["$ref"].rpartition("/")[2]])
        if roll() < 0.04:
            return pick(ANY)
        match schema.get("type"):
            case "object" if "properties" in schema:
                parts = schema["properties"].items()
                wanted = (
                    p for p in parts if roll() < (0.97 if p[0] in schema["required"] else 0.3)
                )
                return {key: self.value(each, key) for key, each in wanted}
            case "object":
                return {pick(["c1", *TEXTS]): self.value(schema["additionalProperties"], "column")}
            case "array":
                return [self.value(schema["items"], name) for _ in range(pick([0, 1, 1, 2]))]
            case "string":
                usual = TIMES if "time" in schema.get("description", "") else NAMES
                return pick(TEXTS if roll() < 0.3 else ["c2"] if name == "column" else usual)
            case "integer":
                return pick(NUMBERS)
            case "boolean":
                return pick([True, False])
        return pick(schema["enum"])

    def damaged(self, value):
        """With one part, at any depth, replaced."""
        if not (value and isinstance(value, dict | list)) or self._chance.random() < 0.1:
            return self._chance.choice(ANY)
        key = self._chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = self.damaged(value[key])
        return value

    def request(self, operation):
        content = operation.get("requestBody", {}).get("content", {})
        if schema := content.get("application/json", {}).get("schema"):
            headers = {"Content-Type": "application/json"}
            return {"data": json.dumps(self.value(schema)), "headers": headers}
        for kind, about in content.items():
            records = [self._chance.choice([*RECORDS, insert("fuzz.c", "fuzz.b", 1)])]
            real = body(
                records, f"fuzz{self._chance.random()}", "fuzz", heartbeat=1, end=1
            ).decode()
            real = real.replace('"ods"', '"fuzz"').replace('"dw"', '"fuzz"')
            lines = list(
                map(json.loads, self._chance.choice([about["example"], real]).splitlines())
            )
            spoilt = self._chance.choice([0, 1, 1])
            lines[spoilt] = self.damaged(lines[spoilt])
            return {"data": "\n".join(map(json.dumps, lines)), "headers": {"Content-Type": kind}}
        parameters = operation.get("parameters", [])
        schema = {"type": "object", "properties": {p["name"]: p["schema"] for p in parameters}}
        query = self.value(schema | {"required": [p["name"] for p in parameters if p["required"]]})
        pairs = [
            (name, str(each).encode(errors="surrogatepass"))
            for name, value in (query if isinstance(query, dict) else {}).items()
            for each in (value if isinstance(value, list) else [value])
        ]
        return {"params": pairs}


@pytest.mark.parametrize(
    "rounds",
    [4, pytest.param(int(os.environ.get("SAB_FUZZ_ROUNDS", 25)), marks=pytest.mark.servers)],
)
def test_every_reply_is_as_described(collector, rounds):
    collector.take([insert("fuzz.b", "fuzz.a", now())], "fuzz", "fuzz")
    description = collector.request("GET", "/openapi.json").json()
    maker, statuses = Maker(description, rounds), set()
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            token = next(
                (TOKENS.get(name) for each in operation["security"] for name in each), None
            )
            for _ in range(rounds * (8 if path.endswith("records") else 1)):
                request = maker.request(operation)
                reply = collector.request(method, path, token, **request)
                told = f"{method} {path} {str(request)[:300]}: {reply.text[:300]}"
                assert reply.status_code < 500, f"{told}\n{collector.log[-500:]}"
                statuses.add(reply.status_code)
                described = operation["responses"]
                content = described[str(reply.status_code) if reply.ok else "4XX"].get(
                    "content", {}
                )
                if schema := content.get("application/json", {}).get("schema"):
                    whole = schema | {"components": description["components"]}
                    assert Draft202012Validator(whole).is_valid(reply.json()), told
    collector.session.cookies.clear()
    assert {200, 400, 404} <= statuses
    assert collector.request("GET", "/health").ok
    for question in ("export", "fleet", "status", "graph"):  # nothing that was stored trips them
        shape(QUESTIONS[question].answer).decode(collector.ask(question))
