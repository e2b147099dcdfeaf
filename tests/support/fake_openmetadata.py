"""A stand-in for OpenMetadata's REST API, with the rules of its server's source.

Where servers differ it is the stricter one: a link to an unknown column fails the whole edge, and
a column that changes its kind of type loses its tags and its lineage.
"""

import contextlib
import re
import threading
import time
import uuid
from copy import deepcopy

from tests.support.fake_http import FakeServer, Reply

TOKEN = "bot-token-that-must-not-be-shown"

# Each type's collection, then the field that names its parent, and the parent's type.
_TYPES = {
    "databaseService": ("services/databaseServices", None, None),
    "messagingService": ("services/messagingServices", None, None),
    "storageService": ("services/storageServices", None, None),
    "pipelineService": ("services/pipelineServices", None, None),
    "database": ("databases", "service", "databaseService"),
    "databaseSchema": ("databaseSchemas", "database", "database"),
    "table": ("tables", "databaseSchema", "databaseSchema"),
    "topic": ("topics", "service", "messagingService"),
    "container": ("containers", "service", "storageService"),
    "pipeline": ("pipelines", "service", "pipelineService"),
}
_BY_COLLECTION = {collection: kind for kind, (collection, _, _) in _TYPES.items()}
_COLLECTION = f"({'|'.join(_BY_COLLECTION)})"
_MANDATORY = {"table": "columns", "topic": "partitions"}
_ONLY_WHEN_ASKED = {"tableConstraints", "schemaDefinition", "dataModel", "sourceHash"}
_DETAILS = {"sqlQuery", "columnsLineage", "pipeline", "description", "source"}
_PAGE = 2  # whatever was asked for, so that paging is tried


class _Failure(Exception):
    pass


def _require(condition, message, status=400):
    if not condition:
        raise _Failure(status, message)


