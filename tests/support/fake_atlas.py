"""A stand-in for Atlas's REST API that needs no Java. The contract suite keeps it honest."""

import base64
import re
import threading
from functools import partial
from operator import ge, le, lt

from tests.support import atlas_users
from tests.support.atlas_server import PASSWORD, USER
from tests.support.atlas_types import End, Relationship, Type, ancestry
from tests.support.fake_graph import AtlasError, Graph
from tests.support.fake_http import Reply

_LOGINS = {
    "Basic " + base64.b64encode(f"{user}:{PASSWORD}".encode()).decode(): user
    for user in atlas_users.USERS
}
_LONGEST_TARGET = 16_192
_LONGEST_INDEXED_TEXT = 32_767  # with HBase storage; BerkeleyDB takes more
_UPSTREAM, _DOWNSTREAM = ("outputFromProcesses", "inputs"), ("inputToProcesses", "outputs")


class FakeAtlas:
    """A handler for `FakeServer`. `accepts(request)` decides whether it is logged in."""

    def __init__(self, without_types=()):
        self.graph = Graph(without_types)
        self.accepts = lambda request: request.headers.get("Authorization") in _LOGINS
        self.largest_page = 10_000
        self._lock = threading.Lock()
        self._routes = {
            "GET admin/status": lambda _: {"Status": "ACTIVE"},
            "GET admin/version": lambda _: {"Version": "fake"},
            "GET v2/types/typedefs/headers": lambda _: [{"name": t} for t in self.graph.types],
            "GET v2/types/entitydef/name/(.+)": self._definition,
            "POST v2/types/typedefs": self._define,
            "POST v2/entity/bulk": self._save,
            "GET v2/entity/bulk": lambda r: self._read(r, map(self.graph.get, r.query["guid"])),
            "GET v2/entity/bulk/uniqueAttribute/type/(.+)": self._look_up,
            "DELETE v2/entity/bulk": self._delete,
            "GET v2/lineage/(.+)": self._lineage,
            "POST v2/search/basic": self._search,
            "GET v2/types/typedefs": self._tag_types,
            "POST v2/entity/guid/([^/]+)/classifications": self._tag,
            "DELETE v2/entity/guid/([^/]+)/classification/(.+)": self._tag,
            "GET v2/relationship/guid/(.+)": self._relationship,
            "PUT v2/relationship": self._update_relationship,
        }

    def __call__(self, request):
        path = request.path.removeprefix("/api/atlas/")
        if len(request.target) > _LONGEST_TARGET:
            return Reply(414)
        anonymous_status = path == "admin/status" and "Authorization" not in request.headers
        if not (anonymous_status or self.accepts(request)):
            return Reply(401)
        for route, answer in self._routes.items():
            if match := re.fullmatch(route, f"{request.method} {path}"):
                try:
                    with self._lock:
                        return Reply(200, Reply(200, answer(request, *match.groups())).content)
                except AtlasError as error:
                    return Reply(error.status, error.body)
        return Reply(404, b"<html>Not Found</html>")

    def _allows(self, request, action, type_name, qualified):
        types = ancestry(type_name, self.graph.types)
        return atlas_users.allows(_user(request), action, types, qualified)

    def _authorise(self, request, action, type_name, qualified):
        """Like Atlas, this does not name the entity."""
        if not self._allows(request, action, type_name, qualified):
            refusal = f"{_user(request)} is not authorized to perform {action} entity"
            raise AtlasError("403-00-001", refusal)

    def _definition(self, _, name):
        if name not in self.graph.types:
            raise AtlasError("404-00-001", f"Given typename {name} was invalid")
        supertype, mandatory = self.graph.types[name]
        attributes = [{"name": each, "isOptional": False} for each in mandatory]
        return {"superTypes": [supertype] if supertype else [], "attributeDefs": attributes}

    def _define(self, request):
        for each in request.json.get("classificationDefs", []):
            self.graph.tag_types[each["name"]] = each.get("superTypes", [])
        for each in request.json.get("entityDefs", []):
            mandatory = tuple(a["name"] for a in each["attributeDefs"] if not a["isOptional"])
            self.graph.define({each["name"]: Type(*each["superTypes"], mandatory)}, [])
        for each in request.json.get("relationshipDefs", []):
            ends = (each["endDef1"], each["endDef2"])
            first, second = (End((e["type"],), e["name"], e["cardinality"] == "SET") for e in ends)
            owns = each["relationshipCategory"] == "COMPOSITION"
            self.graph.define({}, [Relationship(each["name"], first, second, owns)])
        return request.json

    def _save(self, request):
        entities = request.json["entities"]
        for entity in entities:
            for value in entity["attributes"].values():
                if isinstance(value, str) and len(value.encode()) > _LONGEST_INDEXED_TEXT:
                    raise AtlasError("500-00-001", "Internal server error")
        return self.graph.upsert(entities, _user(request), partial(self._authorise, request))

    def _read(self, request, nodes):
        brief, alone = (
            request.query.get(k) == ["true"] for k in ("minExtInfo", "ignoreRelationships")
        )
        nodes = list(nodes)
        for node in nodes:  # but not for the children that come with them
            self._authorise(request, "read", node.type, node.attributes["qualifiedName"])
        return self.graph.read(nodes, brief, not alone)

    def _look_up(self, request, type_name):
        names = [values[0] for key, values in request.query.items() if key.startswith("attr_")]
        return self._read(request, filter(None, (self.graph.find(type_name, n) for n in names)))

    def _delete(self, request):
        nodes = list(filter(None, map(self.graph.nodes.get, request.query["guid"])))
        for node in nodes:
            self._authorise(request, "delete", node.type, node.attributes["qualifiedName"])
        return self.graph.delete(nodes)

    def _search(self, request):
        query = request.json
        offset, limit = query.get("offset", 0), min(query.get("limit", 100), self.largest_page)

        def header(node):
            if not self._allows(request, "read", node.type, node.attributes["qualifiedName"]):
                return node.header() | {"guid": "-1", "attributes": {}}
            found = node.header() | {"classificationNames": sorted(node.tags)}
            found["attributes"] |= {
                key: _searched(node)[key] for key in query.get("attributes", [])
            }
            return found

        nodes = [
            node
            for node in self.graph.nodes.values()
            if self.graph.is_a(node.type, query["typeName"])
            and (query.get("includeSubTypes", True) or node.type == query["typeName"])
            and (node.live or not query.get("excludeDeletedEntities"))
            and _passes(_searched(node), query.get("entityFilters"))
        ]
        return {
            "entities": list(map(header, nodes[offset:][:limit])),
            "approximateCount": len(nodes),
            "searchParameters": query | {"limit": limit},
        }

    def _tag_types(self, _):
        found = self.graph.tag_types.items()
        return {"classificationDefs": [{"name": n, "superTypes": above} for n, above in found]}

    def _tag(self, request, guid, removed=None):
        node = self.graph.get(guid)
        node.tags = node.tags - {removed} if removed else node.tags | {request.json[0]["typeName"]}
        node.touch()
        return {}

    def _relationship(self, _, guid):
        edge = self.graph.edges[guid]
        way = "TWO_TO_ONE" if edge.relationship.name == "dataset_process_inputs" else "ONE_TO_TWO"
        blocked = [{"typeName": tag, "entityGuid": bearer} for tag, bearer in sorted(edge.blocked)]
        found = {"guid": guid, "typeName": edge.relationship.name}
        found["propagateTags"] = way if edge.propagates else "NONE"
        return {"relationship": found | {"blockedPropagatedClassifications": blocked}}

    def _update_relationship(self, request):
        """Atlas changes either the direction or the blocked tags, never both at once."""
        given = request.json
        edge = self.graph.edges[given["guid"]]
        self._authorise(request, "update", edge.first.type, edge.first.attributes["qualifiedName"])
        if edge.propagates != (given["propagateTags"] != "NONE"):
            edge.propagates = not edge.propagates
        else:
            blocked = given.get("blockedPropagatedClassifications") or []
            edge.blocked = frozenset((each["typeName"], each["entityGuid"]) for each in blocked)
        return self._relationship(request, edge.guid)["relationship"]

    def _lineage(self, request, guid):
        """As in Atlas, deleted entities and edges are walked too."""
        start, depth = self.graph.get(guid), int(request.query.get("depth", ["3"])[0])
        pairs = set()
        for to_process, onward in _UPSTREAM, _DOWNSTREAM:
            seen, level, steps = {start}, {start}, 0
            while level and (not depth or steps < depth):
                hops = [
                    (dataset, process, end)
                    for dataset in level
                    for process in dataset.neighbours(to_process, live=False)
                    for end in process.neighbours(onward, live=False)
                ]
                for hop in hops:
                    source, process, target = hop if onward == "outputs" else hop[::-1]
                    pairs |= {(source, process), (process, target)}
                level = {end for *_, end in hops} - seen
                seen |= level
                steps += 1
        return {
            "baseEntityGuid": guid,
            "guidEntityMap": {node.guid: node.header() for pair in pairs for node in pair},
            "relations": [{"fromEntityId": a.guid, "toEntityId": b.guid} for a, b in pairs],
        }


def _searched(node):
    return node.attributes | {"__timestamp": node.created, "__modificationTimestamp": node.changed}


def _passes(attributes, test):
    if not test:
        return True
    if combine := {"OR": any, "AND": all}.get(test.get("condition")):
        return combine(_passes(attributes, each) for each in test["criterion"])
    if compare := {"gte": ge, "lt": lt, "lte": le}.get(test["operator"]):
        return compare(attributes[test["attributeName"]], int(test["attributeValue"]))
    matches = {"endsWith": str.endswith, "startsWith": str.startswith, "eq": str.__eq__}
    return matches[test["operator"]](
        attributes.get(test["attributeName"], ""), test["attributeValue"]
    )


def _user(request):
    """A login of any other kind that `accepts` lets in is the administrator's."""
    return _LOGINS.get(request.headers.get("Authorization"), USER)
