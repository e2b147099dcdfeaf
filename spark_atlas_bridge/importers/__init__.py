"""Reading other systems' catalogs. Each system is a module with `connect(source)`.

Atlas is apart, as it has lineage with times and what it gives is not sent on.
"""

from __future__ import annotations

from contextlib import AbstractContextManager
from importlib import import_module

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.importers.catalog import Catalog
from spark_atlas_bridge.importers.source import ImportSource

SYSTEMS = ("hive", "mysql", "doris", "kafka", "hbase", "atlas")
_EXTRAS = {"pymysql": "mysql", "confluent_kafka": "kafka"}


def connect(system: str, source: ImportSource) -> AbstractContextManager[Catalog]:
    try:
        module = import_module(f"{__name__}.{system}")
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get(str(error.name).partition(".")[0])) is None:
            raise
        raise BridgeError(
            f"Importing from {system} needs the `{extra}` extra. "
            f'Run `pip install ".[{extra}]"` in the checkout of spark-atlas-bridge.'
        ) from None
    catalog: AbstractContextManager[Catalog] = module.connect(source)
    return catalog
