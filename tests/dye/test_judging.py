"""The judge of `exposure` finds markers where they are, and faults the answers that it should."""

import json
from types import SimpleNamespace

import pytest

from tests.dye.exposures import EMPTY, MISSED, UNSAFE, Place, judge
from tests.dye.places import places_in

MARKER = "s1.person.email"


@pytest.mark.parametrize(
    ("cell", "paths"),
    [
        (f"<{MARKER.upper()}>", ["x"]),
        ([{"code": MARKER, "note": None}], ["x.code"]),
        (json.dumps({"body": json.dumps([{"zip": MARKER}])}), ["x.body.zip"]),
        (f"{{{MARKER}, null}}", ["x"]),
        ([("k_one", {"city": MARKER})], ["x.k_one.city"]),
        ({f"k_ {MARKER}": {"city": MARKER}}, ["x", "x.k_.city"]),
        ("x1.xxxxxx.xxxxx", []),
    ],
)
def test_markers_are_found_down_to_the_field(cell, paths):
    assert places_in([{"x": cell}]) == [(MARKER, *each.split(".")) for each in paths]


@pytest.mark.parametrize(
    ("name", "state", "faults"),
    [
        ("t1", "unknown", set()),
        ("t1.x", "readable", set()),
        ("t1.x.city", "readable", set()),
        ("t1.x.k_one.city", "readable", set()),
        ("t1.x.k_two.city", "readable", {MISSED, EMPTY}),
        ("t1.x.zip", "readable", {MISSED, EMPTY}),
        ("t1.x.city.deeper", "readable", {MISSED, EMPTY}),
        ("t2.x", "unknown", {MISSED, EMPTY}),
        ("t1.x", "derived", {MISSED, UNSAFE}),
        ("t1.x.zip", "concealed", {MISSED}),
    ],
)
def test_an_entry_answers_for_its_place_and_all_within_it(name, state, faults):
    places = {"t1": places_in([{"x": {"k_one": {"city": MARKER, "zip": "s1.a"}}}])}
    oracle = SimpleNamespace(places=places, holders=places.keys, lacks_displaced_rows=bool)
    dataset, *path = name.split(".")
    found = judge(oracle, [MARKER], [(Place(dataset, tuple(path)), state)])
    assert {each for each in (MISSED, EMPTY, UNSAFE) if found[each]} == faults
