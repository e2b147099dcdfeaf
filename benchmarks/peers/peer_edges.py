"""The column edges in what a peer sent, each as (target, source) of `database.table.column`."""

import gzip
import json
import re

from benchmarks.peers.peers import KYUUBI, OPENLINEAGE, SPLINE

_TABLE_FOLDER = re.compile(r"/warehouse/(?:(\w+)\.db/)?(\w+)")


def sent(peer):
    """From all of its requests since they were last taken."""
    read = {OPENLINEAGE: _openlineage, SPLINE: _spline, KYUUBI: _kyuubi}[peer.name]
    return {edge for request in peer.take_requests() for edge in read(request)}


def _openlineage(request):
    for output in request.json.get("outputs", []):
        for target, field in output["facets"].get("columnLineage", {}).get("fields", {}).items():
            for source in field["inputFields"]:
                yield _column(output["name"], target), _column(source["name"], source["field"])


def _spline(request):
    """It sends the plan. A written attribute is followed back to the attributes that are read."""
    if not request.path.endswith("/execution-plans"):
        return
    zipped = request.headers.get("Content-Encoding") == "gzip"
    plan = json.loads(gzip.decompress(request.body) if zipped else request.body)
    write, reads = plan["operations"]["write"], plan["operations"].get("reads", [])
    outputs = {op["id"]: op.get("output", []) for op in reads + plan["operations"].get("other", [])}
    folders = {key: read["inputSources"] for read in reads for key in outputs[read["id"]]}
    attributes = plan.get("attributes", [])
    names = {each["id"]: each["name"] for each in attributes}
    children = {
        each["id"]: [ref.get("__attrId") or ref["__exprId"] for ref in each.get("childRefs", [])]
        for each in attributes + plan["expressions"].get("functions", [])
    }
    for written in outputs[write["childIds"][0]]:
        target = _column(write["outputSource"], names[written])
        for key in _reached(written, children):
            yield from ((target, _column(folder, names[key])) for folder in folders.get(key, []))


def _reached(start, children):
    seen, level = set(), {start}
    while level:
        seen |= level
        level = {child for key in level for child in children.get(key, [])} - seen
    return seen


def _kyuubi(request):
    def columns(ends):
        return [end["uniqueAttributes"]["qualifiedName"].partition("@")[0] for end in ends]

    for entity in request.json["entities"]:
        if entity["typeName"] == "spark_column_lineage":
            (target,) = columns(entity["relationshipAttributes"]["outputs"])
            for source in columns(entity["relationshipAttributes"]["inputs"]):
                if not source.endswith(".__count__"):  # its mark for count(*), and no column
                    yield target, source


def _column(folder, name):
    """A table is named by its folder in the warehouse."""
    found = _TABLE_FOLDER.search(folder)
    table = f"{found[1] or 'default'}.{found[2]}" if found else folder
    return f"{table}.{name}".lower()
