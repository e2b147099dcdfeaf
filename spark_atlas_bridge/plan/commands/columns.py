"""Commands that add, rename or drop columns of a catalog plugin's table, such as Iceberg's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from spark_atlas_bridge.lineage.events import Describe, Event, RenameColumn
from spark_atlas_bridge.lineage.model import Column, Dataset, System
from spark_atlas_bridge.lineage.privacy.columns import renames
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.plan.statement import Statement

_HIDDEN = "?"  # as the spool has a name that is masked


def _added(command: Node) -> tuple[Column, ...]:
    return tuple(column for each in command.nodes("columnsToAdd") for column in each.columns())


def _names(command: Node) -> list[str]:
    """The table's columns before the command."""
    table = command.node("table")
    return [column.name.lower() for column in table.columns() or table.columns("schema")]


def _column(field: Node) -> str:
    """Empty for a field of a struct."""
    name = field.texts("fieldNames") or [*field.texts("path"), field.node("field").text("name")]
    return name[0] if len(name) == 1 else ""


def _add_columns(command: Node, statement: Statement) -> Iterator[Event]:
    if not (added := _added(command)):  # only fields of a struct
        yield statement.moves_no_data(command)
        return
    for table in statement.named_tables(command):
        yield Describe(statement.run, Dataset(table, added), adds_columns=True)


def _rename_column(command: Node, statement: Statement) -> Iterator[Event]:
    change = next(iter(command.nodes("changes")), command)  # as Hudi has it
    old = _column(change.node("column") or change)
    return _change({old: change.text("newName")}, command, statement)


def _drop_columns(command: Node, statement: Statement) -> Iterator[Event]:
    dropped = map(_column, command.nodes("columnsToDrop"))
    return _change(dict.fromkeys(dropped, ""), command, statement)


def _replace_columns(command: Node, statement: Statement) -> Iterator[Event]:
    """Some formats keep the values of a column that is listed again, so only the others end."""
    kept = {column.name.lower() for column in _added(command)}
    if dropped := [name for name in _names(command) if name not in kept]:
        yield from _change(dict.fromkeys(dropped, ""), command, statement)
    yield from _add_columns(command, statement)


def _change(changes: Mapping[str, str], command: Node, statement: Statement) -> Iterator[Event]:
    changes = {old: new for old, new in changes.items() if old}
    target, names = statement.target(command), _names(command)
    for table in target.datasets:
        if not changes or (table.id.system is System.PATH and not target.whole):
            yield statement.moves_no_data(command)
        elif _HIDDEN in (*changes, *changes.values()):
            yield statement.unread("the spool does not show which masked column changed", table.id)
        else:
            yield from (
                RenameColumn(statement.run, table.id, *each) for each in renames(names, changes)
            )


COMMANDS = {
    "AddColumns": _add_columns,
    "DropColumns": _drop_columns,
    "RenameColumn": _rename_column,
    "ReplaceColumns": _replace_columns,
}
