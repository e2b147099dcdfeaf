"""What each column of a generator holds. Both readers call this."""

from __future__ import annotations

from collections.abc import Sequence

from spark_atlas_bridge.lineage import derivation, parts, types
from spark_atlas_bridge.lineage.derivation import Derivation, chosen, field, shaping
from spark_atlas_bridge.lineage.model import Kind
from spark_atlas_bridge.lineage.paths import KEYS, VALUES, step


def generated(
    name: str,
    arguments: Sequence[Derivation],
    width: int,
    type_: str = types.UNKNOWN,
    texts: Sequence[str | None] = (),
) -> list[Derivation]:
    """The `width` columns of one of Spark's own generators.

    `type_` is that of the first argument. `texts` has each argument that is a string literal, and
    None for the others.
    """
    found = _columns(name.removesuffix("_outer"), arguments, width, type_, texts)
    if len(found) != width:
        return [derivation.apply(Kind.TRANSFORM, arguments)] * width
    return [derivation.labelled(each, Kind.TRANSFORM) for each in found]


def _columns(
    name: str, arguments: Sequence[Derivation], width: int, type_: str, texts: Sequence[str | None]
) -> list[Derivation]:
    if not arguments:
        return []
    first, *others = arguments
    if name in ("explode", "posexplode"):
        position = [shaping([first])] if name == "posexplode" else []
        is_map = width - len(position) == 2
        return position + ([field(first, KEYS), field(first, VALUES)] if is_map else [first])
    if name == "inline":
        fields = types.fields(types.element(type_)) or ()
        return [parts.member(first, type_, each) for each, _ in fields]
    if name == "stack":
        return [chosen(others[column::width], [first]) for column in range(width)]
    if name == "json_tuple":
        keys = [*texts[1:], *[None] * len(others)]
        steps = [step(key or "") for key in keys]
        return [parts.in_json(first, (s,), key) for key, s in zip(others, steps, strict=False)]
    if name == "variant_explode":  # of an array or of an object
        return [shaping([first]), field(first, KEYS), chosen([first, field(first, VALUES)], [])]
    return []
