"""What a query that writes nothing reads."""

from __future__ import annotations

from sqlglot import exp

from spark_atlas_bridge.lineage import uses
from spark_atlas_bridge.lineage.events import Read
from spark_atlas_bridge.sql.catalog import published
from spark_atlas_bridge.sql.problems import SqlError, contained
from spark_atlas_bridge.sql.resolve.relation import Field
from spark_atlas_bridge.sql.result import NO_RUN
from spark_atlas_bridge.sql.statements.context import Context

UNREADABLE = "their text could not be read"


def query(node: exp.Expr, context: Context) -> Read:
    try:
        with contained():
            relation, usage, _ = context.resolver.trace(node, context.scope)
    except SqlError:
        return Read(NO_RUN, unseen=UNREADABLE)
    inputs, filters = usage.total()
    found, values = uses.Uses(), []
    for entry in relation.entries:
        if isinstance(entry, Field) or not entry.dataset:
            values.append(entry.value if isinstance(entry, Field) else entry.common_value())
        else:  # the `*` of a table whose columns are not known
            found.add(entry.dataset, uses.RETURNS_ALL)
            values += [entry.value] if entry.value else []
    for value in values:
        found.add_value(value)
    for value in filters:
        found.add_value(value, uses.INDIRECT)
    has_gaps = any(each.gaps for each in (*values, *filters))
    for dataset in inputs if has_gaps else ():
        found.add(dataset, uses.MAY_USE_ANY)
    return Read(
        NO_RUN,
        found.accesses(inputs),
        tuple(map(published, inputs.values())),
        unseen=UNREADABLE if has_gaps and not inputs else "",
        sees_into_views=False,
    )
