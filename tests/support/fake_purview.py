"""Stand-ins for Purview's Data Map, on the fake Atlas's graph, and for Entra ID."""

import contextlib
import json
import re
import threading
import uuid
from urllib.parse import parse_qsl

from tests.support.atlas_types import End, Relationship, Type
from tests.support.fake_graph import AtlasError, Graph
from tests.support.fake_http import FakeServer, Reply

TENANT, CLIENT, SECRET = "tenant-1", "client-1", "s3cret~that.must+not/be=shown"
COLLECTION = "ab12cd"

_SCANNED_TYPES = (
    "hive_view azure_sql_table azure_mysql_table postgresql_table aws_s3_v2_object "
    "aws_s3_v2_resource_set azure_blob_path azure_datalake_gen2_path "
    "azure_datalake_gen2_filesystem azure_datalake_gen2_resource_set"
)
_VERSIONED = {"POST atlas/v2/entity/bulk", "GET atlas/v2/entity/bulk", "POST search/query"}
_PAGE = 1  # whatever was asked for, so that paging is tried
_STOCK_ATTRIBUTES = {"qualifiedName": "string", "name": "string"}
_VALUE_TYPES = {"string": str, "boolean": bool, "int": int, "date": int}
_LONGEST_ATTRIBUTE, _LONGEST_NAME, _LARGEST_BODY, _MOST_ENTITIES = 32_768, 4_096, 2_000_000, 200


