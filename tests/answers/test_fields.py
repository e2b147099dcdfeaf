"""Questions about fields, on scripts that were loaded as a user would."""

from pathlib import Path

import pytest

import spark_atlas_bridge as bridge

SCRIPTS = Path(__file__).parents[1] / "fixtures/fields"
ZIP = "crm.people.profile.address.zip"


@pytest.fixture(autouse=True)
def _loaded(cli):
    cli("load", SCRIPTS)


def load(cli, script, name="more.sql"):
    file = cli.store.with_name(name)
    file.write_text(script)
    cli("load", file)


def states(steps):
    return {f["name"]: f["state"] for step in steps for f in step["fields"] or [step]}


def test_a_field_that_one_job_packs_and_another_takes_out_has_only_its_own_source(cli):
    assert set(states(cli.json("upstream", "mart.zips.zip"))) == {
        "lake.events.payload.place.zip",
        "bus.events.payload.place.zip",
        ZIP,
    }
    steps = cli.json("upstream", "mart.names.name")
    assert [step["name"] for step in steps] == [
        "lake.events.payload",
        "bus.events.payload",
        "crm.people.name",
    ]


def test_downstream_of_a_column_leaves_out_the_readers_of_its_siblings(cli):
    steps = cli.json("downstream", "crm.people.email")
    assert states(steps) == {
        "bus.events.payload.email": "readable",
        "bus.events.payload.key": "concealed",
        "lake.events.payload.email": "readable",
        "lake.events.payload.key": "concealed",
        "mart.mailing.email": "readable",
        "mart.keys.key": "concealed",
        "dw.labels.label": "concealed",
        "dw.labels.size": "derived",
    }
    assert {s["name"] for s in steps if s["concealed"]} == {"mart.keys.key", "dw.labels.label"}
    (packed,) = next(s["via"] for s in steps if s["name"] == "bus.events.payload")
    assert [(f["target"], f["kind"]) for f in packed["fields"]] == [
        ("bus.events.payload.email", "readable"),
        ("bus.events.payload.key", "hash"),
    ]


@pytest.mark.parametrize("name", ["crm.people.email", "crm.people.profile.address", ZIP])
def test_downstream_agrees_with_exposure_where_time_plays_no_part(cli, name):
    holders = {h.name: h.state for h in bridge.exposure(name, store=cli.store) if h.column}
    assert {name: "readable", **states(cli.json("downstream", name))} == holders


def test_the_tree_names_fields_and_each_sources_own_kind(cli):
    lines = cli("downstream", "crm.people.email", "--depth", 1).stdout.splitlines()
    assert [line[3:].split(":")[0] for line in lines if "more beyond" not in line][1:] == [
        "bus.events.payload.{email, key}  transformed",
        "dw.labels.label  hashed",
        "dw.labels.size  derived",
    ]


def test_each_source_of_one_column_has_its_own_kind(cli):
    steps = cli.json("upstream", "dw.labels.label")
    assert {s["name"]: (s["kind"], s["via"][0]["source_kind"], s["concealed"]) for s in steps} == {
        "crm.people.email": ("transform", "hash", True),
        "crm.people.name": ("transform", "readable", False),
    }


def test_downstream_of_a_field_goes_through_copies_of_what_holds_it(cli):
    assert set(states(cli.json("downstream", ZIP.upper()))) == {
        "bus.events.payload.place.zip",
        "lake.events.payload.place.zip",
        "mart.zips.zip",
        "dw.copy.profile.address.zip",
        "mart.places.zip",
    }


@pytest.mark.parametrize(
    ("name", "reached"),
    [("homes.rooms", True), ("homes.any.rooms", True), ("homes.any", True), ("homes.zip", False)],
)
def test_a_maps_values_are_transparent(cli, name, reached):
    steps = bridge.downstream(f"crm.people.{name}", store=cli.store)
    assert [step.name for step in steps] == ["dw.labels.rooms"] * reached


def test_a_printed_name_can_be_asked_about_where_a_map_lies_in_text(cli):
    load(
        cli,
        """CREATE TABLE d.doc AS SELECT to_json(map(name, profile)) AS j FROM crm.people;
        CREATE TABLE d.one AS SELECT j FROM d.doc;
        CREATE TABLE d.two AS SELECT j FROM d.one""",
    )
    assert "d.two.j.address.zip" in states(cli.json("downstream", ZIP))
    for name in ("d.two.j.address.zip", "d.two.j.ann.address.zip"):
        assert "crm.people.profile" in states(cli.json("upstream", name))


def test_impact_of_a_field_counts_whole_copies_stars_and_filters_but_no_siblings(cli):
    load(cli, "CREATE VIEW mart.v AS SELECT profile.address.* FROM crm.people")
    broken = cli.json("impact", ZIP, status=1)
    assert {(each["name"], each["reason"], *each["fields"]) for each in broken} == {
        ("bus.events.payload", "value", "bus.events.payload.place.zip"),
        ("lake.events.payload", "value", "lake.events.payload.place.zip"),
        ("mart.zips.zip", "value"),
        ("dw.copy.profile", "value", "dw.copy.profile.address.zip"),
        ("mart.places.zip", "value"),
        ("mart.v.zip", "value"),
        ("mart.v", "view"),
        ("dw.adults", "indirect"),
    }
    causes = {each["name"]: each["cause"] for each in broken}
    assert (causes["mart.v.zip"], causes["dw.adults"]) == (ZIP, "crm.people.profile")
    assert "dw.copy.profile.address.zip  " in cli("impact", ZIP, status=1).stdout


