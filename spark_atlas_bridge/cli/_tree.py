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
    last = branches[-1].replace("\n│", "\n ")
    return "\n".join(["  ".join(title), *lines, f"└─ {last}", ""])


def _column(column: ColumnLineage, width: int, has_gap: bool) -> str:
    """A column that is put together from fields has a further line for each."""
    parts = column.field_kinds() if column.fields else {}
    if list(parts) == [str(column.target)]:
        sources = [_with_kinds(parts.popitem()[1], column.kind)]
    else:
        sources = [_listed(column.sources)] if column.sources else []
    if has_gap:
        sources.append(_YELLOW % "unknown")
    line = f"{_CYAN % printable(column.target.name.ljust(width))} ← "
    line += ", ".join(sources) or _DIM % "no source"
    if column.kind is not Kind.COPY and column.expression not in ("", "?", column.target.name):
        line += f"  {_KINDS[column.kind]} {_DIM % printable(abridged(column.expression))}"
    for target, kinds in parts.items():
        name = printable(target.removeprefix(f"{column.target.dataset}."))
        line += f"\n│    {_CYAN % name} ← {_with_kinds(kinds, Kind.COPY)}"
    return line


def _with_kinds(kinds: dict[str, str], shown: Kind) -> str:
    """Marks each source that is not readable, unless the line's kind says so."""
    plain = ("readable", shown.value)
    return _listed(tuple(n if k in plain else f"{n} ({k})" for n, k in sorted(kinds.items())))


def _gaps_by_reason(lineage: Lineage) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for gap in lineage.gaps:
        columns.setdefault(gap.reason, []).extend(filter(None, [gap.column]))
    return columns


def _gap(reason: str, columns: list[str]) -> str:
    return _YELLOW % printable(f"gap{' in ' if columns else ''}{', '.join(columns)}: {reason}")


def _listed(values: tuple[object, ...]) -> str:
    return printable(", ".join(map(str, values)))
