"""Commands that have no reader. Unless one is known to move no rows, it must leave a trace."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.lineage.model import Dataset, DatasetId, Operation
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement

# Spark and its extensions name their commands by a verb and what it acts on.
_MOVES_NO_ROWS = re.compile(
    r"""
    (Paimon)?
    (Analyze|Cache|Clear|Comment|Compact|Compaction|DeltaGenerate|DeltaReorg|Describe|Drop|Explain
    |List|Noop|Optimize|Recover|Refresh|Repair|Reset|RowTracking|Show|StreamingExplain|Truncate
    |Uncache|Unset|Vacuum)(?![a-z]).*
    |(Add|Alter|Close|Create|CreateOrReplace|Declare|Fetch|Open|Rename|Replace|Set)
      (Check|Hoodie|SQL|Table|UserDefined|View)*(Add|Change|Drop|Rename|Replace|Set|Unset)?
      (Branch|Catalog|ClusterBy|Collation|Columns?|Constraint|Cursor|Database|Feature|Function
      |IdentifierFields|Index|Namespace|PartitionField|Properties|SchemaBinding|SerDe|Tag|TempView
      |Variable|WriteDistribution)(?![a-z]).*
    |(AlterTable|AlterHoodieTable)?(Drop|Rename)Partition.*
    |(AddArchives|AddFiles|AddJars|Set|SetPath)Command
    """,
    re.VERBOSE,
)


def read_unknown(command: Node, statement: Statement) -> Iterator[Event]:
    """Table lineage where the command shows a query and a target, and otherwise a warning."""
    if _MOVES_NO_ROWS.fullmatch(command.type):
        yield statement.moves_no_data(command)
        return
    reason = f"the command {command.type} is not supported"
    named = statement.named_tables(command)
    queries = command.nodes("query") or command.nodes("sourceTable") or command.children
    for target in named or dict.fromkeys(_written_by_steps(statement)) or [None]:
        write = target and statement.write_tables(
            Operation.INSERT, Dataset(target), queries, reason
        )
        if write and set(write.lineage.inputs) - {target}:
            yield write
        else:
            yield statement.unread(reason, target)


def _written_by_steps(statement: Statement) -> Iterator[DatasetId]:
    for step in statement.steps:
        if _MOVES_NO_ROWS.fullmatch(step.type):
            continue
        if tables := statement.named_tables(step):
            yield from tables
        elif folder := step.text("outputPath"):
            yield statement.site.path(folder)
