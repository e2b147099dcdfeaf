"""A dbt project, by the manifest that `dbt compile` writes. Each node is a job, as it is live."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from spark_atlas_bridge.repository.project import WRITE, Finding, Project
from spark_atlas_bridge.repository.scripts import Piece, Script
from spark_atlas_bridge.sql import SqlError
from spark_atlas_bridge.sql.files import read_script

NOT_COMPILED = (
    "run `dbt compile`, so that target/manifest.json has the SQL of this project's models"
)

_Node = Mapping[str, Any]
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


def scripts(text: str, path: str, project: Project) -> list[Script]:
    """Raises SqlError."""
    try:
        nodes = json.loads(text)["nodes"].values()
        made = [each for each in nodes if each["resource_type"] in ("model", "snapshot")]
        stored = [each for each in made if each["config"].get("materialized") != "ephemeral"]
        known = _known_tables(path, {_name(each) for each in stored})
        return [*known, *(_script(each, path, project) for each in stored)]
    except _MALFORMED:
        raise SqlError("this manifest is not whole; run `dbt compile` again") from None


def _known_tables(manifest: str, models: set[str]) -> Iterator[Script]:
    """`dbt docs generate` saves the columns of the sources and seeds."""
    path = str(Path(manifest).with_name("catalog.json"))
    if isinstance(text := read_script(path, "utf-8-sig"), str):
        catalog, pieces = json.loads(text), []
        for table in (*catalog["sources"].values(), *catalog["nodes"].values()):
            name = _name({**table["metadata"], "alias": table["metadata"]["name"]})
            columns = sorted(table["columns"].values(), key=lambda each: each["index"])
            listed = ", ".join(f"{_quoted(each['name'])} {each['type']}" for each in columns)
            if listed and name not in models:
                sql = f"CREATE TABLE {name} ({listed})"
                pieces.append(Piece(sql, path, ((path, 1),), only_defines=True))
        yield Script(path, "catalog.json", {}, [tuple(pieces)])


def _script(node: _Node, manifest: str, project: Project) -> Script:
    file = str(Path(manifest).parent.parent / node["original_file_path"])
    finding, at = Finding(project, file, node["unique_id"]), (file, 1)
    code = node.get("compiled_code") or node.get("compiled_sql")
    if node.get("language") == "python":
        finding.leave(at, "a Python model is not read from code; run it under the listener")
    elif not code:
        finding.refuse(at, NOT_COMPILED)
    else:
        own = (
            Piece(sql, file, (at,), only_defines=only_defines)
            for sql, only_defines in _statements(node, f"\n{code.strip().rstrip(';')}\n")
        )
        finding.add([*_hooks(node, "pre-hook", finding), *own, *_hooks(node, "post-hook", finding)])
    return finding.script


def _statements(node: _Node, query: str) -> Iterator[tuple[str, bool]]:
    """Those of its first run and of its later ones, without dbt's temporary view between them."""
    name, config = _name(node), node["config"]
    kind = config.get("materialized")
    if kind in ("view", "materialized_view"):
        yield f"CREATE OR REPLACE VIEW {name} AS {query}", False
        return
    keys = _listed(config.get("unique_key"))
    if kind == "snapshot":
        query, keys = _snapshot(config, keys, query), [_column_names(config)["dbt_scd_id"]]
    partitions = ", ".join(_listed(config.get("partition_by")))
    clauses = f"USING {config['file_format']} " if config.get("file_format") else ""
    clauses += f"PARTITIONED BY ({partitions}) " if partitions else ""
    # It was compiled for a later run, so the first run's query is not known.
    reads_itself = kind == "incremental" and _mentions(query, node)
    yield f"CREATE TABLE {name} {clauses}AS {query}", reads_itself
    strategy = config.get("incremental_strategy")
    if kind == "snapshot" or (kind == "incremental" and strategy == "merge"):
        matches = " AND ".join(f"new.{key} = old.{key}" for key in keys) or "FALSE"
        updated = _listed(config.get("merge_update_columns"))
        changes = ", ".join(f"{each} = new.{each}" for each in updated) or "*"
        actions = f"WHEN MATCHED THEN UPDATE SET {changes} WHEN NOT MATCHED THEN INSERT *"
        yield f"MERGE INTO {name} old USING ({query}) new ON {matches} {actions}", False
    elif reads_itself:
        how = "INTO" if strategy in (None, "append") else "OVERWRITE"
        yield f"INSERT {how} {name} BY NAME {query}", False


def _mentions(query: str, node: _Node) -> bool:
    words = query.lower().replace("`", "").replace(")", " ").split()
    return _name(node).lower().replace("`", "") in words


def _snapshot(config: _Node, keys: list[str], query: str) -> str:
    """dbt adds an id of the key and the time, and the times from and until which a row held."""
    at = config.get("updated_at") or "current_timestamp()"
    names = _column_names(config)
    added = {
        "dbt_scd_id": f"md5(concat({', '.join([*keys, at])}))",
        "dbt_updated_at": at,
        "dbt_valid_from": at,
        "dbt_valid_to": f"nullif({at}, {at})",
        **({"dbt_is_deleted": "'False'"} if config.get("hard_deletes") == "new_record" else {}),
    }
    listed = ", ".join(f"{value} AS {names[name]}" for name, value in added.items())
    return f"SELECT *, {listed} FROM ({query}) snapshot"


def _column_names(config: _Node) -> dict[str, str]:
    own = config.get("snapshot_meta_column_names") or {}
    names = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")
    return {name: own.get(name) or name for name in names}


def _hooks(node: _Node, when: str, finding: Finding) -> Iterator[Piece]:
    """The manifest has them only as Jinja."""
    from spark_atlas_bridge.repository.templates import rendered

    at = (finding.script.path, 1)
    for hook in (each["sql"] for each in node["config"].get(when) or ()):
        try:
            for sql in (
                rendered(hook, at, finding, {"this": _name(node)}) if WRITE.search(hook) else ()
            ):
                yield finding.piece(sql, at)._replace(lines=(at,))
        except SqlError:
            finding.refuse(at, f"its {when} writes, and needs dbt; run it under the listener")


def _name(node: _Node) -> str:
    """dbt-spark has no database above the schema, and dbt-databricks has the catalog there."""
    catalog = node.get("database") if node.get("database") != node["schema"] else None
    parts = [catalog, *node["schema"].split("."), node.get("alias") or node["name"]]
    return ".".join(map(_quoted, filter(None, parts)))


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _listed(given: object) -> list[str]:
    return [given] if isinstance(given, str) else list(given) if isinstance(given, list) else []
