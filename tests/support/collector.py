"""A collector, started on loopback as users start it, and what drivers post to it."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import requests

WRITE_TOKEN = "write-3f9c1d7be2a04c58"
READ_TOKEN = "read-8a41c6e09d5b7f23"
_START_SECONDS = 120


def body(records, sender="sender", application="app", conf=(), first=1, **more):
    """A post, or a spool file. `records` are lines of JSON, which are numbered from `first`."""
    facts = {"id": application, "name": "job", "user": "etl", "conf": dict(conf), "environment": {}}
    header = {"format": 2, "kind": "records", "lines": len(records), "application": facts}
    header |= {"sender": sender, "jar": "9.9", **more}
    numbered = (f'{{"seq":{seq},{line[1:]}' for seq, line in enumerate(records, first))
    return "\n".join([json.dumps(header), *numbered, ""]).encode()


def insert(target, source, at, note="n", columns=10):
    """The record of an overwrite that joins `source` to dim.people, as the listener makes it."""
    nodes = [None]
    names = [f"c{number}" for number in range(columns)]
    schema = [[name, "string"] for name in names]

    def node(kind, **fields):
        nodes.append({"_": kind, **fields})
        return len(nodes) - 1

    def table(name):
        database, own = name.split(".")
        return node(
            "CatalogTable",
            identifier=node("TableIdentifier", table=own, database=database),
            tableType=node("CatalogTableType", name="MANAGED"),
            storage=node("CatalogStorageFormat", locationUri=f"hdfs://nn/{name}", properties={}),
            schema=schema,
            provider="parquet",
            owner="etl",
            properties={},
        )

    def relation(name):
        output = [node("Attribute") for _ in names]
        files = node("HadoopFsRelation", fileFormat=node("ParquetFileFormat"), options={})
        facts = {"relation": files, "output": output, "catalogTable": table(name)}
        return output, node("LogicalRelation", columns=schema, **facts)

    (own, left), (people, right) = relation(source), relation("dim.people")
    keys = node("EqualTo", children=[own[0], people[0]], function="=", infix=True)
    sides = {"left": left, "right": right, "children": [left, right], "output": own + people}
    join = node("Join", joinType=node("Inner"), condition=keys, **sides)
    joined = node("Concat", children=[people[1], node("Literal")], function="concat")
    last = node("Alias", children=[joined], column=node("Attribute"))
    query = node("Project", projectList=[*own[:-1], last], children=[join])
    nodes[0] = {
        "_": "InsertIntoHadoopFsRelationCommand",
        "outputPath": f"hdfs://nn/{target}",
        "staticPartitions": [],
        "fileFormat": node("ParquetFileFormat"),
        "options": {},
        "query": query,
        "mode": "Overwrite",
        "catalogTable": table(target),
        "children": [query],
        "columns": schema,
    }
    selected = ", ".join([*(f"s.{name}" for name in names[:-1]), f"concat(p.c1, '{note}')"])
    text = f"INSERT OVERWRITE {target} SELECT {selected}"
    text += f" FROM {source} s JOIN dim.people p ON s.c0 = p.c0"
    record = {"time": at, "command": nodes[0]["_"], "plan": {"nodes": nodes}, "origins": {}}
    record |= {"site": {"fs.defaultFS": "hdfs://nn", "directory": "/", "user": "etl"}}
    record |= {"rows": 2, "committed": True, "steps": [], "catalogEvents": []}
    return json.dumps(record | {"sql": {"text": text, "cut": False}}, separators=(",", ":"))


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


class Collector:
    """It keeps its port, tokens, store and spool from one `start` to the next."""

    def __init__(self, folder, *options, tokens=True, environ=()):
        self.environ = dict(environ)
        self.store, self.spool = folder / "collector.db", folder / "collector-spool"
        self.write_token_file, self.read_token_file = folder / "write.token", folder / "read.token"
        self.write_token_file.write_text(f"{WRITE_TOKEN}\n")
        self.read_token_file.write_text(f"{READ_TOKEN}\n")
        self.spool.mkdir(exist_ok=True)
        self._log = folder / "collector.log"
        self.options = ["--store", self.store, "--spool", self.spool]
        if tokens:
            self.options += ["--write-token-file", self.write_token_file]
            self.options += ["--read-token-file", self.read_token_file]
        self.options += options
        self.port = 0
        self.session = requests.Session()
        self.session.trust_env = False

    def start(self, **popen):
        command = [sys.executable, "-m", "spark_atlas_bridge", "serve", "--port", self.port]
        with self._log.open("a") as log:
            earlier = len(self.log)
            popen = {"env": os.environ | self.environ, "stdout": log, "stderr": log, **popen}
            self.process = subprocess.Popen(list(map(str, command + self.options)), **popen)

        def address():
            assert self.process.poll() is None, self.log
            return re.search(r"Listening on (\S+:(\d+))\n", self.log[earlier:])

        self.url, self.port = until(address, _START_SECONDS).groups()
        return self

    def stop(self, number=signal.SIGTERM):
        self.session.close()
        self.process.send_signal(number)
        return self.process.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def asking(self):
        """The options of a command that asks it."""
        return ["--collector", self.url, "--collector-token-file", str(self.read_token_file)]

    def request(self, method, path, token=None, headers=(), **arguments):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **dict(headers)}
        return self.session.request(method, self.url + path, headers=headers, **arguments)

    def post(self, data, token=WRITE_TOKEN, headers=()):
        headers = {"Content-Type": "application/x-ndjson", **dict(headers)}
        return self.request("POST", "/api/v1/records", token, headers, data=data)

    def take(self, *arguments, **more):
        reply = self.post(body(*arguments, **more))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def ask(self, question, **parameters):
        reply = self.request("GET", f"/api/v1/{question}", READ_TOKEN, params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()


@contextmanager
def collecting(folder, *options, **more):
    collector = Collector(folder, *options, **more)
    try:
        yield collector.start()
    finally:
        collector.stop(signal.SIGKILL)  # its own processes end with it