class FakeEntra:
    """The token endpoint, for client secrets."""

    def __init__(self):
        self.tokens = []
        self.lifetime = 3599

    def __call__(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if (request.method, request.path) != ("POST", f"/{TENANT}/oauth2/v2.0/token"):
            return _refusal(400, 90002, "Tenant not found.")
        if (form["grant_type"], form["scope"]) != (
            "client_credentials",
            "https://purview.azure.net/.default",
        ):
            return _refusal(400, 70011, "The scope is not valid.")
        if form["client_id"] != CLIENT:
            return _refusal(400, 700016, f"Application '{form['client_id']}' was not found.")
        if form["client_secret"] != SECRET:
            return _refusal(401, 7000215, "Invalid client secret provided.")
        self.tokens.append(f"token-{uuid.uuid4()}")
        token = {"token_type": "Bearer", "access_token": self.tokens[-1]}
        return Reply(200, token | {"expires_in": self.lifetime})


def _refusal(status, code, text):
    described = {"error_description": f"AADSTS{code}: {text}", "error_codes": [code]}
    return Reply(status, {"error": "invalid_request", **described})


class FakePurview:
    """A handler for `FakeServer`. It fails where Purview would silently drop an attribute."""

    def __init__(self, entra):
        self.entra = entra
        self.graph = Graph()
        self.graph.define(dict.fromkeys(_SCANNED_TYPES.split(), Type("DataSet")), [])
        self.collections = {}  # by guid
        self._attributes = {}  # of the types that were added
        self._lock = threading.Lock()
        self._routes = {
            "GET atlas/v2/types/typedef/name/(.+)": self._type,
            "POST atlas/v2/types/typedefs": self._define,
            "POST atlas/v2/entity/bulk": self._save,
            "GET atlas/v2/entity/bulk": lambda r: self._read(r, map(self._get, r.query["guid"])),
            "GET atlas/v2/entity/bulk/uniqueAttribute/type/(.+)": self._look_up,
            "DELETE atlas/v2/entity/bulk": lambda r: self.graph.delete(
                map(self._get, r.query["guid"])
            ),
            "POST search/query": self._search,
        }

    def __call__(self, request):
        if (
            request.headers.get("Authorization", "").removeprefix("Bearer ")
            not in self.entra.tokens
        ):
            return Reply(401, {"error": {"code": "Unauthenticated", "message": "Invalid token"}})
        call = f"{request.method} {request.path.removeprefix('/datamap/api/')}"
        if (call in _VERSIONED) != (request.query.get("api-version") == ["2023-09-01"]):
            return Reply(400, {"error": {"code": "InvalidApiVersion", "message": call}})
        if len(request.body) > _LARGEST_BODY or len(request.target) > 8_192:
            return Reply(413)
        for route, answer in self._routes.items():
            if match := re.fullmatch(route, call):
                try:
                    with self._lock:
                        return Reply(200, Reply(200, answer(request, *match.groups())).content)
                except AtlasError as error:
                    return Reply(error.status, error.body | {"requestId": "request-1"})
        return Reply(404, b"<html>Not Found</html>")

    def scanned(self, type_name, qualified, columns=(), **attributes):
        """An asset as a scanner leaves it, in a collection of its own. `columns` need Hive's."""
        names = {"qualifiedName": qualified, "name": qualified, **attributes}
        entities = [{"typeName": type_name, "guid": "-0", "attributes": names}]
        entities += (
            {
                "typeName": "hive_column",
                "guid": f"-{number}",
                "attributes": {"qualifiedName": f"{qualified}#{name}", "name": name, "type": "int"},
                "relationshipAttributes": {"table": {"guid": "-0"}},
            }
            for number, name in enumerate(columns, 1)
        )
        guids = self.graph.upsert(entities)["guidAssignments"]
        self.collections |= dict.fromkeys(guids.values(), "scans")
        return self.graph.nodes[guids["-0"]]

    def live(self, type_name):
        return [node for node in self.graph.nodes.values() if node.live and node.type == type_name]

    def _processes(self, active):
        found = self.live("spark_bridge_process")
        return [each for each in found if not (active and each.attributes.get("superseded"))]

    def table_edges(self, active=False):
        return {
            (source.attributes["qualifiedName"], target.attributes["qualifiedName"])
            for process in self._processes(active)
            for source in process.neighbours("inputs")
            for target in process.neighbours("outputs")
            if source.live and target.live
        }

    def column_edges(self, active=False):
        """What the portal could draw: mappings between the ends of their own process."""
        edges = []
        for process in self._processes(active):
            sources, sinks = (
                {end.attributes["qualifiedName"] for end in process.neighbours(side)}
                for side in ("inputs", "outputs")
            )
            for element in json.loads(process.attributes["columnMapping"]):
                source, sink = (element["DatasetMapping"][key] for key in ("Source", "Sink"))
                assert source in sources and sink in sinks
                edges += [
                    (f"{source}.{pair['Source']}", f"{sink}.{pair['Sink']}")
                    for pair in element["ColumnMapping"]
                ]
        return sorted(edges)

    def _type(self, _, name):
        if name not in self.graph.types:
            raise AtlasError("404-00-001", f"Given typename {name} was invalid")
        return {"name": name}

    def _define(self, request):
        entities, relationships = request.json["entityDefs"], request.json["relationshipDefs"]
        for each in entities:
            if each["name"] in self.graph.types:
                raise AtlasError("409-00-001", f"Given type {each['name']} already exists")
            if not isinstance(json.loads(each["options"].get("schemaAttributes", "[]")), list):
                raise AtlasError("400-00-01A", "schemaAttributes must be a list")
            defined = {a["name"]: a["typeName"] for a in each["attributeDefs"]}
            self._attributes[each["name"]] = _STOCK_ATTRIBUTES | defined
        self.graph.define(
            {each["name"]: Type(*each["superTypes"]) for each in entities},
            [
                Relationship(
                    each["name"],
                    *(
                        End((end["type"],), end["name"], end["cardinality"] != "SINGLE")
                        for end in (each["endDef1"], each["endDef2"])
                    ),
                    each["relationshipCategory"] == "COMPOSITION",
                )
                for each in relationships
            ],
        )
        return request.json

    def _save(self, request):
        entities, (collection,) = request.json["entities"], request.query.get("collectionId", [""])
        if len(entities) > _MOST_ENTITIES or collection not in ("", COLLECTION):
            raise AtlasError("400-00-01A", "invalid parameters")
        for entity in entities:
            self._check_attributes(entity)
        reply = self.graph.upsert(entities)
        for guid in reply["guidAssignments"].values():
            self.collections[guid] = collection or self.collections.get(guid, "root")
        return reply

    def _check_attributes(self, entity):
        defined = self._attributes.get(entity["typeName"], {})
        if entity["attributes"].get("name") == "spark-atlas-bridge notes":
            defined = defined | {"description": "string"}  # on any other entity it is a steward's
        for name, value in entity["attributes"].items():
            if type(value) is not _VALUE_TYPES.get(defined.get(name)):
                raise AtlasError("400-00-01A", f"{entity['typeName']}.{name} cannot be {value!r}")
            longest = _LONGEST_NAME if name in _STOCK_ATTRIBUTES else _LONGEST_ATTRIBUTE
            if len(str(value).encode()) > longest:
                raise AtlasError("400-00-01A", f"{name} is too long")
        attributes = entity["attributes"]
        attributes["qualifiedName"] = re.sub(
            "[{}]", lambda brace: f"%{ord(brace[0]):X}", attributes["qualifiedName"]
        )

    def _get(self, guid):
        if not (node := self.graph.get(guid)).live:
            raise AtlasError("404-00-005", f"Given instance guid {guid} is invalid/not found")
        return node

    def _read(self, request, nodes):
        return self.graph.read(list(nodes), True, "ignoreRelationships" not in request.query)

    def _look_up(self, request, type_name):
        names = [values[0] for key, values in request.query.items() if key.startswith("attr_")]
        return self._read(request, filter(None, (self.graph.find(type_name, n) for n in names)))

    def _search(self, request):
        """Like the real index it lags: what was deleted is still found."""
        hits = [
            {"id": guid, "entityType": node.type, "qualifiedName": node.attributes["qualifiedName"]}
            for guid, node in self.graph.nodes.items()
            if _passes(request.json["filter"], node)
        ]
        end = int(request.json.get("continuationToken", 0)) + _PAGE
        more = {"continuationToken": str(end)} if end < len(hits) else {}
        return {"@search.count": len(hits), "value": hits[end - _PAGE : end], **more}


def _passes(test, node):
    match test:
        case {"and": tests}:
            return all(_passes(each, node) for each in tests)
        case {"or": tests}:
            return any(_passes(each, node) for each in tests)
        case {"entityType": type_name}:
            return node.type == type_name
        case {"attributeName": name, "operator": "contains", "attributeValue": word}:
            return word.lower() in node.attributes[name].lower()
    raise AtlasError("400-00-01A", f"Unknown filter {test}")


@contextlib.contextmanager
def started():
    """The fake, with its `server`, its `entra` and `entra.server`, and the `conf` to reach them."""
    entra = FakeEntra()
    fake = FakePurview(entra)
    with FakeServer(entra) as entra.server, FakeServer(fake) as fake.server:
        fake.conf = {
            "purview.url": fake.server.url,
            "purview.collection": COLLECTION,
            "purview.authority": entra.server.url,
            "purview.tenantId": TENANT,
            "purview.clientId": CLIENT,
            "purview.clientSecret": SECRET,
        }
        yield fake
