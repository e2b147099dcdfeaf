"""What each of Spark's commands does to datasets.

Each module here has `COMMANDS`: by the command's class, a function of the command and the
`Statement` that yields events.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache

from spark_atlas_bridge.lineage.events import Event
from spark_atlas_bridge.plan import plugins
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement
from spark_atlas_bridge.plan.unknown import read_unknown

Handler = Callable[[Node, Statement], Iterable[Event]]


def read_command(command: Node, statement: Statement) -> Iterator[Event]:
    if command.type in ("Union", "WithCTE"):  # FROM s INSERT ... INSERT ...
        for each in statement.graph.below(command):
            yield from read_command(each, statement)
    elif handler := _handlers().get(command.type):
        yield from handler(command, statement)
    else:
        yield from read_unknown(command, statement)


@cache
def _handlers() -> dict[str, Handler]:
    modules = plugins.modules(__name__)
    return {name: handler for module in modules for name, handler in module.COMMANDS.items()}
