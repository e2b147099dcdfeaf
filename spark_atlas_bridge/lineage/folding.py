"""Folds the parts of a path that differ between runs, so that all of them name one dataset.

    lake/clean/2031/03/04/part-00000    lake/clean
    lake/2031-03-04/orders              lake/*/orders
    in/orders_20310304.csv              in/orders_*.csv

A folded path folds to itself, and to the same as a glob over the paths that it stands for.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from spark_atlas_bridge.patterns import regex

ANY = "*"

_GLOB = regex(r"[*?]|\[[^\]]*\]?|\{[^}]*\}?")
_TASK_FILE = regex(r"part(?:-(?:[mr]-)?(?:\d{5}|\d*[*?\[{])|\*).*|\d{6}_\d+(?:_copy_\d+)?")
# Spark ML keeps each stage of a pipeline in stages/0_StringIndexer_4f6b1c0a9d2e.
_MODEL_STAGE = regex(r"\d+_\w+_[0-9a-f]{12}")
_HOLDS_TABLES = regex(r".*(?:\.db|warehouse)")
_TABLE_NAME = regex(r"[a-z]\w*")

_MONTH, _DAY = r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_COLON = r"(?:[-_.:]|%3a)?"
_TIME = rf"[0-2]\d(?:{_COLON}[0-5]\d){{0,2}}(?:\.?\d{{3,9}})?(?:z|(?:[-+_]|%2b)\d\d{_COLON}\d\d)?"
_RUN_WORD = r"(?:attempt|batch|build|epoch|exec|execution|job|microbatch|run)(?:[-_]?id)?"
_DATE = (
    rf"(?:19|20)\d\d[-_.]?{_MONTH}(?:[-_.]?{_DAY}(?:[-t_ ]?{_TIME})?)?"
    rf"|(?:19|20)\d\d-\d\d?-\d\d?|{_DAY}[-_.]{_DAY}[-_.]20\d\d|20\d\d[-_]?(?:w[0-5]\d|q[1-4])"
    r"|1\d{9}(?:\d{3}){0,3}(?:\.\d+)?"  # since the epoch
)
_RUN_ID = (
    r"[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}"
    r"|(?:jr_)?(?=[a-f]{0,63}\d)[0-9a-f]{12,}"  # a hash; AWS Glue's runs have the prefix
    r"|(?-i:0[0-9A-HJKMNP-TV-Z]{25})"  # a ULID
    r"|(?:application|container(?:_e\d+)?)(?:_\d+){2,4}|(?:app|driver)-\d{14}-\d+|local-\d{13}"
    r"|spark-(?:[0-9a-f]{32}|application-\d{13})"
    rf"|(?:scheduled|manual|backfill|(?:dataset|asset)_triggered)__(?:{_DATE})(?:_\w{{8}})?"
)
_CHANGING = regex(
    rf"(?<![a-z0-9])(?:{_RUN_ID})(?![a-z0-9])|(?<!\d)(?:{_DATE})(?![a-z0-9])", re.IGNORECASE
)
_BATCH_NUMBER = regex(rf"(?<![a-z0-9])({_RUN_WORD}[-_]?)\d+(?![a-z0-9])", re.IGNORECASE)
# What is left of a date beside a wildcard, as in 2031-03-* or *_0930.
_BESIDE_WILDCARD = regex(r"(?:(?<![a-z0-9])\d[-\d_.:]{0,30})?\*(?:[-\d_.:]{0,30}(?:\*|\d\b))*")
_SHORT_HASH = r"(?=[a-f]*\d+[a-f]+\d)[0-9a-f]{7,11}"
_WHOLLY_CHANGING = regex(
    rf"\d+(?:[-_:]\d+)*|{_SHORT_HASH}|(?:{_RUN_WORD}[-_]?)?\*(?:\.[\w.]*)?", re.IGNORECASE
)
_CHANGING_KEY = regex(
    rf"(?:\w+_)?(?:{_RUN_WORD}|date|datetime|day|ds|dt|hour|hr|minute|month|time|timestamp|ts|uuid"
    r"|week|year)",
    re.IGNORECASE,
)


def folded(parts: Sequence[str]) -> tuple[str, ...]:
    """Only trailing partition folders go: `env=prod/orders` and `env=prod/users` stay apart."""
    before, after = None, tuple(parts)
    while after != before:  # a wildcard can lay bare what stood beside it
        before, after = after, _folded_once(_without_stages(after))
    return after


def _folded_once(parts: Sequence[str]) -> tuple[str, ...]:
    names = [_folded(part, parent) for parent, part in zip(["", *parts], parts, strict=False)]
    end = len(parts)
    while end and (names[end - 1] == ANY or _is_piece(parts, end - 1)):
        end -= 1
    return tuple(names[:end])


def _without_stages(parts: Sequence[str]) -> Sequence[str]:
    for index, part in enumerate(parts[:-1]):
        if part == "stages" and _MODEL_STAGE.fullmatch(parts[index + 1]):
            return parts[:index]
    return parts


def _is_piece(parts: Sequence[str], index: int) -> bool:
    """Whether this is a partition, a file in one, or the file of one task."""
    is_file_in_partition = index > 0 and "." in parts[index] and _is_partition(parts[index - 1])
    return (
        is_file_in_partition
        or _is_partition(parts[index])
        or bool(_TASK_FILE.fullmatch(parts[index]))
    )


def _is_partition(part: str) -> bool:
    return part.find("=") > 0


@lru_cache(maxsize=4096)  # most paths of a job begin alike
def _folded(part: str, parent: str) -> str:
    if _is_partition(part):
        key, _, value = part.partition("=")
        changes = _CHANGING_KEY.fullmatch(key) or _GLOB.search(part) or _CHANGING.fullmatch(value)
        return ANY if changes else part
    if _HOLDS_TABLES.fullmatch(parent) and _TABLE_NAME.fullmatch(part):
        return part  # a table's own folder
    name = _BATCH_NUMBER.sub(r"\1*", _CHANGING.sub(ANY, _GLOB.sub(ANY, part)))
    name = _BESIDE_WILDCARD.sub(ANY, name)
    return ANY if _WHOLLY_CHANGING.fullmatch(name) else name
