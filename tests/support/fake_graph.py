"""The fake Atlas's entities and relationships, with the real one's rules and traps."""

import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from tests.support.atlas_types import RELATIONSHIPS, TYPES, ancestry, mandatory

_BRIEF = ("qualifiedName", "name", "type", "position", "owner", "description", "data_type")


class AtlasError(Exception):
    def __init__(self, code, message):
        self.status = int(code[:3])
        self.body = {"errorCode": f"ATLAS-{code}", "errorMessage": message}


@dataclass(eq=False)
class Node:
    type: str
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    attributes: dict = field(default_factory=dict)
    custom: dict = field(default_factory=dict)
    tags: set = field(default_factory=set)  # those that were put on it
    edges: dict = field(default_factory=lambda: defaultdict(list))  # by attribute
    live: bool = True
    shell: bool = False
    users: tuple = ("", "")  # who created it, and who updated it last
    created: int = field(default_factory=lambda: int(time.time() * 1000))
    changed: int = 0

    def touch(self):
        self.changed = int(time.time() * 1000)

    def classifications(self):
        """Its own, and those that reach it. Unlike Atlas, this keeps none once its way is gone."""
        found, waiting, seen = set(), [(self, frozenset())], set()
        while waiting:
            if (state := waiting.pop()) not in seen:
                seen.add(state)
                node, blocked = state
                found |= {(tag, node.guid) for tag in node.tags} - blocked
                waiting += [
                    (edge.other(node), blocked | edge.blocked)
                    for edge in (*node.edges["inputs"], *node.edges["outputFromProcesses"])
                    if edge.live and edge.propagates
                ]
        return [{"typeName": tag, "entityGuid": guid} for tag, guid in sorted(found)]

    def neighbours(self, attribute, live=True):
        return [edge.other(self) for edge in self.edges[attribute] if edge.live or not live]

    def header(self):
        return {
            "typeName": self.type,
            "guid": self.guid,
            "status": _status(self),
            "isIncomplete": self.shell,
            "attributes": {key: self.attributes[key] for key in _BRIEF if key in self.attributes},
        }


@dataclass(eq=False)
class Edge:
    relationship: object
    first: Node
    second: Node
    live: bool = True
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    propagates: bool = True
    blocked: frozenset = frozenset()  # of tags, each with the guid of its bearer

    def other(self, node):
        return self.second if node is self.first else self.first


