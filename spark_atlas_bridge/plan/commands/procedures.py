"""CALL, in Hudi, Paimon and Iceberg. A record has the procedure's class, and no arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spark_atlas_bridge.events import Event
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement

# How the names start of those that look at a table, tidy it, or move among its own versions. Any
# other may bring in rows, as copy_to_table, run_bootstrap, migrate_table and add_files do.
_MAINTENANCE = """
    ancestors_of archive cherrypick commits_compare compact compute copy_to_temp_view create_branch
    create_changelog_view create_metadata create_savepoint create_tag delete downgrade
    drop_partition expire export_instants fast_forward help hive_sync init_metadata mark_partition
    publish_changes purge_files refresh remove rename_tag repair replace_tag rescale reset_consumer
    rewrite_data rewrite_file rewrite_manifests rewrite_position rollback run_clean run_clustering
    run_compaction run_rollback run_ttl set_current_snapshot show stats truncate upgrade validate
"""
_MAINTAINS = tuple(_MAINTENANCE.split())
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _call(command: Node, statement: Statement) -> Iterator[Event]:
    name = _WORD_START.sub("_", command.node("procedure").type.removesuffix("Procedure")).lower()
    if name.startswith(_MAINTAINS):
        yield statement.skip(f"the procedure {name} moves no data between datasets")
    else:
        yield statement.unread(f"Spark does not show which rows the procedure {name} moved")


COMMANDS = {"Call": _call, "CallProcedureHoodieCommand": _call, "PaimonCallCommand": _call}
