"""Finds where markers can be read in rows: down to the field, and inside JSON text too."""

import json
import re
from functools import lru_cache

from tests.dye.pipelines import COLUMNS
from tests.dye.shapes import SOURCE_COLUMNS, TEXT, leaves

MARKERS_IN = {
    f"{source}.{column}": leaves(shape, f"{source}.{column}")
    for source, columns in SOURCE_COLUMNS.items()
    for column, shape in {**dict.fromkeys(COLUMNS, TEXT), **columns}.items()
}
"""By source column. A marker is the name of its leaf, and comes before any that begins it."""

_MARKER = re.compile("|".join(re.escape(m) for each in MARKERS_IN.values() for m in each))


def is_key(step):
    """Whether a step is a map's key. Files and JSON text do not tell a map from a struct."""
    return step.startswith("k_")


def places_in(rows):
    """Each is a marker, and then the column and the fields that lead to it."""
    return sorted({each for row in rows for each in _within(row)})


def _within(value):
    if isinstance(value, str):
        yield from _in_text(value)
    elif isinstance(value, list):
        for each in value:  # Arrow gives a map as a list of pairs
            yield from _within(dict([each]) if isinstance(each, tuple) else each)
    elif isinstance(value, dict):
        for name, each in value.items():
            step = "k_" if name.lower().startswith("k_ ") else name.lower()  # a key that is data
            yield from _in_text(name)
            yield from ((marker, step, *path) for marker, *path in _within(each))


@lru_cache(maxsize=4096)
def _in_text(text):
    if text.startswith(("{", "[")):
        try:
            return frozenset(_within(json.loads(text)))
        except ValueError:  # such as a struct that was cast to a string
            pass
    return frozenset((marker,) for marker in _MARKER.findall(text.lower()))
