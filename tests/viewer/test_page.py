"""What goes into a page, without a browser."""

import json
import re

import pytest
from click.testing import CliRunner

import spark_atlas_bridge as bridge
from spark_atlas_bridge.cli import main
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.viewer import layout, selection
from tests.support.values import drop, run, write
from tests.support.warehouse import stored


def content(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page.html)[1])


def names(page):
    return {table["name"] for table in content(page)["tables"]}


@pytest.fixture
def store(tmp_path):
    return stored(
        tmp_path / "store.db",
        write("d.b", {"x": "d.a.x"}, run(1)),
        write("d.c", {"x": "d.b.x d.side.x"}, run(2)),
        write("d.d", {"x": "d.c.x"}, run(3)),
        write("other.out", {"x": "other.in.x"}, run(4)),
    )


def test_a_name_brings_its_path_and_what_else_feeds_that(store):
    assert len(names(bridge.graph(store=store))) == 7
    assert names(bridge.graph("d.b.x", store=store)) == {"d.a", "d.b", "d.c", "d.d", "d.side"}
    near = bridge.graph("d.b", depth=1, store=store)
    assert names(near) == {"d.a", "d.b", "d.c"}
    assert content(near)["others"] == [["d.side", ["x"]], ["d.d", []]]


def test_past_the_limit_the_nearest_or_newest_tables_are_kept(store, monkeypatch):
    monkeypatch.setattr(selection, "MOST_TABLES", 2)
    page = bridge.graph(store=store)
    assert (names(page), page.left_out) == ({"other.in", "other.out"}, 5)
    assert content(page)["leftOut"] == 5
    assert names(bridge.graph("d.d", store=store)) == {"d.d", "d.c"}


@pytest.mark.parametrize("affordable", [0, 1000])
def test_edges_run_left_to_right_except_to_close_a_cycle(monkeypatch, affordable):
    monkeypatch.setattr(layout, "_MOST_PIECES", affordable)
    places = layout.places(6, [(0, 1), (1, 2), (2, 1), (2, 2), (0, 3), (2, 3), (0, 4)])
    assert [place.layer for place in places] == [0, 1, 2, 3, 1, 0]
    assert len(set(places)) == 6


def test_the_command_writes_a_file_or_says_why_it_cannot(store, tmp_path):
    def graph(*arguments):
        return CliRunner().invoke(main, ["graph", "--store", str(store), *map(str, arguments)])

    assert "with 5 tables" in graph("d.b", "-o", tmp_path / "page.html").stderr
    assert (tmp_path / "page.html").read_text("utf-8") == graph("d.b", "-o", "-").stdout[:-1]
    assert graph("--depth", 1).exit_code == graph("d.zz").exit_code == 2
    assert "not a picture" in graph("-o", tmp_path / "graph.PNG").stderr
    assert "is the store itself" in graph("-o", store).stderr
    with pytest.raises(BridgeError, match="Cannot write"):
        bridge.graph(store=store).save(tmp_path / "no/folder.html")


@pytest.mark.parametrize("name", [None, "d.a", "d.d.x"])
def test_dropped_tables_are_on_the_page_only_while_their_rows_live_on(store, name):
    stored(store, write("d.gone", {"x": "d.a.x"}, run(5)))
    stored(store, *(drop(each, run(6)) for each in ("d.b", "d.c", "d.gone")))
    page = bridge.graph(name, store=store)
    assert {"d.a", "d.b", "d.c", "d.d"} <= names(page) and "d.gone" not in names(page)
    assert [each["superseded"] for each in content(page)["processes"]][:3] == [True, True, False]
    assert "d.gone" in names(bridge.graph("d.a", as_of=5, store=store))
