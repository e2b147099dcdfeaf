"""What the options of the JDBC and Kafka connectors name, by lower-case key, to both readers."""

from __future__ import annotations

from collections.abc import Mapping

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import DatasetId
from spark_atlas_bridge.patterns import regex

_ASSIGNED_TOPIC = regex(r'"([^"]*)"\s*:')  # as in {"orders": [0, 1]}
_MATCHES_ONE_TOPIC = regex(r"\^?((?:[\w-]|\\[.-])+)\$?")


def jdbc_query(options: Mapping[str, str]) -> str:
    """What the database is asked; empty if a text is missing, as it is in the spool.

    Spark puts `dbtable` after FROM as it is, so it may be a name, a subquery or a join.
    """
    query, table = options.get("query"), options.get("dbtable")
    prefix = options.get("preparequery")
    if not (query or table) or prefix == "":
        return ""
    if query and not prefix:
        return query
    return f"{prefix or ''} SELECT * FROM {f'({query}) q' if query else table}".lstrip()


def subscribed_topics(options: Mapping[str, str]) -> list[DatasetId]:
    """Those that are read. None for a pattern that may match several."""
    if partitions := options.get("assign"):
        return topics(*_ASSIGNED_TOPIC.findall(partitions))
    if plain := _MATCHES_ONE_TOPIC.fullmatch(options.get("subscribepattern", "").strip()):
        return topics(plain[1].replace("\\", ""))
    return topics(*options.get("subscribe", "").split(","))


def topics(*names: str) -> list[DatasetId]:
    return sorted({naming.kafka_topic(name) for name in names if name.strip()})
