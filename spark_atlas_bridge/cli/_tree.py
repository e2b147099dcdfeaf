"""Lineage as a tree for people to read."""

from __future__ import annotations

import click

from spark_atlas_bridge.cli._text import abridged, printable
from spark_atlas_bridge.lineage.model import ColumnLineage, Kind, Lineage

_MAX_NAME_WIDTH = 32
# Templates, as styling each of a large export's pieces anew would take a third of its time.
_BOLD, _DIM = click.style("%s", bold=True), click.style("%s", dim=True)
_CYAN, _YELLOW = click.style("%s", fg="cyan"), click.style("%s", fg="yellow")
_KIND_COLORS = {Kind.AGGREGATE: "blue", Kind.HASH: "magenta", Kind.MASK: "magenta"}
_KINDS = {kind: click.style(f"[{kind.value}]", fg=_KIND_COLORS.get(kind, "green")) for kind in Kind}


def print_lineage(lineage: Lineage, heading: str = "") -> None:
    click.echo(lineage_tree(lineage, heading))


def lineage_tree(lineage: Lineage, heading: str = "") -> str:
    """With colours, which `click.echo` removes unless it writes to a terminal."""
    title = [_BOLD % printable(str(lineage.output)), lineage.operation.value.replace("_", " ")]
    if heading:
        title.append(_DIM % printable(heading))
    branches = [f"reads {_listed(lineage.inputs) or 'no table'}"]
    names = [column.target.name for column in lineage.columns]
    width = min(max(map(len, names), default=0), _MAX_NAME_WIDTH)
    unknown = {gap.column for gap in lineage.gaps}
    branches += [_column(each, width, each.target.name in unknown) for each in lineage.columns]
    if lineage.indirect:
        branches.append(f"filters, joins, groups or sorts by {_listed(lineage.indirect)}")
    branches += [_gap(reason, columns) for reason, columns in _gaps_by_reason(lineage).items()]
    lines = [f"├─ {branch}" for branch in branches[:-1]]
    return "\n".join(["  ".join(title), *lines, f"└─ {branches[-1]}", ""])


def _column(column: ColumnLineage, width: int, has_gap: bool) -> str:
    sources = [_listed(column.sources)] if column.sources else []
    if has_gap:
        sources.append(_YELLOW % "unknown")
    line = f"{_CYAN % printable(column.target.name.ljust(width))} ← "
    line += ", ".join(sources) or _DIM % "no source"
    if column.kind is Kind.COPY or column.expression in ("", "?", column.target.name):
        return line
    return f"{line}  {_KINDS[column.kind]} {_DIM % printable(abridged(column.expression))}"


def _gaps_by_reason(lineage: Lineage) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for gap in lineage.gaps:
        columns.setdefault(gap.reason, []).extend(filter(None, [gap.column]))
    return columns


def _gap(reason: str, columns: list[str]) -> str:
    return _YELLOW % printable(f"gap{' in ' if columns else ''}{', '.join(columns)}: {reason}")


def _listed(values: tuple[object, ...]) -> str:
    return printable(", ".join(map(str, values)))
