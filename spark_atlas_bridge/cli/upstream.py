"""`upstream`: where a table or column comes from."""

from __future__ import annotations

from typing import Any

from spark_atlas_bridge.answers.edges import Direction
from spark_atlas_bridge.cli._walk_output import print_walk
from spark_atlas_bridge.cli._walking import walk_command


@walk_command
def command(**arguments: Any) -> None:
    """Show where a table or column comes from.

    NAME is db.table or db.table.column, or the URI of another dataset.
    """
    print_walk(Direction.UPSTREAM, **arguments)