class Graph:
    def __init__(self, without_types=(), types=TYPES, relationships=RELATIONSHIPS):
        self.types = {name: each for name, each in types.items() if name not in without_types}
        self._relationships = list(relationships)
        self.nodes = {}
        self.edges = {}
        self.tag_types = {}
        self._by_name = defaultdict(list)
        self._ends = cache(self._ends)

    def define(self, types, relationships):
        self.types |= types
        self._relationships += relationships
        self._ends.cache_clear()

    def is_a(self, type_name, *supertypes):
        return not set(supertypes).isdisjoint(ancestry(type_name, self.types))

    def find(self, type_name, qualified):
        self._require_type(type_name)
        namesakes = self._by_name[qualified]
        found = [each for each in namesakes if each.live and self.is_a(each.type, type_name)]
        return min(found, key=lambda each: each.type != type_name, default=None)

    def get(self, guid):
        if guid not in self.nodes:
            raise AtlasError("404-00-005", f"Given instance guid {guid} is invalid/not found")
        return self.nodes[guid]

    def upsert(self, entities, user="", authorise=lambda action, type_name, qualified: None):
        """Everything is checked before anything changes, which makes it atomic."""
        nodes = {each["guid"]: self._match(each) for each in entities}
        links = [list(self._links(each, nodes)) for each in entities]
        for entity, own_links in zip(entities, links, strict=True):
            if not self._unchanged(node := nodes[entity["guid"]], entity, own_links):
                action = "update" if node.guid in self.nodes else "create"
                authorise(action, entity["typeName"], entity["attributes"]["qualifiedName"])
        mutated = defaultdict(list)
        for entity, own_links in zip(entities, links, strict=True):
            node = nodes[entity["guid"]]
            if self._unchanged(node, entity, own_links):
                continue
            kind = "UPDATE" if node.guid in self.nodes else "CREATE"
            node.users = (node.users[0] or user, user)
            self._store(node, entity)
            for attribute, end, others in own_links:
                mutated["DELETE"] += self._relink(node, attribute, end, others)
            mutated[kind].append(node)
        assigned = {guid: node.guid for guid, node in nodes.items() if guid.startswith("-")}
        return {**_mutations(mutated), "guidAssignments": assigned}

    def delete(self, nodes):
        return _mutations({"DELETE": [gone for node in nodes for gone in self._delete(node)]})

    def purge(self, node):
        """As a server that is set to delete for good."""
        for gone in self._delete(node) or [node]:
            del self.nodes[gone.guid]
            for edge in [edge for edges in gone.edges.values() for edge in edges]:
                for edges in edge.other(gone).edges.values():
                    edges[:] = [each for each in edges if each is not edge]

    def add_shell(self, type_name, qualified):
        node = Node(type_name)
        self._store(node, {"attributes": {"qualifiedName": qualified}})
        node.shell = True

    def read(self, nodes, brief, relationships):
        owned = {
            child.guid: child.header() if brief else self._json(child, True)
            for node in nodes
            if relationships
            for child in self._owned(node, live=False)
        }
        return {
            "entities": [self._json(n, relationships) for n in nodes],
            "referredEntities": owned,
        }

    def _require_type(self, type_name):
        if type_name not in self.types:
            raise AtlasError("400-00-014", f"Type ENTITY with name {type_name} does not exist")

    def _ends(self, type_name):
        """For each relationship attribute of a type: (relationship, its own end, the other end)."""
        ends = defaultdict(list)
        for each in self._relationships:
            for own, other in (each.first, each.second), (each.second, each.first):
                if self.is_a(type_name, *own.types) and set(other.types) & set(self.types):
                    ends[own.attribute].append((each, own, other))
        return dict(ends)

    def _match(self, entity):
        type_name, attributes = entity["typeName"], entity["attributes"]
        namesake = self.find(type_name, attributes.get("qualifiedName"))
        links = entity.get("relationshipAttributes", {})
        lacking = [
            key for key in mandatory(type_name, self.types) if attributes.get(key) is None
        ] + [
            attribute
            for attribute, [(relationship, own, _), *_] in self._ends(type_name).items()
            if relationship.composition and own is relationship.second and not links.get(attribute)
        ]
        if lacking:
            raise AtlasError("404-00-007", f"{type_name}.{lacking[0]}: mandatory attribute missing")
        for key, value in entity.get("customAttributes", {}).items():
            if not key.replace("_", "").replace("-", "").isalnum() or len(key) > 50:
                raise AtlasError("400-00-08D", f"Invalid key: {key} in custom attribute")
            if len(value) > 500:
                raise AtlasError("400-00-08E", "Invalid value in custom attribute")
        if entity["guid"].startswith("-"):
            return namesake or Node(type_name)
        node = self._resolve(entity, {})
        if namesake not in (None, node):
            raise AtlasError("500-00-001", "Internal server error: the name is taken")
        return node

    def _links(self, entity, nodes):
        for attribute, value in entity.get("relationshipAttributes", {}).items():
            if ends := self._ends(entity["typeName"]).get(attribute):
                references = value if isinstance(value, list) else list(filter(None, [value]))
                named = {each.get("relationshipType") for each in references}
                end = next((each for each in ends if each[0].name in named), ends[0])
                others = [self._resolve(each, nodes) for each in references]
                if not all(self.is_a(each.type, *end[2].types) for each in others):
                    raise AtlasError("400-00-036", f"invalid relationshipDef: {end[0].name}")
                yield attribute, end, others

    def _resolve(self, reference, nodes):
        if guid := reference.get("guid"):
            node = nodes.get(guid) or self.nodes.get(guid)
        else:
            node = self.find(reference["typeName"], reference["uniqueAttributes"]["qualifiedName"])
        if node is None:
            raise AtlasError("404-00-00A", f"Referenced entity {reference} is not found")
        return node

    def _unchanged(self, node, entity, links):
        """A process's ends are compared by name, so a deleted namesake passes for the new one."""

        def same(key, others):
            now, then = others, node.neighbours(key)
            if key in ("inputs", "outputs"):
                now, then = ([n.attributes.get("qualifiedName") for n in ns] for ns in (now, then))
            return set(now) == set(then)

        return (
            node.guid in self.nodes
            and not node.shell
            and entity["attributes"].items() <= node.attributes.items()
            and entity.get("customAttributes", node.custom) == node.custom
            and all(same(key, others) for key, _, others in links)
        )

    def _store(self, node, entity):
        if node.guid in self.nodes:
            self._by_name[node.attributes["qualifiedName"]].remove(node)
        node.attributes |= entity["attributes"]
        node.custom = entity.get("customAttributes", node.custom)
        node.shell = False
        node.touch()
        self.nodes[node.guid] = node
        self._by_name[node.attributes["qualifiedName"]].append(node)

    def _relink(self, node, attribute, end, others):
        """Lists are replaced, and the children left out are deleted. Returns those."""
        relationship, own, other = end
        deleted = []
        for edge in node.edges[attribute]:
            if edge.live and edge.relationship is relationship and edge.other(node) not in others:
                edge.live = False
                if relationship.composition and own is relationship.first:
                    deleted += self._delete(edge.second)
        linked = [e.other(node) for e in node.edges[attribute] if e.relationship is relationship]
        for each in dict.fromkeys(others):
            if each not in linked:
                pair = (node, each) if own is relationship.first else (each, node)
                edge = Edge(relationship, *pair)
                self.edges[edge.guid] = edge
                node.edges[attribute].append(edge)
                each.edges[other.attribute].append(edge)
        return deleted

    def _delete(self, node):
        if not node.live:
            return []
        node.live = False
        node.touch()
        deleted = [node, *(gone for child in self._owned(node) for gone in self._delete(child))]
        for edges in node.edges.values():
            for edge in edges:
                edge.live = False
        return deleted

    def _owned(self, node, live=True):
        return [
            edge.second
            for edges in list(node.edges.values())
            for edge in edges
            if edge.relationship.composition and edge.first is node and (edge.live or not live)
        ]

    def _json(self, node, relationships):
        json = node.header() | {"createTime": node.created, "customAttributes": dict(node.custom)}
        json["updateTime"] = node.changed
        if self.tag_types:
            json["classifications"] = node.classifications()
        json["createdBy"], json["updatedBy"] = node.users
        json["attributes"] = dict(node.attributes)
        if not relationships:
            return json
        json["relationshipAttributes"] = {}
        for attribute, [(_, own, _), *_] in self._ends(node.type).items():
            ends = [_related(edge, node) for edge in node.edges[attribute]]
            json["relationshipAttributes"][attribute] = ends if own.many else (ends or [None])[-1]
        for side in {"inputs", "outputs"} & set(self._ends(node.type)):
            json["attributes"][side] = [
                {
                    "typeName": end.type,
                    "guid": end.guid,
                    "uniqueAttributes": {"qualifiedName": end.attributes["qualifiedName"]},
                }
                for end in node.neighbours(side, live=False)
            ]
        return json


def _related(edge, node):
    return {
        "typeName": edge.other(node).type,
        "guid": edge.other(node).guid,
        "displayText": edge.other(node).attributes.get("name"),
        "entityStatus": _status(edge.other(node)),
        "relationshipGuid": edge.guid,
        "relationshipStatus": _status(edge),
        "relationshipType": edge.relationship.name,
    }


def _status(item):
    return "ACTIVE" if item.live else "DELETED"


def _mutations(by_kind):
    headers = {kind: [node.header() for node in nodes] for kind, nodes in by_kind.items() if nodes}
    return {"mutatedEntities": headers} if headers else {}
