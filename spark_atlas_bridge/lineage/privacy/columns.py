"""Masks the column names, and the field names in types, that Spark made from literals or rows."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from spark_atlas_bridge.lineage.privacy.words import is_plain_name
from spark_atlas_bridge.patterns import regex

ONLY_MASK = "masked_1_of_1"

_MASK = regex(r"masked_\d+_of_\d+_*")
# Without these, a comma in a type can only come between two fields.
_OTHER_COMMAS = regex(r"(?<=map<)[a-z]+(?:\([0-9, ]+\))?,|\([0-9, ]+\)(?=[,>])", re.IGNORECASE)
_TYPE = r" ?(?:array<|map<)*(?:struct<(?!>)|(?:struct<|[a-z0-9_ ?]+)[>?]*(?:,|\Z))"
_FIRST_TYPE = regex(_TYPE, re.IGNORECASE)
_FIELD = regex(rf"(.*?):{_TYPE}", re.IGNORECASE | re.DOTALL)

is_plain = lru_cache(maxsize=16384)(is_plain_name)  # a job names the same columns over and over


def masks(names: Iterable[str]) -> dict[str, str]:
    """For the columns of one dataset: by lower-case name, the mask of each that is not plain.

    masks(["id", "b@x.org", "a@x.org"]) == {"a@x.org": "masked_1_of_2", "b@x.org": "masked_2_of_2"}

    A mask holds nothing of the value. The numbers follow the sorted names, because JSON and
    partitioning reorder columns. With the count, a reader that sees only some of the columns
    cannot take one for another.
    """
    names = {name.lower() for name in names}
    hidden = [name for name in names if not is_plain(name)]
    hidden.sort(key=lambda name: name.encode("utf-16-be", "surrogatepass"))  # as Java sorts
    found = {}
    for number, name in enumerate(hidden, 1):
        found[name] = f"masked_{number}_of_{len(hidden)}"
        while found[name] in names:
            found[name] += "_"
    return found


def renames(names: Iterable[str], changes: Mapping[str, str]) -> list[tuple[str, str]]:
    """Pairs of a stored name and its new one, or "" for a drop, given `changes` by real names.

    A mask depends on the dataset's other columns, so more may be renamed than were asked for.
    The pairs can be applied one by one: none takes a name that a later one frees.
    """
    changes = {old.lower(): new.lower() for old, new in changes.items()}
    after = {name: changes.get(name, name) for name in {*map(str.lower, names), *changes}}
    old_masks, new_masks = masks(after), masks(filter(None, after.values()))
    pairs = {old_masks.get(old, old): new_masks.get(new, new) for old, new in after.items()}
    pairs = {old: new for old, new in sorted(pairs.items()) if old != new}
    if pairs.keys().isdisjoint(pairs.values()):
        return list(pairs.items())
    # Masks that only change places go round by a name that no column has.
    return [*((old, f"{old}_") for old in pairs), *((f"{old}_", pairs[old]) for old in pairs)]


def is_mask(name: str) -> bool:
    return name.startswith("masked_") and bool(_MASK.fullmatch(name))


def shown(name: str) -> str:
    """A column's name within an expression or a message."""
    return name if is_plain(name) and not is_mask(name) else "?"


@lru_cache(maxsize=4096)
def safe_type(type_: str) -> str:
    """Just the outline, such as `struct<?>`, if the name of any field is not plain.

    Spark does not quote those names, so one that holds `:` or `>` cannot be cut out.
    """
    if "struct<" not in type_.lower():
        return type_
    text = _OTHER_COMMAS.sub("", type_)
    found = _FIRST_TYPE.match(text)
    while found and found.end() < len(text):
        found = _FIELD.match(text, found.end())
        if found and not is_plain(found[1].strip(" `")):
            found = None
    return type_ if found else f"{type_.partition('<')[0]}<?>"
