"""The types that we add to an account. None of the stock ones fits: see docs/purview.md."""

from __future__ import annotations

import json

from spark_atlas_bridge.destinations.texts import Json

JOB = "spark_bridge_job"
PROCESS = "spark_bridge_process"
DATASET = "spark_bridge_dataset"
COLUMN = "spark_bridge_column"
ALL = (JOB, PROCESS, DATASET, COLUMN)

JOB_PROCESSES = "spark_bridge_job_processes"
DATASET_COLUMNS = "spark_bridge_dataset_columns"

_COMMON = {"serviceType": "Apache Spark", "typeVersion": "1.0"}


def definitions() -> Json:
    process = _strings("columnMapping queryText operation userName bridgeClaim") | {
        "lastRunTime": "date",
        "superseded": "boolean",
        "bridgeParts": "int",
    }
    dataset = _strings("comment tableType location viewText bridgeDigest")
    shown = json.dumps(["type", "comment"])
    return {
        "entityDefs": [
            _entity(JOB, "Process", {}),
            _entity(PROCESS, "Process", process),
            _entity(DATASET, "DataSet", dataset, schemaElementsAttribute="columns"),
            _entity(COLUMN, "DataSet", _strings("type comment"), schemaAttributes=shown),
        ],
        "relationshipDefs": [
            # Not a composition: a process that two jobs run must outlive either.
            _children(JOB_PROCESSES, "AGGREGATION", (JOB, "subProcesses"), (PROCESS, "parent")),
            _children(DATASET_COLUMNS, "COMPOSITION", (DATASET, "columns"), (COLUMN, "dataset")),
        ],
    }


def _strings(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "string")


def _entity(name: str, supertype: str, attributes: dict[str, str], **options: str) -> Json:
    plain = {"isOptional": True, "cardinality": "SINGLE", "isUnique": False, "isIndexable": False}
    return _COMMON | {
        "category": "ENTITY",
        "name": name,
        "superTypes": [supertype],
        "options": options,
        "attributeDefs": [{"name": k, "typeName": v, **plain} for k, v in attributes.items()],
    }


def _children(name: str, category: str, parent: tuple[str, str], child: tuple[str, str]) -> Json:
    def end(type_name: str, attribute: str, is_parent: bool) -> Json:
        return {
            "type": type_name,
            "name": attribute,
            "isContainer": is_parent,
            "cardinality": "SET" if is_parent else "SINGLE",
            "isLegacyAttribute": False,
        }

    return _COMMON | {
        "category": "RELATIONSHIP",
        "name": name,
        "relationshipCategory": category,
        "endDef1": end(*parent, True),
        "endDef2": end(*child, False),
    }