def test_impact_of_an_unread_field_is_nothing_until_its_whole_column_is_read(cli):
    cli("impact", "crm.people.homes.zip")
    load(cli, "CREATE TABLE dw.prints AS SELECT md5(cast(homes AS STRING)) AS x FROM crm.people")
    assert [e["name"] for e in cli.json("impact", "crm.people.homes.zip", status=1)] == [
        "dw.prints.x"
    ]


def test_a_gap_beside_an_encryption_is_not_taken_for_concealment(cli):
    load(
        cli,
        """CREATE TABLE dw.vault AS SELECT aes_encrypt(name, 'k') AS x FROM mart.names;
        INSERT INTO dw.vault SELECT coalesce(aes_encrypt(n.name, 'k'), missing) FROM mart.names n
          CROSS JOIN nowhere.one CROSS JOIN nowhere.two""",
    )
    (step,) = cli.json("downstream", "mart.names.name")[1:]
    assert (step["name"], step["state"], step["concealed"]) == ("dw.vault.x", "unknown", False)
    steps = {step["name"]: step["state"] for step in cli.json("upstream", "dw.vault.x")}
    assert steps["mart.names.name"] == "unknown"


def test_a_sites_own_function_conceals_only_if_it_is_named(cli):
    load(cli, "CREATE TABLE dw.tokens AS SELECT tokenise(name) AS x FROM mart.names")
    assert states(cli.json("downstream", "mart.names.name")) == {"dw.tokens.x": "readable"}
    steps = cli.json("downstream", "mart.names.name", "--concealers", "tokenise")
    assert states(steps) == {"dw.tokens.x": "concealed"}


def test_a_fields_history_has_only_its_own_sources_and_changes(cli):
    load(
        cli,
        """INSERT OVERWRITE bus.events SELECT id, to_json(named_struct('email', email,
          'name', name, 'key', email, 'place', profile.address)) FROM crm.people""",
    )

    def told(field):
        return cli.json("history", f"bus.events.payload.{field}")

    assert {tuple(e["sources"]) for e in told("place.zip") if e["event"] == "write"} == {(ZIP,)}
    assert "flow change" not in {each["event"] for each in told("name")}
    assert [each["detail"] for each in told("key") if each["event"] == "flow change"] == [
        "payload from crm.people.email (transform in payload.key), "
        "was from crm.people.email (hash in payload.key)"
    ]


def test_a_fields_history_has_only_its_own_changes_of_type(cli):
    load(cli, "CREATE TABLE d.t (s STRUCT<a: INT, b: INT>)", "one.sql")
    load(cli, "CREATE OR REPLACE TABLE d.t (s STRUCT<a: BIGINT, b: INT, c: DATE>)", "two.sql")
    changes = {
        field: [
            e["detail"] for e in cli.json("history", f"d.t.s.{field}") if "schema" in e["event"]
        ]
        for field in "abc"
    }
    assert changes == {"a": ["s.a is bigint, was int"], "b": [], "c": ["added s.c date"]}


def test_why_takes_a_field_for_its_table(cli):
    assert cli.json("why", "bus.events.payload.email") == cli.json("why", "bus.events")
    (outcome,) = cli.json("why", "dw.copy.profile.agee")
    assert "Did you mean dw.copy.profile.age?" in outcome["detail"]


def test_export_carries_fields(cli):
    (process,) = (each for each in cli.json("export") if each["outputs"] == ["mart.zips"])
    assert [(each["target"], each["sources"]) for each in process["fields"]] == [
        ("mart.zips.zip", ["lake.events.payload.place.zip"])
    ]


def test_a_link_pairs_fields(cli):
    load(cli, "CREATE TABLE ext.feed (value STRING)")
    link = ("link", "--from", "dw.copy", "--to", "ext.feed", "--kind", "copy", "--column")
    cli(*link, "value.at=dw.copy.profile.Address", "--column", "value.id=id")
    assert set(states(cli.json("upstream", "ext.feed.value.at.zip"))) == {
        "dw.copy.profile.address.zip",
        ZIP,
    }
    assert "has no field 'zip'" in cli(*link, "value=profile.zip", status=2).stderr
    assert "is a field" in cli("link", "--from", ZIP, "--to", "ext.feed", status=2).stderr


@pytest.mark.parametrize("command", ["upstream", "downstream", "impact", "history", "graph"])
def test_a_field_that_does_not_exist_is_no_all_clear(cli, command):
    assert f"Did you mean {ZIP}?" in cli(command, f"{ZIP}p", status=2).stderr
