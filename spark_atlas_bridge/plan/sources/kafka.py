"""Kafka topics, as the source or the sink of a batch or a stream."""

from __future__ import annotations

from spark_atlas_bridge.lineage import connectors
from spark_atlas_bridge.lineage.model import Dataset
from spark_atlas_bridge.plan.reference import Reference, Resolved
from spark_atlas_bridge.plan.site import Site

_FORMATS = frozenset({"kafka", "kafkarelation", "kafkasink", "kafkasourceprovider", "kafkatable"})
# The sink drops every other column, `timestamp` too.
_WRITTEN = frozenset({"headers", "key", "partition", "value"})


def resolve(reference: Reference, site: Site) -> Resolved | None:
    if reference.format.rpartition(".")[2] not in _FORMATS:
        return None
    columns = reference.columns
    if reference.writing:
        names = connectors.topics(reference.options.get("topic", ""))
        columns = tuple(column for column in columns if column.name.lower() in _WRITTEN)
        unknown = "each row names its own Kafka topic; set the `topic` option to record the write"
    else:
        names = connectors.subscribed_topics(
            {**reference.connector.options("sourceOptions"), **reference.options}
        )
        unknown = "the plan does not show which Kafka topics match the pattern"
    topics = tuple(Dataset(name, columns) for name in names)
    return Resolved(topics, "" if names else unknown, overwrites=False)
