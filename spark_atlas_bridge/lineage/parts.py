"""Taking a part out of a struct, an array, a map or a JSON document, and changing a part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from spark_atlas_bridge.lineage import derivation, types
from spark_atlas_bridge.lineage.derivation import Derivation, blurred, chosen, field, struct
from spark_atlas_bridge.lineage.paths import KEYS, UNNAMED, VALUES, Path, step


def member(value: Derivation, type_: str, name: str) -> Derivation:
    """`value.name`. A map's key is data, so it is never a step."""
    if types.is_a(type_, "map"):
        return field(value, VALUES)
    listed = types.by_name(types.innermost(type_))
    if value.shape and listed and name.lower() not in listed:
        return chosen([blurred(value)], [])  # Spark has named the fields in another way
    return field(value, step(name))


def subscript(value: Derivation, type_: str, key: Derivation, text: str | None) -> Derivation:
    """`value[key]` or `element_at`. `text` is the key, if that is a string literal."""
    is_name = bool(text and text.isidentifier())  # which no cast makes an index of
    inner = types.innermost(type_)
    if types.is_a(type_, "map"):
        found = [field(value, VALUES)]
    elif text and (types.is_a(inner, "struct") or types.is_variant(type_)):
        found = [member(value, type_, text)]
    elif types.is_a(type_, "struct") or is_name:
        found = [field(value, VALUES)]
    elif types.is_a(type_, "array") or types.is_variant(type_):
        found = [value]
    else:
        found = [value, field(value, VALUES)]
    return chosen(found, [key])


def in_json(document: Derivation, steps: Path | None, path: Derivation) -> Derivation:
    """What a path finds in JSON or a variant. `steps` is None if the path is not known."""
    return chosen([blurred(document) if steps is None else derivation.at(document, steps)], [path])


def map_of(keys: Sequence[Derivation], values: Sequence[Derivation]) -> Derivation:
    return struct([(KEYS, derivation.either(keys)), (VALUES, derivation.either(values))])


def from_entries(entries: Derivation, type_: str) -> Derivation:
    """`map_from_entries`, which takes the two fields by position. `type_` is the array's."""
    fields = types.fields(types.element(type_)) or ()
    found = [field(entries, step(name)) for name, _ in fields]
    return map_of(found[:1], found[1:]) if len(found) == 2 else chosen([blurred(entries)], [])


def named(names: Sequence[str | None], values: Sequence[Derivation]) -> Derivation:
    """`struct`, `named_struct` or `arrays_zip`. A name that is not known is None."""
    return struct(zip([step(name or "") for name in names], values, strict=True))


def with_field(value: Derivation, type_: str, name: str | None, new: Derivation) -> Derivation:
    """The struct with one field added or replaced."""
    kept = without_field(value, type_, name)
    return chosen([kept, struct([(step(name or ""), new)])], [])


def without_field(value: Derivation, type_: str, name: str | None) -> Derivation:
    """The field stays if the other fields of a stored struct cannot be listed."""
    dropped = step(name or "")
    if dropped == UNNAMED:
        return chosen([value], [])
    if fields := types.fields(type_):
        steps = Counter(step(each) for each, _ in fields)
        steps[dropped] -= 1  # two fields may differ only in case
        return struct((each, field(value, each)) for each in +steps)
    if shape := value.shape:
        return struct((each for each in shape.fields.items() if each[0] != dropped), shape.rest)
    return chosen([value], [])


def renamed_field(value: Derivation, path: Sequence[str], new: str) -> Derivation:
    """What flows when a stored field gets a new name: it alone, to its new place."""
    if not {"element", "key", "value"}.isdisjoint(map(str.lower, path[:-1])):
        return chosen([blurred(value)], [])  # these may be fields, or a collection's parts
    value = derivation.at(value, tuple(map(step, path)))
    for name in (new, *reversed(path[:-1])):
        value = named([name], [value])
    return value