class FakeOpenMetadata:
    """A handler for `FakeServer`, with methods to play connectors and stewards."""

    def __init__(self):
        self.version = "1.9.0"
        self.entities = {}  # by (type, full name)
        self.edges = {}  # details by (source id, target id)
        self._lock = threading.Lock()
        self._routes = {
            "GET system/version": lambda _: {"version": self.version},
            f"GET {_COLLECTION}/name/(.+)": self._get,
            f"GET {_COLLECTION}": self._list,
            f"POST {_COLLECTION}": lambda r, path: self.create(_BY_COLLECTION[path], **r.json),
            f"PUT {_COLLECTION}/restore": self._restore,
            f"PATCH {_COLLECTION}/(.+)": self._patch,
            f"DELETE {_COLLECTION}/(.+)": lambda _, __, key: self.delete(self._by_id(key)),
            r"GET lineage/\w+/([\w-]+)": self._graph,
            "PUT lineage": lambda r: self.link(**r.json["edge"]),
            r"DELETE lineage/\w+/([\w-]+)/\w+/([\w-]+)": self._unlink,
        }

    def __call__(self, request):
        if not request.path.startswith("/api/v1/"):
            return Reply(200, b"<html>The web application</html>")
        call = f"{request.method} {request.path.removeprefix('/api/v1/')}"
        try:
            logged_in = request.headers.get("Authorization") == f"Bearer {TOKEN}"
            _require(logged_in or call == "GET system/version", "Not authorized", 401)
            for route, answer in self._routes.items():
                if match := re.fullmatch(route, call, re.DOTALL):
                    with self._lock:
                        body = deepcopy(answer(request, *match.groups()))
                    return Reply(201 if request.method == "POST" else 200, body or b"")
            raise _Failure(404, "HTTP 404 Not Found")
        except _Failure as failure:
            status, message = failure.args
            return Reply(status, {"code": status, "message": message})

    def create(self, kind, **request):
        _, field, parent_type = _TYPES[kind]
        name = request["name"]
        _require(0 < len(name) <= 256 and not re.search('::|["\n]', name), "Invalid name")
        _require(
            _MANDATORY.get(kind, field or "serviceType") in request, "A field must not be null"
        )
        _require(request.get("partitions", 1) > 0, "partitions must be at least 1")
        _require(len(request.get("sourceHash", "")) <= 32, "sourceHash is too long")
        parent = field and self._live(self.entities.get((parent_type, request[field])))
        if "parent" in request:
            parent = self._by_id(request["parent"]["id"])
        fqn = _joined(parent["fullyQualifiedName"], name) if parent else _quoted(name)
        _require((kind, fqn) not in self.entities, "Entity already exists", 409)
        facts = {"id": str(uuid.uuid4()), "fullyQualifiedName": fqn, "deleted": False}
        return self._store(kind, deepcopy(request) | facts)

    def scanned(self, fqn, columns, service_type="Hive", **facts):
        """A table as a connector leaves it. `columns` are names, or whole columns."""
        service, database, schema, table = fqn.split(".")
        for kind, name, fields in (
            ("databaseService", service, {"serviceType": service_type}),
            ("database", database, {"service": service}),
            ("databaseSchema", schema, {"database": f"{service}.{database}"}),
        ):
            with contextlib.suppress(_Failure):
                self.create(kind, name=name, **fields)
        whole = [{"name": c, "dataType": "TEXT"} if isinstance(c, str) else c for c in columns]
        parent = fqn.rpartition(".")[0]
        return self.create(
            "table", name=table, databaseSchema=parent, columns=whole, sourceHash="1f", **facts
        )

    def delete(self, entity):
        self._live(entity).update(deleted=True, updatedAt=int(time.time() * 1000))
        return entity

    def link(self, fromEntity, toEntity, lineageDetails):
        source, target = (self._live(self._by_id(end["id"])) for end in (fromEntity, toEntity))
        details = deepcopy(lineageDetails)
        _require(details.keys() <= _DETAILS, "Unrecognized field in lineageDetails")
        if "pipeline" in details:
            pipeline = self._live(self._by_id(details["pipeline"]["id"]))
            details["pipeline"] = self._reference(pipeline)
        sources, targets = _column_fqns(source), _column_fqns(target)
        for entry in details.get("columnsLineage", ()):
            _require(entry.keys() <= {"fromColumns", "toColumn", "function"}, "Unrecognized field")
            known = sources.issuperset(entry["fromColumns"]) and entry["toColumn"] in targets
            _require(known, "Invalid fully qualified column name")
        self.edges[source["id"], target["id"]] = {"source": "Manual"} | details

    def table(self, fqn):
        return self.entities["table", fqn]

    def edge(self, source, target):
        return self.edges[self.table(source)["id"], self.table(target)["id"]]

    def table_edges(self, active=False):
        return {
            tuple(self._by_id(end)["fullyQualifiedName"] for end in ends)
            for ends, details in self.edges.items()
            if not (active and "**Superseded:**" in details.get("description", ""))
        }

    def column_edges(self, active=False):
        """With repeats, and sorted."""
        return sorted(
            (source, entry["toColumn"])
            for details in self.edges.values()
            for entry in details.get("columnsLineage", ())
            if not (active and entry.get("function", "").startswith("[superseded]"))
            for source in entry["fromColumns"]
        )

    def _store(self, kind, entity):
        _check_columns(_columns(entity), entity["fullyQualifiedName"])
        self._check_constraints(entity)
        entity["updatedAt"] = int(time.time() * 1000)
        self.entities[kind, entity["fullyQualifiedName"]] = entity
        return entity

    def _check_constraints(self, table):
        names = {column["name"] for column in _columns(table)}
        constraints = table.get("tableConstraints", [])
        keys = [each["constraintType"] for each in constraints]
        keys += [column.get("constraint") for column in _columns(table)]
        _require(keys.count("PRIMARY_KEY") <= 1, "More than one primary key")
        for each in constraints:
            _require(constraints.count(each) == 1, "Duplicate constraint found in request")
            _require(names.issuperset(each["columns"]), "Invalid column name in table constraint")
            for fqn in each.get("referredColumns", ()):
                found = any(fqn in _column_fqns(other) for other in self.entities.values())
                _require(found, f"{fqn} not found", 404)
        for each in table.get("tablePartition", {}).get("columns", ()):
            _require(each["columnName"] in names, "Invalid column name in table partition")

    def _by_id(self, key):
        found = [entity for entity in self.entities.values() if entity["id"] == key]
        _require(found, f"Instance for {key} not found", 404)
        return found[0]

    def _live(self, entity):
        _require(entity and not entity["deleted"], "Instance not found", 404)
        return entity

    def _reference(self, entity):
        kind = next(kind for (kind, _), each in self.entities.items() if each is entity)
        return {"type": kind} | {k: entity[k] for k in ("id", "fullyQualifiedName", "deleted")}

    def _get(self, request, collection, fqn):
        entity = self.entities.get((_BY_COLLECTION[collection], fqn))
        if not (entity and request.query.get("include") == ["all"]):
            self._live(entity)
        asked = set(request.query.get("fields", [""])[0].split(","))
        shown = deepcopy({k: v for k, v in entity.items() if k not in _ONLY_WHEN_ASKED - asked})
        for column in _columns(shown) if "tags" not in asked else ():
            column.pop("tags", None)
        return shown

    def _list(self, request, collection):
        kind = _BY_COLLECTION[collection]
        field = _TYPES[kind][1]
        found = [
            entity
            for (each, _), entity in self.entities.items()
            if each == kind
            and (field not in request.query or entity[field] in request.query[field])
        ]
        end = int(request.query.get("after", ["0"])[0]) + _PAGE
        paging = {"after": str(end)} if end < len(found) else {}
        return {"data": found[end - _PAGE : end], "paging": paging | {"total": len(found)}}

    def _restore(self, request, _):
        entity = self._by_id(request.json["id"])
        entity["deleted"] = False
        return entity

    def _patch(self, request, collection, key):
        _require(request.headers["Content-Type"] == "application/json-patch+json", "", 415)
        before = self._live(self._by_id(key))
        entity = deepcopy(before)
        for operation in request.json:
            try:
                _apply(operation, entity)
            except LookupError:
                raise _Failure(400, f"No value at {operation['path']}") from None
        self._store(_BY_COLLECTION[collection], entity)
        for constraint in entity.get("tableConstraints", ()):
            constraint["columns"].sort()
        for old, new in zip(_columns(before), _columns(entity), strict=False):
            if any(old.get(key) != new.get(key) for key in ("dataType", "arrayDataType")):
                self._forget(new)
        return entity

    def _forget(self, column):
        column.pop("tags", None)
        for details in self.edges.values():
            details["columnsLineage"] = [
                entry
                for entry in details.get("columnsLineage", ())
                if column["fullyQualifiedName"] not in (entry["toColumn"], *entry["fromColumns"])
            ]

    def _graph(self, request, key):
        graph = {"entity": self._reference(self._live(self._by_id(key))), "nodes": []}
        for way, near in ("upstream", 1), ("downstream", 0):
            (depth,) = request.query[f"{way}Depth"]
            _require(depth in "01", "Not faked")
            edges = [ends for ends in self.edges if depth == "1" and ends[near] == key]
            graph["nodes"] += [self._reference(self._by_id(ends[1 - near])) for ends in edges]
            graph[f"{way}Edges"] = [
                {"fromEntity": ends[0], "toEntity": ends[1], "lineageDetails": self.edges[ends]}
                for ends in edges
            ]
        return graph

    def _unlink(self, _, *ends):
        for end in ends:
            self._live(self._by_id(end))
        _require(self.edges.pop(ends, None), "Lineage edge not found", 404)


