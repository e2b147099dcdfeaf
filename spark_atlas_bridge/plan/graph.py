"""A record's plan as one graph, joined up across CTEs, checkpoints and batches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan import sources
from spark_atlas_bridge.plan.nodes import Node, bottom_up, link
from spark_atlas_bridge.plan.reference import Reference, Resolved, reference
from spark_atlas_bridge.plan.site import Site


class PlanGraph:
    def __init__(self, record: Mapping[str, Any], site: Site) -> None:
        origins = {key: link(plan) for key, plan in record["origins"].items()}
        self.nodes = link(record["plan"])
        self.root = self.nodes[0]
        self.partial = any(p.get("partial") for p in (record["plan"], *record["origins"].values()))
        self.shows_fields = bool(record["plan"].get("showsFields"))  # not so from an older jar
        self.stand_ins: set[str] = set()  # table names that stand for a dataset of another shape
        self._sources: dict[Node, Resolved] = {}
        self._site = site
        self._origins = {key: _query(nodes[0]) for key, nodes in origins.items()}
        self._definitions = {
            node.text("id"): node
            for nodes in (self.nodes, *origins.values())
            for node in nodes
            if node.type == "CTERelationDef"
        }

    def below(self, node: Node) -> list[Node]:
        """The operators whose rows this one takes. A CTE counts only where it is used."""
        if node.type == "WithCTE":
            return node.nodes("plan")
        if node.type == "CTERelationRef":
            return [self._definitions[node.text("cteId")]]
        if origin := node.text("origin"):
            return [self._origins[origin]]
        return [] if node.type == "View" and not node.flag("isTempView") else node.children

    def source(self, relation: Node) -> Resolved:
        if relation not in self._sources:
            self._sources[relation] = self.resolve(reference(relation))
        return self._sources[relation]

    def scanned(self, rdd: Node) -> list[Dataset]:
        """The datasets behind rows that Spark shows no plan for."""
        tables = [
            naming.table(name.split("."), self._site.catalogs) for name in rdd.texts("tables")
        ]
        references = [Reference(connector=rdd)]
        references += [Reference("jdbc", options) for options in rdd.fields.get("databases", ())]
        for scan in rdd.fields.get("catalogTables", ()):
            catalog, *parts = scan["name"].split(".")
            if "options" in scan:  # else the first part of the name is no catalog
                plugin = Node({"name": catalog, "options": scan["options"]})
                references.append(Reference(catalog=plugin, parts=tuple(parts)))
        resolved = (dataset for each in references for dataset in self.resolve(each).datasets)
        return [*map(Dataset, tables), *resolved]

    def behind(self, view: Node) -> Iterator[Dataset]:
        """The datasets that a stored view reads, at any depth."""
        seen: set[Node] = set()
        for node in bottom_up(view, lambda each: each.children + each.nodes("subqueries"), seen):
            seen.add(node)
            if not node.children:
                yield from sources.resolve(reference(node), self._site).datasets

    def resolve(self, name: Reference) -> Resolved:
        source = sources.resolve(name, self._site)
        spelt = "".join(name.parts[-1:]) or name.table.node("identifier").text("table")
        found = ["".join(dataset.id.parts[-1:]).lower() for dataset in source.datasets]
        if found != [spelt.lower()] or source.stored_as or source.query:
            self.stand_ins.add(spelt.lower())
        return source


def _query(origin: Node) -> Node:
    """A batch's origin is the whole stream, which ends in its sink."""
    return origin.children[0] if origin.type.startswith("WriteTo") else origin
