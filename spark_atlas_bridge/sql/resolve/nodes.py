"""Small readings of sqlglot's nodes."""

from __future__ import annotations

from sqlglot import exp

from spark_atlas_bridge.sql.syntax.parser import name_of

_QUALIFIERS = ("catalog", "db", "table")


def column_name(column: exp.Expr) -> tuple[str, ...]:
    """The parts of a column's dotted name; none for `t.*`."""
    parts = column.args
    last = parts["this"]
    if type(last) is exp.Star:
        return ()
    if len(parts) == 1:
        name = last.args.get("this")
        return (name.lower() if type(name) is str and name >= "A" else name_of(last),)
    if len(parts) == 2 and (table := parts.get("table")):
        return name_of(table), name_of(last)
    return (*qualifier_of(column), name_of(last))


def qualifier_of(column: exp.Expr) -> tuple[str, ...]:
    """All parts but the last."""
    if type(column) is exp.Dot:
        return long_name(column.this)
    return tuple([name_of(part) for key in _QUALIFIERS if (part := column.args.get(key))])


def long_name(node: exp.Expr) -> tuple[str, ...]:
    """The parts of a name of any length, or none. sqlglot nests those beyond the fourth."""
    fields = []
    while type(node) is exp.Dot and type(node.expression) is exp.Identifier:
        fields.append(name_of(node.expression))
        node = node.this
    first = column_name(node) if type(node) is exp.Column else ()
    return (*first, *reversed(fields)) if first else ()


def function_name(node: exp.Expr) -> str:
    """Empty for a node that is not a call."""
    if type(node) is exp.Anonymous:
        return name_of(node)
    if type(node) is exp.Column:  # the commonest node, and `isinstance` is slow to refuse one
        return ""
    return node.sql_name().lower() if isinstance(node, exp.Func) else ""


def star_in(node: exp.Expr) -> exp.Star | None:
    """The star of `*` or `t.*`."""
    kind = type(node)
    if kind is exp.Column or kind is exp.Dot:
        node = node.args["this" if kind is exp.Column else "expression"]
    return node if type(node) is exp.Star else None


def is_star(node: exp.Expr) -> bool:
    return star_in(node) is not None


def unwrapped(node: exp.Expr) -> exp.Expr:
    while type(node) is exp.Paren:
        node = node.args["this"]
    return node


def unaliased(node: exp.Expr) -> exp.Expr:
    return unwrapped(node.args["this"] if type(node) is exp.Alias else node)


def members(node: exp.Expr) -> list[exp.Expr]:
    """The items of `(a, b)`, or the node alone."""
    node = unwrapped(node)
    return list(node.expressions) if type(node) is exp.Tuple else [node]


def ordinal(node: exp.Expr) -> int:
    """The position from zero that a whole number stands for, or -1."""
    text = node.args["this"] if type(node) is exp.Literal and not node.args["is_string"] else ""
    return int(text) - 1 if text.isdecimal() and len(text) < 10 else -1


def alias_of(node: exp.Expr) -> tuple[str, list[str]]:
    """The table name and column names in `AS t (a, b)`."""
    alias = node.args.get("alias")
    if alias is None:
        return "", []
    name = alias.args.get("this")
    listed = alias.args.get("columns")
    columns = [name_of(c.this if type(c) is exp.ColumnDef else c) for c in listed] if listed else []
    return name_of(name) if name else "", columns
