"""The served page's questions, without a browser."""

import pytest

from spark_atlas_bridge.api.browsing import browse
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.viewer import live
from tests.support.pages import SPELLINGS


def found(store, text, limit=20):
    answer = browse("search", {"text": text, "limit": limit}, store=store)
    names = [
        each.get("job") or ".".join(filter(None, (each["table"], each["column"]))) + each["field"]
        for each in answer["matches"]
    ]
    return names + ["…"] * answer["more"]


@pytest.mark.parametrize(("typed", "name"), SPELLINGS.items())
def test_what_a_command_takes_is_the_first_match(site, typed, name):
    assert found(site, typed)[0] == name


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("people address zip", ["crm.people.profile.address.zip"]),
        (
            "events.payload.ke",
            ["bus.events.payload.key", "lake.events.payload.key"],
        ),  # that only lineage names
        ("newsletter.full", ["mart.newsletter.full_name"]),
        ("MAß", ["ünï.größe.maß"]),
        ("fanning", ["fanning"]),
        ("f%ll", []),
        ("no_such", []),
        ("```", []),
    ],
)
def test_words_find_columns_fields_and_jobs(site, text, names):
    assert sorted(found(site, text)) == names


def test_an_exact_name_comes_first_and_a_cut_is_told(site):
    *first, last = found(site, "email", 5)
    assert [name.rpartition(".")[2] for name in first] == ["email"] * 5 and last == "…"


def test_a_large_store_opens_on_one_table_and_leaves_none_out(site, monkeypatch):
    monkeypatch.setattr(live, "_MOST_FOR_A_WHOLE_VIEW", 10)
    overview = browse("overview", {}, store=site)
    assert overview["all"] is None and overview["home"] and overview["tables"] > 180
    graph = browse("graph", {"tables": ["fan.hub", "gone.since"]}, store=site)
    assert (len(graph["tables"]), len(graph["others"]), len(graph["leaving"])) == (1, 156, 156)


def test_a_long_answer_says_how_long_it_is(site, monkeypatch):
    monkeypatch.setattr(live, "MOST_LISTED", 2)
    answer = browse("exposure", {"table": "fan.hub", "column": "x", "field": ""}, store=site)
    assert (len(answer["items"]), answer["counts"]) == (2, {"readable": 158})


@pytest.mark.parametrize(
    ("question", "given", "refusal"),
    [
        ("trace", {"table": "d.a"}, "takes table, column, field"),
        ("overview", {"store": "other.db"}, "takes nothing"),
        ("overview", {"cluster": "mars"}, "no cluster mars"),
        ("search", {"text": "a", "limit": True}, "wrong type"),
        ("search", {"text": "\ud800", "limit": 1}, "wrong type"),
        ("graph", {"tables": [[]]}, "wrong type"),
        ("graph", {"tables": ["d.a"] * 401}, "at most 400"),
        ("job", {"job": "absent"}, "no lineage of a job absent"),
        ("trace", {"table": "loop.a", "column": "y", "field": ""}, "No column 'y'"),
        ("trace", {"table": "crm.people", "column": "profile", "field": ".no"}, "no field 'no'"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(site, question, given, refusal):
    with pytest.raises(UsageError, match=refusal):
        browse(question, given, store=site)
