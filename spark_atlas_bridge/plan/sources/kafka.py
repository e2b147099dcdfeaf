"""Kafka topics, as the source or the sink of a batch or a stream."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan.reference import Reference, Source
from spark_atlas_bridge.plan.site import Site

_FORMATS = frozenset({"kafka", "kafkarelation", "kafkasink", "kafkasourceprovider", "kafkatable"})
# The sink drops every other column, `timestamp` too.
_WRITTEN = frozenset({"headers", "key", "partition", "value"})
_MATCHES_ONE_TOPIC = re.compile(r"\^?((?:[\w-]|\\[.-])+)\$?")


def resolve(reference: Reference, site: Site) -> Source | None:
    if reference.format.rpartition(".")[2] not in _FORMATS:
        return None
    columns = reference.columns
    if reference.writing:
        topics = [reference.options.get("topic", "")]
        columns = tuple(column for column in columns if column.name.lower() in _WRITTEN)
        unknown = "each row names its own Kafka topic; set the `topic` option to record the write"
    else:
        topics = _subscribed({**reference.connector.options("sourceOptions"), **reference.options})
        unknown = "the plan does not show which Kafka topics match the pattern"
    names = sorted({naming.kafka_topic(topic) for topic in topics if topic.strip()})
    topics_found = tuple(Dataset(name, columns) for name in names)
    return Source(topics_found, "" if names else unknown, overwrites=False)


def _subscribed(options: Mapping[str, str]) -> list[str]:
    if partitions := options.get("assign"):
        return list(json.loads(partitions))
    if plain := _MATCHES_ONE_TOPIC.fullmatch(options.get("subscribepattern", "").strip()):
        return [plain[1].replace("\\", "")]
    return options.get("subscribe", "").split(",")
