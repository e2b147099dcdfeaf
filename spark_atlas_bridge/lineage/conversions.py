"""A value that is given another type, which can give its fields other names."""

from __future__ import annotations

from collections.abc import Collection

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.derivation import Derivation, blurred, field, struct
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.paths import DEEPEST, KEYS, VALUES, step

_TRANSFORM = Kind.TRANSFORM
_NEVER_DOCUMENTS = ("bigint", "date", "decimal", "double", "float", "int", "smallint", "time")


def conformed(value: Derivation, old: str, new: str, or_by_name: bool = False) -> Derivation:
    """The value in a column of the type `new`, after a UNION, an INSERT or an implicit cast.

    Spark pairs the fields of structs by position. Some writers pair them by name instead, and
    with `or_by_name` a field takes both. The kind stays as it is.
    """
    if types.is_scalar(new) or not derivation.has_fields(value):
        return value
    found = _paired(value, old, new, or_by_name, 0)
    return value if found is value else derivation.relabelled(found, value.kind)


def cast(value: Derivation, old: str, new: str) -> Derivation:
    """A CAST that the user wrote. Text and bytes keep the fields of the JSON that they hold."""
    if new.startswith(_NEVER_DOCUMENTS):
        return derivation.apply(_TRANSFORM, [value])
    return derivation.labelled(conformed(value, old, new), _TRANSFORM)


def parsed(text: Derivation, type_: str, corrupt: Collection[str] | None = ()) -> Derivation:
    """`from_json`, which takes the fields of `type_` by name.

    The field for corrupt records takes all the text. `corrupt` has the names that options or
    settings give it, or is None if they are not known.
    """
    if not (type_ == "variant" or "<" in type_):
        return derivation.apply(_TRANSFORM, [text])
    fields = types.fields(type_)
    if fields is None and types.is_a(type_, "struct"):
        return derivation.apply(_TRANSFORM, [text])
    whole = [
        (step(name), text)
        for name, member in fields or ()
        if "corrupt" in name or (types.may_be_text(member) if corrupt is None else name in corrupt)
    ]
    found = [_picked(text, type_, 0), *([struct(whole)] if whole else [])]
    return derivation.chosen(found, [])


def _paired(value: Derivation, old: str, new: str, or_by_name: bool, depth: int) -> Derivation:
    old, new = types.innermost(old), types.innermost(new)
    if old == "variant":
        return _picked(value, new, depth)
    if types.is_scalar(old) or types.is_scalar(new) or (old == new and types.is_exact(old)):
        return value
    if depth >= DEEPEST:
        return blurred(value)
    if types.is_a(old, "map") and types.is_a(new, "map"):
        olds = list(zip((KEYS, VALUES), types.entry(old), strict=True))
        news = list(zip((KEYS, VALUES), types.entry(new), strict=True))
    else:
        olds, news = _steps(old), _steps(new)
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
