"""A value that is given another type, which can give its fields other names."""

from __future__ import annotations

from collections.abc import Collection

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.derivation import Derivation, blurred, field, struct
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.paths import DEEPEST, KEYS, UNNAMED, VALUES, step

_TRANSFORM = Kind.TRANSFORM
WITHOUT_FIELDS = (
    *("bigint", "boolean", "date", "decimal", "double", "float", "int", "smallint"),
    *("time", "tinyint"),
)
"""How the types start that can hold no JSON."""


def conformed(value: Derivation, old: str, new: str, or_by_name: bool = False) -> Derivation:
    """The value in a column of the type `new`, after a UNION, an INSERT or an implicit cast.

    Spark pairs the fields of structs by position. Some writers pair them by name instead, and
    with `or_by_name` a field takes both. The kind stays as it is.
    """
    if (old == new and types.is_scalar(old)) or not derivation.has_fields(value):
        return value
    found = _paired(value, old, new, or_by_name, 0)
    return value if found is value else derivation.relabelled(found, value.kind)


def cast(value: Derivation, old: str, new: str) -> Derivation:
    """A CAST that the user wrote. Text and bytes keep the fields of the JSON that they hold."""
    if new.startswith(WITHOUT_FIELDS):
        return derivation.apply(_TRANSFORM, [value])
    return derivation.labelled(conformed(value, old, new), _TRANSFORM)


def parsed(text: Derivation, type_: str, corrupt: Collection[str] | None = ()) -> Derivation:
    """`from_json`, which takes the fields of `type_` by name.

    The field for corrupt records takes all the text. `corrupt` has the names that options or
    settings give it, or is None if they are not known.
    """
    fields = types.fields(type_)
    if fields is None:
        is_known = types.is_variant(type_) or type_.startswith(("array<", "map<"))
        return derivation.chosen([_picked(text, type_, 0) if is_known else blurred(text)], [])

    def part(name: str, inner: str) -> Derivation:
        is_named = types.may_be_text(inner) if corrupt is None else name in corrupt
        return text if is_named or "corrupt" in name else _picked(field(text, step(name)), inner, 1)

    return struct([(step(name), part(name, inner)) for name, inner in fields])


def _paired(value: Derivation, old: str, new: str, or_by_name: bool, depth: int) -> Derivation:
    while types.is_a(old, "array") and types.is_a(new, "array"):
        old, new = types.element(old), types.element(new)
    if types.is_variant(old):
        return _picked(value, new, depth)
    if types.is_scalar(old) or types.is_variant(new) or (old == new and types.is_exact(old)):
        return value
    if types.is_scalar(new):  # as text a struct is `{1, x}`, which has no fields
        return blurred(value) if "<" in old or value.shape else value
    if depth >= DEEPEST:
        return blurred(value)
    if types.is_a(old, "map") and types.is_a(new, "map"):
        olds = list(zip((KEYS, VALUES), types.entry(old), strict=True))
        news = list(zip((KEYS, VALUES), types.entry(new), strict=True))
    else:
        olds, news = _steps(old), _steps(new)
        if value.shape and value.shape.fields.keys() - dict(olds).keys() - {UNNAMED}:
            return blurred(value)  # the type does not tell where all of them are
    if not (olds and news) or (len(olds) != len(news) and not or_by_name):
        return blurred(value)
    pairs = list(zip(olds, news, strict=False))
    if or_by_name:
        by_name = dict(olds)
        pairs += [((name, by_name[name]), (name, type_)) for name, type_ in news if name in by_name]
    fields, is_same = [], len(olds) == len(news)
    for (old_step, old_type), (new_step, new_type) in dict.fromkeys(pairs):
        part = field(value, old_step)
        fields.append((new_step, _paired(part, old_type, new_type, or_by_name, depth + 1)))
        is_same = is_same and old_step == new_step and fields[-1][1] is part
    return value if is_same else struct(fields)


def _picked(document: Derivation, type_: str, depth: int) -> Derivation:
    """Only the fields that the type names."""
    type_ = types.innermost(type_)
    if depth >= DEEPEST or "struct<" not in type_ or not derivation.has_fields(document):
        return document
    if types.is_a(type_, "map"):
        steps = [(KEYS, "string"), (VALUES, types.entry(type_)[1])]
    else:
        steps = _steps(type_)
    fields = [(name, _picked(field(document, name), inner, depth + 1)) for name, inner in steps]
    return struct(fields) if fields else document


def _steps(type_: str) -> list[tuple[str, str]]:
    return [(step(name), member) for name, member in types.fields(type_) or ()]
