"""A dataset's description as a request to create it, or as a JSON Patch on what is there."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator

from spark_atlas_bridge.destinations.openmetadata import columns
from spark_atlas_bridge.destinations.openmetadata.places import entity_name
from spark_atlas_bridge.destinations.texts import Json
from spark_atlas_bridge.lineage.model import Column, Dataset, System, TableType

# A connector that takes the entity over writes its own hash here.
_MADE_BY_US = {"sourceHash": "spark-atlas-bridge"}
_TABLE_TYPES = {
    TableType.MANAGED: "Regular",
    TableType.EXTERNAL: "External",
    TableType.VIEW: "View",
    TableType.MATERIALIZED_VIEW: "MaterializedView",
}
_FOLLOW_THE_SOURCE = ("tableType", "schemaDefinition", "locationPath", "replicationFactor")
_FILLED_ONCE = ("description", "tablePartition")  # a steward may have written what is there

_COLUMN_IDENTITY = ("dataType", "arrayDataType")  # with the name

Linked = Callable[[], Container[str]]
"""Asks for the full names of the columns that have lineage."""


def is_ours(entity: Json) -> bool:
    return _MADE_BY_US.items() <= entity.items()


def request(dataset: Dataset) -> Json:
    """All but the name and the parent."""
    json = _MADE_BY_US | _known({"description": dataset.comment})
    found = _columns(dataset)
    if dataset.id.system is System.KAFKA:
        numbers = {key: int(value) for key, value in dataset.properties if value.isdecimal()}
        copies = _known({"replicationFactor": numbers.get("replicationFactor")})
        return json | copies | {"partitions": numbers.get("partitionCount") or 1}
    if dataset.id.system is System.PATH:
        path = str(dataset.id).replace("s3a://", "s3://", 1)
        return json | _known({"fullPath": path, "dataModel": _known({"columns": found})})
    partitions = [
        {"columnName": name, "intervalType": "COLUMN-VALUE"}
        for name in _spelt(found, (column.name for column in dataset.columns if column.partition))
    ]
    details = {
        "tableType": _TABLE_TYPES.get(dataset.type),
        "schemaDefinition": dataset.view_sql,
        "locationPath": dataset.location,
        "tablePartition": _known({"columns": partitions}),
        "tableConstraints": _lacking({"columns": found}, _keys(dataset, found)),
    }
    return json | {"columns": found} | _known(details)


def missing_columns(entity: Json, dataset: Dataset) -> list[Json]:
    present = {column["name"].lower() for column in columns.of_entity(entity)}
    return [column for column in _columns(dataset) if column["name"].lower() not in present]


def additions(entity: Json, dataset: Dataset) -> list[Json]:
    """Appending leaves every other column, with its tags and description, as it is."""
    missing = missing_columns(entity, dataset)
    if dataset.id.system is not System.PATH:
        return [_add("/columns/-", column) for column in missing]
    if entity.get("dataModel"):
        return [_add("/dataModel/columns/-", column) for column in missing]
    return [_add("/dataModel", {"columns": missing})] if missing else []


def corrections(entity: Json, dataset: Dataset, linked: Linked) -> Iterator[Json]:
    """For an entity of ours that has the dataset's columns."""
    wanted, stored = request(dataset), columns.of_entity(entity)
    for key in _FOLLOW_THE_SOURCE:
        if key in wanted and wanted[key] != entity.get(key):
            yield _add(f"/{key}", wanted[key])
    for key in _FILLED_ONCE:
        if key in wanted and not entity.get(key):
            yield _add(f"/{key}", wanted[key])
    if dataset.properties and wanted.get("partitions") != entity.get("partitions"):
        yield _add("/partitions", wanted["partitions"])
    if "columns" in wanted:
        by_name = {column["name"].lower(): column for column in wanted["columns"]}
        for position, column in enumerate(stored):
            if changes := list(_revisions(column, by_name.get(column["name"].lower(), {}), linked)):
                # Positions shift when somebody else edits the list.
                yield {"op": "test", "path": f"/columns/{position}/name", "value": column["name"]}
                yield from (op | {"path": f"/columns/{position}{op['path']}"} for op in changes)
        yield from constraints(entity, _keys(dataset, stored))


def _revisions(stored: Json, wanted: Json, linked: Linked) -> Iterator[Json]:
    for key in ("description", "constraint"):
        if key in wanted and not stored.get(key):
            yield _add(f"/{key}", wanted[key])
    if stored.get("children") or wanted.get("dataTypeDisplay", "unknown") == "unknown":
        return
    keys = [*columns.TYPE_FIELDS, "children"]
    # To the server another kind of type makes another column, without the tags and the lineage.
    if any(stored.get(key) != wanted.get(key) for key in _COLUMN_IDENTITY) and (
        stored.get("tags") or stored.get("fullyQualifiedName", "") in linked()
    ):
        keys = [] if stored["dataType"] == "ARRAY" else ["dataTypeDisplay"]
    for key in keys:
        if key in wanted and wanted[key] != stored.get(key):
            yield _add(f"/{key}", wanted[key])
        elif key not in wanted and key in stored:
            yield {"op": "remove", "path": f"/{key}"}


def constraints(table: Json, wanted: Iterable[Json]) -> list[Json]:
    missing = _lacking(table, wanted)
    if table.get("tableConstraints"):
        return [_add("/tableConstraints/-", each) for each in missing]
    return [_add("/tableConstraints", missing)] if missing else []


def _lacking(table: Json, constraints: Iterable[Json]) -> list[Json]:
    """The server refuses a second primary key, and the same columns twice in whichever order."""

    def identity(constraint: Json) -> object:
        kind = constraint["constraintType"]
        return kind if kind == "PRIMARY_KEY" else (kind, frozenset(constraint["columns"]))

    present = {column.get("constraint") for column in table["columns"]}
    present.update(map(identity, table.get("tableConstraints") or []))
    wanted = {identity(each): each for each in constraints}
    return [each for key, each in wanted.items() if key not in present]


def constraint(kind: str, names: Iterable[str], among: list[Json]) -> Json | None:
    """None for a key on an expression, since the server takes only columns."""
    names = list(names)
    spelt = _spelt(among, names)
    return {"constraintType": kind, "columns": spelt} if 0 < len(spelt) == len(names) else None


def _keys(table: Dataset, among: list[Json]) -> Iterator[Json]:
    for index in table.indexes:
        kind = "PRIMARY_KEY" if index.primary else "UNIQUE" if index.unique else ""
        if kind and (key := constraint(kind, index.columns, among)):
            yield key


def _spelt(among: list[Json], names: Iterable[str]) -> list[str]:
    spellings = {column["name"].lower(): column["name"] for column in among}
    return [spelt for name in names if (spelt := spellings.get(entity_name(name).lower()))]


def _columns(dataset: Dataset) -> list[Json]:
    if dataset.id.system is System.KAFKA:
        return []
    families = (Column(family.name, "map<binary,binary>") for family in dataset.families)
    return columns.described((*dataset.columns, *families))


def _add(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}


def _known(json: Json) -> Json:
    return {key: value for key, value in json.items() if value}