def _apply(operation, document):
    *way, last = (int(key) if key.isdigit() else key for key in operation["path"].split("/")[1:])
    for key in way:
        document = document[key]
    if operation["op"] == "test":
        _require(document[last] == operation["value"], "The JSON Patch operation 'test' failed")
    elif operation["op"] == "remove":
        del document[last]
    elif isinstance(document, list):
        document.insert(len(document) if last == "-" else last, operation["value"])
    else:
        document[last] = operation["value"]


def _check_columns(columns, parent):
    names = [column["name"] for column in columns]
    _require(len(set(names)) == len(names), "A column name is repeated")
    for column in columns:
        kind = column["dataType"]
        _require(column["name"] and not re.search('::|["\n]', column["name"]), "Invalid name")
        shown = column["dataTypeDisplay"] = column.get("dataTypeDisplay", kind).lower()
        if kind in ("CHAR", "VARCHAR", "BINARY", "VARBINARY"):
            _require(column.get("dataLength", 2**31) < 2**31, "dataLength must be an int")
        if kind == "ARRAY":
            _require("arrayDataType" in column and shown.startswith("array<"), "Invalid array")
        if kind == "STRUCT":
            _require("children" in column and shown.startswith("struct<"), "Invalid struct")
        _require(column.get("scale", -1) <= column.get("precision", -1), "Invalid scale")
        column["fullyQualifiedName"] = _joined(parent, column["name"])
        _check_columns(column.get("children", []), column["fullyQualifiedName"])


def _columns(entity):
    fields = entity.get("messageSchema", {}).get("schemaFields")
    return entity.get("columns") or entity.get("dataModel", {}).get("columns") or fields or []


def _column_fqns(holder):
    columns = holder.get("children") or _columns(holder)
    return {fqn for each in columns for fqn in (each["fullyQualifiedName"], *_column_fqns(each))}


def _joined(fqn, name):
    return f"{fqn}.{_quoted(name)}"


def _quoted(name):
    return f'"{name}"' if "." in name else name


@contextlib.contextmanager
def started():
    """The fake, with its `server` and the `conf` that reaches it."""
    fake = FakeOpenMetadata()
    with FakeServer(fake) as fake.server:
        fake.conf = {"openmetadata.url": f"{fake.server.url}/api", "openmetadata.token": TOKEN}
        yield fake
