"""`doctor`'s checks. Under a wrong service or database, every table would be there twice."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spark_atlas_bridge.delivery.destination import Finding
from spark_atlas_bridge.destinations.guests import rule_for
from spark_atlas_bridge.destinations.openmetadata import places
from spark_atlas_bridge.destinations.openmetadata.client import Client
from spark_atlas_bridge.destinations.openmetadata.databases import IMPLIED, IMPLIED_IN, Databases
from spark_atlas_bridge.lineage.model import DatasetId, System
from spark_atlas_bridge.settings import PREFIX, Settings

_OLDEST_VERSION = (1, 5)
_HOLD_SPARK_TABLES = frozenset({"Hive", "DeltaLake", "Iceberg", "Glue", "Databricks"})
_SPARK_TABLE = DatasetId(System.TABLE, ("default", "table"))


def version(client: Client) -> Finding:
    address, subject = client.address, "OpenMetadata address"
    running = str((client.read("system/version") or {}).get("version", ""))
    if not (numbers := tuple(map(int, re.findall(r"\d+", running)[:2]))):
        advice = f"Set {PREFIX}openmetadata.url to the address before /api/v1."
        return Finding(subject, False, f"{address} tells no version. {advice}")
    if numbers < _OLDEST_VERSION:
        return Finding(subject, False, f"{address} runs {running}. Upgrade it to 1.5 or later.")
    return Finding(subject, True, f"{address} runs {running}.")


def placement(client: Client, settings: Settings) -> Iterator[Finding]:
    """One finding for Spark's tables, and one for each other rule that misses its database."""
    types = {s["name"]: s["serviceType"] for s in client.each("services/databaseServices")}
    rules = settings.openmetadata_services
    own_rule = rule_for(_SPARK_TABLE, rules)
    ours = places.of_dataset(_SPARK_TABLE, settings).service
    if ours.name in types:
        problem = _wrong_database(Databases.of(ours.fqn, client), types[ours.name], own_rule)
        detail = f"Logged in. Spark's tables go into {ours.name}."
    else:
        problem = _wrong_service(ours.name, types)
        detail = f"Logged in. {ours.name} will be created for Spark's tables."
    yield Finding("OpenMetadata service", not problem, problem or detail)

    for rule in sorted(set(rules.values()) - {own_rule}):
        service, database = places.named_by(rule)
        if service in types and (database or types[service] in IMPLIED_IN):
            databases = Databases.of(places.quoted(service), client)
            if problem := _wrong_database(databases, types[service], rule):
                yield Finding("OpenMetadata database", False, problem)


def _wrong_service(ours: str, types: dict[str, str]) -> str:
    if not (others := sorted(name for name, kind in types.items() if kind in _HOLD_SPARK_TABLES)):
        return ""
    return (
        f"Spark's tables would go into a new service, {ours}, beside {', '.join(others[:10])}. "
        f"If one of those holds them, name it in {PREFIX}openmetadata.services."
    )


def _wrong_database(databases: Databases, service_type: str, rule: str) -> str:
    _, named = places.named_by(rule)
    ours = named or (databases.implied() if service_type in IMPLIED_IN else IMPLIED)
    # Without a rule the service may be our own, with a database for each of Spark's catalogs.
    theirs = databases.scanned or (databases.present if rule else [])
    if not theirs or ours in theirs or named in databases.present:
        return ""
    fate = f"would go into the database {ours}" if ours else "cannot be placed"
    return f"Tables {fate}. {databases.advice(theirs)}"
