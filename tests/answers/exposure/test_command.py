"""What `exposure` takes and prints."""

import csv
import io

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.answers.exposure import reach
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.tags import Tagged
from tests.answers.exposure.events import EMAIL, at, dataset, fill, flow, listed, readable

SCRIPT = """
CREATE TABLE d.people (id INT, email STRING, lang STRING);
CREATE TABLE d.events AS
SELECT to_json(named_struct('mail', email, 'lang', lang)) AS doc, Sec.Tokenize(email) AS token,
       concat(md5(email), lang) AS mixed, length(email) AS size FROM d.people;
CREATE TABLE d.report AS
SELECT get_json_object(doc, '$.mail') AS mail, get_json_object(doc, '$.lang') AS lang,
       reveal(token) AS revealed, upper(token) AS token FROM d.events;
"""
ALWAYS = readable("d.events.doc.mail", "d.report.mail", "d.report.revealed")
ALWAYS |= {"d.events.mixed": "concealed", "d.events.size": "derived"}
TOKENS = ("d.events.token", "d.report.token")


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "etl.sql").write_text(SCRIPT)
    return path


def test_a_sites_function_is_readable_until_it_is_named(cli, script):
    cli("load", script)
    assert listed(cli) == ALWAYS | readable(*TOKENS)
    assert "tokenize to be readable. --concealers" in cli("exposure", EMAIL).stderr
    concealed = ALWAYS | dict.fromkeys(TOKENS, "concealed")
    for name in ("TOKENIZE", "other, sec.tokenize"):
        assert listed(cli, EMAIL, "--concealers", name) == concealed
    answer = bridge.exposure(EMAIL, concealers=["tokenize"], store=cli.store)
    assert {each.name: each.state for each in answer} == concealed | readable(EMAIL)
    cli.environ["SPARK_ATLAS_CONCEALERS"] = "tokenize"
    assert listed(cli) == concealed


def test_concealers_can_be_named_as_lineage_is_taken_in(cli, script):
    cli("load", script, "--concealers", "sec.tokenize")
    assert listed(cli) == ALWAYS | dict.fromkeys(TOKENS, "concealed")


def test_text_leads_with_the_readable_places_and_their_count(cli):
    fill(cli, flow(1, "d.a", f"x < {EMAIL} hashed"), flow(at(2, "etl"), "d.z", f"x < {EMAIL}"))
    answer = cli("exposure", EMAIL)
    assert answer.stdout.splitlines() == [
        "Readable: 2",
        "  d.people.email  (asked about)",
        "  d.z.x",
        "    d.people.email → d.z.x [etl, 1970-01-01T00:00:02Z]",
        "Concealed: 1",
        "  d.a.x",
        "    d.people.email → d.a.x [nightly, 1970-01-01T00:00:01Z]",
    ]
    assert answer.stderr.splitlines() == [
        "This rests on 2 jobs, last seen 1970-01-01T00:00:02Z.",
        "No queries were watched, so readers that write nothing are not known.",
    ]


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t=", "\r=", " =", "\n@"])
def test_no_csv_cell_is_a_formula(cli, start):
    fill(cli, flow(at(1, f'{start}HYPERLINK("x","y")'), "d.t", f"x < {EMAIL}"))
    rows = list(csv.DictReader(io.StringIO(cli("exposure", EMAIL, "--format", "csv").stdout)))
    assert [(each["name"], each["state"]) for each in rows] == [*readable(EMAIL, "d.t.x").items()]
    assert rows[1]["job"].endswith('HYPERLINK("x","y")')
    assert rows[1]["job"][0] in "'\\"


def test_several_names_and_tags_add_up(cli):
    fill(cli, flow(1, "d.t", f"x < {EMAIL}", "y < d.cards.number", "z < d.people.lang"))
    assert "import atlas" in cli("exposure", "--tag", "PII", status=2).stderr
    tagged = [("d.people", "email", "PII"), ("d.cards", "", "Card"), ("d.unseen", "x", "PII")]
    with Store(cli.store) as store:
        store.tags.define("atlas", {"PII": (), "Card": ("PII",), "Unused": ()})
        store.tags.put("atlas", {n: [Tagged(dataset(n), c, tag)] for n, c, tag in tagged})
    found = readable(EMAIL, "d.cards.number", "d.t.x", "d.t.y")
    assert listed(cli, "--tag", "pii") == found
    assert listed(cli, "d.people.lang", "--tag", "Card") == readable(
        "d.cards.number", "d.t.y", "d.t.z"
    )
    assert "d.unseen.x bears PII, but no lineage" in cli("exposure", "--tag", "PII").stderr
    assert "Did you mean Card?" in cli("exposure", "--tag", "Cards", status=2).stderr
    assert (
        "Nothing that the store knows bears" in cli("exposure", "--tag", "Unused", status=2).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Give a NAME"),
        ((EMAIL, "d.people.emial"), "Did you mean d.people.email?"),
        ((EMAIL, "--job", "etl"), "--job cannot be honoured"),
        ((EMAIL, "--cluster", "none"), "knows no cluster none"),
        ((EMAIL, "--as-of", "soon"), "neither a time"),
    ],
)
def test_what_cannot_be_answered_is_an_error(cli, arguments, message):
    fill(cli, flow(1, "d.t", f"x < {EMAIL}"))
    answer = cli("exposure", *arguments, status=2)
    assert (answer.stdout, message in answer.stderr) == ("", True)


def test_an_answer_that_was_cut_says_so_and_fails(cli, monkeypatch):
    fill(cli, flow(1, "d.a", f"x < {EMAIL}"), flow(2, "d.b", "x < d.a.x"))
    monkeypatch.setattr(reach, "MOST_MARKS", 0)
    assert "NOT COMPLETE" in cli("exposure", EMAIL, status=1).stderr
    assert not bridge.exposure(EMAIL, store=cli.store).is_complete
