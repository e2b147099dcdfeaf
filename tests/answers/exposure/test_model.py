"""`exposure` against the rows of simulated tables."""

import os
import random
import re
from functools import partial

import pytest

from spark_atlas_bridge.answers.exposure import contents
from spark_atlas_bridge.ingest.staging import is_scratch
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.answers.exposure.simulation import MARKERS, SOURCE, World

ROUNDS = int(os.environ.get("SAB_PIPELINES", 40))
_COLUMN = re.compile(r"(d\.)?[^.]+\.[abc]")
_WORDS = {"hashed": "concealed", "encrypted": "concealed"}
_RANKS = ("derived", "concealed", "unknown", "readable")


def is_within(name, outer):
    return f"{name}.".startswith(f"{outer}.")


@pytest.mark.parametrize("seed", sorted({*range(ROUNDS), 410, 616, 751}))
def test_it_lists_what_the_rows_hold_in_whatever_order_the_facts_arrive(cli, seed, monkeypatch):
    monkeypatch.setattr(contents, "FEW_MOMENTS", 1 + seed % 3)  # as these histories are short
    world = World(seed, length=8 + seed % 16)
    events = list(world.events)
    if seed % 2:
        random.Random(seed).shuffle(events)
    with Store(cli.store) as store, store.intake(Route.of(Settings())) as intake:
        for event in events:
            intake.take([event], partial(is_scratch, Settings().scratch))
    for marker in MARKERS:
        listed = {e["name"]: e["state"] for e in cli.json("exposure", f"{SOURCE}.{marker}")}
        held = {
            name: max((_WORDS.get(each, each) for each in states), key=_RANKS.index)
            for name, states in world.holders(marker).items()
        }
        story = "\n".join([marker, *world.told, str(listed), str(held)])
        for name, state in listed.items():
            within = [each for place, each in held.items() if is_within(place, name)]
            assert state == max(within, key=_RANKS.index, default=None), f"{name}\n{story}"
        for name, state in held.items():
            around = [each for place, each in listed.items() if is_within(name, place)]
            is_listed = _RANKS.index(state) <= max(map(_RANKS.index, around), default=-1)
            # No name is shown as safer than a field within it.
            beside = [e for place, e in listed.items() if is_within(place, _COLUMN.match(name)[0])]
            is_outdone = _RANKS.index(state) < max(map(_RANKS.index, beside), default=-1)
            assert is_listed or is_outdone, f"{name}\n{story}"
