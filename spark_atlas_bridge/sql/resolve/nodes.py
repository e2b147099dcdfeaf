"""Small readings of sqlglot's nodes."""

from __future__ import annotations

from sqlglot import exp

from spark_atlas_bridge.sql.syntax import markers
from spark_atlas_bridge.sql.syntax.parser import name_of, text_of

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


def last_name(node: exp.Expr) -> str:
    """The `c` of `a.b.c`, or nothing for any other expression."""
    return "".join(long_name(unwrapped(node))[-1:])


def string_in(node: exp.Expr) -> str | None:
    """The text of a string literal. A parameter looks like an empty one, so that is not known."""
    node = unwrapped(node)
    return (text_of(node) or None) if type(node) is exp.Literal and node.is_string else None


def key_of(access: exp.Expr) -> exp.Expr:
    """What follows a dot, or stands within a subscript."""
    key: exp.Expr = access.args.get("expression") or next(iter(access.expressions), exp.Null())
    return unwrapped(key)


def starts_variant_path(node: exp.Expr) -> bool:
    return type(node) is exp.Bracket and type(key_of(node)) is exp.Boolean


def cast_parts(node: exp.Expr) -> tuple[exp.Expr, str] | None:
    """The value and the type of `CAST(value AS type)` or `value::type`."""
    if type(node) is exp.Anonymous and name_of(node) == markers.CAST and node.expressions[1:]:
        return node.expressions[0], text_of(node.expressions[-1])
    if type(node) is exp.Bracket and function_name(key := key_of(node)) == markers.CAST:
        return node.this, text_of(key.expressions[-1])
    return None


def field_name(argument: exp.Expr, position: int) -> str:
    """What `struct` calls an argument."""
    return _own_name(argument) or f"col{position + 1}"


def zipped_name(argument: exp.Expr, position: int) -> str:
    return _own_name(argument) or str(position)


def _own_name(node: exp.Expr) -> str:
    node = _last_key_of_variant(unwrapped(node))
    if type(node) is exp.Bracket:
        return (string_in(key_of(node)) or "").lower()
    if type(node) in (exp.Alias, exp.Dot):
        node = node.args.get("alias") or node.expression
    return name_of(node) if type(node) is exp.Identifier else last_name(node)


def _last_key_of_variant(node: exp.Expr) -> exp.Expr:
    """`v:a[0]` is called a, which `x.a[0]` is not."""
    root, named = node, None
    while type(root) in (exp.Dot, exp.Bracket) and not cast_parts(root):
        if starts_variant_path(root):
            return named or node
        if named is None and (type(root) is exp.Dot or string_in(key_of(root))):
            named = root
        root = root.this
    return node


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
