"""One test's view of an Atlas, real or fake: settings that lead to it, and what it then holds."""

import json
import re
import uuid
from collections import Counter

import requests

from spark_atlas_bridge import settings
from tests.support.atlas_server import PASSWORD, USER


class AtlasView:
    """Keeps apart from other tests on the same server by a cluster name of its own.

    The product is pointed at `front`, a `FakeServer`, so its requests can be counted and made to
    fail. What the test itself asks goes to `direct`. Names are qualified names without `@cluster`.
    """

    def __init__(self, front, direct):
        self.front = front
        self.url = front.url
        self.direct = direct
        self.cluster = f"t{uuid.uuid4().hex[:10]}"
        self._session = requests.Session()
        self._session.auth = (USER, PASSWORD)

    @property
    def conf(self):
        """For `--conf`, `settings.load` or `attach`."""
        values = {"url": self.url, "cluster": self.cluster, "user": USER, "password": PASSWORD}
        return {settings.PREFIX + key: value for key, value in values.items()}

    @property
    def environ(self):
        return {settings.find(key).variable: value for key, value in self.conf.items()}

    def settings(self, **more):
        return settings.load(self.conf | more, environ={})

    @property
    def requests(self):
        return self.front.requests

    def mutated(self, kind):
        """What Atlas's replies to the product listed under CREATE, UPDATE or DELETE."""
        replies = [
            json.loads(request.reply.content)
            for request in self.requests
            if request.method != "GET" and request.reply and request.reply.status == 200
        ]
        headers = (h for reply in replies for h in reply.get("mutatedEntities", {}).get(kind, []))
        return [self._short(header) for header in headers]

    def request(self, method, path, **arguments):
        url = f"{self.direct}/api/atlas/v2/{path}"
        return self._session.request(method, url, timeout=300, **arguments)

    def call(self, method, path, **arguments):
        reply = self.request(method, path, **arguments)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def save(self, *entities):
        return self.call("POST", "entity/bulk", json={"entities": list(entities)})

    def delete(self, name, type_name="hive_table"):
        return self.call(
            "DELETE", "entity/bulk", params={"guid": self.get(name, type_name)["guid"]}
        )

    def get(self, name, type_name="Referenceable"):
        """The live entity, or None."""
        names = {"attr_0:qualifiedName": f"{name}@{self.cluster}", "attr_1:qualifiedName": name}
        reply = self.call("GET", f"entity/bulk/uniqueAttribute/type/{type_name}", params=names)
        return next(iter(reply.get("entities", [])), None)

    def fetch(self, guids):
        guids = list(guids)
        chunks = (guids[start : start + 100] for start in range(0, len(guids), 100))
        replies = (self.call("GET", "entity/bulk", params={"guid": chunk}) for chunk in chunks)
        return [entity for reply in replies for entity in reply["entities"]]

    def headers(self, type_name, deleted=False):
        """This cluster's entities of a type, by search."""
        query = {
            "typeName": type_name,
            "excludeDeletedEntities": not deleted,
            "limit": 10_000,
            "entityFilters": {
                "attributeName": "qualifiedName",
                "operator": "endsWith",
                "attributeValue": f"@{self.cluster}",
            },
        }
        return self.call("POST", "search/basic", json=query).get("entities", [])

    def names(self, type_name, deleted=False):
        return sorted(map(self._short, self.headers(type_name, deleted)))

    def processes(self, name):
        """The live processes that write the dataset or column, oldest first."""
        ends = self.get(name, "DataSet")["relationshipAttributes"]["outputFromProcesses"]
        found = self.fetch(end["guid"] for end in ends if _is_live(end))
        return sorted(filter(self._is_own, found), key=lambda process: process["createTime"])

    def columns(self, name):
        """A table's live columns and partition keys."""
        links = self.get(name, "DataSet")["relationshipAttributes"]
        ends = links.get("columns", []) + links.get("partitionKeys", [])
        return self.fetch(end["guid"] for end in ends if _is_live(end))

    def table_edges(self, name):
        """Every (source, target) that the lineage API shows upstream or downstream of a dataset."""
        entity = self.get(name, "DataSet")
        return self._edges(entity["guid"], depth=0) if entity else set()

    def column_edges(self, *names):
        """Every (source, target) of the columns of these tables, one step upstream."""
        return {
            (source, target)
            for name in names
            for column in self.columns(name)
            for source, target in self._edges(column["guid"], depth=1)
            if target == self._short(column)
        }

    def graph(self):
        """All that is live in this cluster, in a form that is equal for equal graphs."""
        headers = self.headers("Asset")
        names = {header["guid"]: self._short(header) for header in headers}

        def ends(entity, side):
            links = entity["relationshipAttributes"].get(side, [])
            return tuple(sorted(names.get(end["guid"], "?") for end in links if _is_live(end)))

        # A process's qualified name hashes the cluster's in, so its title stands for it.
        processes = self.fetch(each["guid"] for each in self.headers("Process"))
        for process in processes:
            del names[process["guid"]]
        return Counter(names.values()) + Counter(
            (each["attributes"]["name"], ends(each, "inputs"), ends(each, "outputs"))
            for each in processes
        )

    def tag(self, name, tag, *supertypes):
        """Classify an entity as a steward would."""
        definition = {"classificationDefs": [{"name": tag, "superTypes": supertypes}]}
        assert self.request("POST", "types/typedefs", json=definition).status_code in (200, 409)
        path = f"entity/guid/{self.get(name)['guid']}/classifications"
        self.call("POST", path, json=[{"typeName": tag}])

    def untag(self, name, tag):
        self.call("DELETE", f"entity/guid/{self.get(name)['guid']}/classification/{tag}")

    def tags(self, name):
        return {each["typeName"] for each in self.get(name).get("classifications", [])}

    def _edges(self, guid, depth):
        lineage = self.call("GET", f"lineage/{guid}", params={"depth": depth})
        live = {g: h for g, h in lineage["guidEntityMap"].items() if h["status"] == "ACTIVE"}
        sources, targets = {}, {}
        for relation in lineage["relations"]:
            start, end = relation["fromEntityId"], relation["toEntityId"]
            if start in live and end in live:
                sources.setdefault(end, []).append(self._short(live[start]))
                targets.setdefault(start, []).append(self._short(live[end]))
        return {
            (source, target)
            for process, header in live.items()
            if "process" in header["typeName"].lower() or "lineage" in header["typeName"]
            if self._is_own(header)
            for source in sources.get(process, [])
            for target in targets.get(process, [])
        }

    def _is_own(self, process):
        """Local paths and database tables have no cluster, so other tests may write them too."""
        return f"@{self.cluster}" in process["attributes"]["qualifiedName"]

    def _short(self, entity):
        return entity["attributes"]["qualifiedName"].removesuffix(f"@{self.cluster}")


def title(process):
    """Its name, with # for the tag."""
    return re.sub(r"\b[0-9a-f]{4}\b", "#", process["attributes"]["name"], count=1)


def _is_live(end):
    return end["entityStatus"] == end["relationshipStatus"] == "ACTIVE"
