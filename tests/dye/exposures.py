"""Compares what `exposure` lists for each source column and leaf with where its markers lie."""

import re
from collections import defaultdict
from typing import NamedTuple

import spark_atlas_bridge
from spark_atlas_bridge.answers.names import UnknownName
from tests.dye.names import short_name
from tests.dye.places import MARKERS_IN, is_key
from tests.dye.shapes import KEY

COPIES = "exposure: readable copies"
MISSED = "exposure: copies missed"
LISTED = "exposure: places listed as readable or unknown"
UNKNOWN = "exposure: of those, as unknown"
EMPTY = "exposure: of those, places that hold no copy"
DISPLACED = "exposure: of those, in datasets that lack the rows of an overwritten partition"
SAFE = "exposure: places listed as concealed or derived"
UNSAFE = "exposure: of those, places that hold a copy"

_LEAVES = [m for each in MARKERS_IN.values() for m in each if not m.endswith(KEY)]
_QUESTIONS = {leaf: [leaf] for leaf in _LEAVES} | MARKERS_IN
_NAME = re.compile(r"(.*/[^./]+|(?:[^.]+\.)?(?:dw_[a-z]+|src)\.[^.]+)(?:\.(.*))?")


class Place(NamedTuple):
    dataset: str
    path: tuple[str, ...]  # from its column on

    def __str__(self):
        return ".".join((self.dataset, *self.path))


def covers(listed, path):
    """Whether a listed path leads to this one, or to a part that has it. Keys may be left out."""
    if not listed or not path:
        return not listed
    if listed[0] in (path[0], "?") and covers(listed[1:], path[1:]):
        return True
    return is_key(path[0]) and covers(listed, path[1:])


def listing(name, store):
    """The state of each place. The sources are left out, as they would only pad the figures."""
    try:
        answer = spark_atlas_bridge.exposure(f"src.{name}", store=store)
    except UnknownName:
        return []
    parts = [(*_NAME.fullmatch(each.name).groups(), each.state) for each in answer]
    return [
        (Place(short_name(dataset), tuple(path.split(".")) if path else ()), state)
        for dataset, path, state in parts
        if "src" not in re.split("[./]", dataset)
    ]


def judge(oracle, markers, entries):
    """The places of each figure."""
    holding = {
        Place(dataset, tuple(path))
        for dataset, places in oracle.places.items()
        for marker, *path in places
        if marker in markers
    }

    def is_within(copy, place):
        return copy.dataset == place.dataset and covers(place.path, copy.path)

    def holds(place):
        return any(is_within(copy, place) for copy in holding)

    listed = {place for place, state in entries if state in ("readable", "unknown")}
    safe = {place for place, state in entries if state not in ("readable", "unknown")}
    empty = {each for each in listed if not holds(each)}
    holders = oracle.holders()
    copies = {each for each in holding if each.dataset in holders}
    return {
        COPIES: copies,
        MISSED: {each for each in copies if not any(is_within(each, place) for place in listed)},
        LISTED: listed,
        UNKNOWN: {place for place, state in entries if state == "unknown"},
        EMPTY: empty,
        DISPLACED: {each for each in empty if oracle.lacks_displaced_rows(each.dataset)},
        SAFE: safe,
        UNSAFE: set(filter(holds, safe)),
    }


def verdicts(oracle, store):
    """For each figure, its places with the name that was asked for."""
    found = defaultdict(list)
    for name, markers in _QUESTIONS.items():
        for figure, places in judge(oracle, markers, listing(name, store)).items():
            found[figure] += [f"{name} in {place}" for place in sorted(places)]
    return found
