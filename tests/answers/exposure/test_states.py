"""In which state, and in which field, `exposure` finds a value."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.lineage.derivation import FROM_CODE
from spark_atlas_bridge.lineage.events import Describe, Skip
from spark_atlas_bridge.lineage.model import Gap, Operation, ReadOrder
from tests.answers.exposure.events import (
    EMAIL,
    at,
    create,
    created,
    dataset,
    fill,
    flow,
    listed,
    readable,
    table,
    view,
)
from tests.support.values import column


@pytest.mark.parametrize(
    ("effects", "state"),
    [
        ("readable intact", "readable"),
        ("encrypted readable", "concealed"),
        ("encrypted readable opened", "readable"),
        ("encrypted opened encrypted", "concealed"),
        ("hashed encrypted opened", "concealed"),
        ("encrypted masked opened", "concealed"),
        ("hashed derived", "derived"),
        ("derived encrypted opened", "derived"),
    ],
)
def test_effects_add_up_across_jobs(cli, effects, state):
    steps = list(enumerate(effects.split()))
    fill(cli, *(flow(n + 1, f"d.t{n + 1}", f"x < d.t{n}.x {effect}") for n, effect in steps))
    assert listed(cli, "d.t0.x")[f"d.t{len(steps)}.x"] == state


def test_the_least_concealing_way_wins(cli):
    fill(
        cli,
        flow(1, "d.t", *(f"{each} < {EMAIL} hashed" for each in "abc"), f"d < {EMAIL} derived"),
        flow(2, "d.t", f"a < {EMAIL}", f"c < {EMAIL} derived", gaps=(Gap("x", "a"), Gap("y", "b"))),
    )
    assert listed(cli) == {
        "d.t.a": "readable",
        "d.t.b": "unknown",
        "d.t.c": "concealed",
        "d.t.d": "derived",
    }


def test_a_field_keeps_its_own_source_through_a_topic(cli):
    fill(
        cli,
        flow(1, "topic:events", f"value:who:mail < {EMAIL}", "value:lang < d.people.lang"),
        flow(
            2,
            "d.t",
            "mail < topic:events.value::who:mail",
            "lang < topic:events.value::lang",
            "who < topic:events.value::who",
            "text < topic:events.value readable",
            "offset < topic:events.offset",
        ),
    )
    assert listed(cli) == readable(
        "kafka:/events.value.who.mail", "d.t.mail", "d.t.who.mail", "d.t.text"
    )


def test_a_column_covers_its_fields_and_a_field_the_copies_of_its_column(cli):
    fill(cli, flow(1, "d.t", "whole < d.s.p", "zip < d.s.p::zip", "city < d.s.p::city"))
    assert listed(cli, "d.s.p") == readable("d.t.whole", "d.t.zip", "d.t.city")
    assert listed(cli, "d.s.p.zip") == readable("d.t.whole.zip", "d.t.zip")
    assert listed(cli, "d.s") == readable("d.s.p", "d.t.whole", "d.t.zip", "d.t.city")


def test_a_column_is_not_called_safe_beside_a_readable_field(cli):
    fill(cli, flow(1, "d.t", f"s < {EMAIL} derived", f"s:mail < {EMAIL}", f"m:?:x < {EMAIL}"))
    assert listed(cli) == readable("d.t.s.mail", "d.t.m")


def test_a_cycle_through_fields_ends(cli):
    doubling = ("s:a < d.t.s", "s:b < d.t.s")
    fill(
        cli, flow(1, "d.t", f"s:mail < {EMAIL}"), *(flow(n, "d.t", *doubling) for n in range(2, 60))
    )
    fill(cli, flow(70, "d.u", "x < d.t.s::" + "a:b:" * 10 + "mail"))
    assert listed(cli)["d.u.x"] == "readable"


def test_a_wide_struct_is_followed_field_by_field(cli):
    packed = flow(1, "d.t", *(f"s:g{n % 7}:f{n} < d.wide.s::f{n}" for n in range(2000)))
    fill(cli, packed, flow(2, "d.u", *(f"s:f{n} < d.t.s::g{n % 7}:f{n}" for n in range(2000))))
    assert len(listed(cli, "d.wide.s")) == 4000
    assert listed(cli, "d.wide.s.f8") == readable("d.t.s.g1.f8", "d.u.s.f8")


def test_a_field_that_may_have_been_renamed_is_not_lost(cli):
    was, now = (table("d.t", f"s struct<{name}:string,lang:string>") for name in ("email", "mail"))
    fill(
        cli,
        flow(1, "d.t", f"s:email < {EMAIL}", described=was),
        flow(2, "d.before", "x < d.t.s::email"),
        Describe(at(3), now),
        flow(4, "d.after", "x < d.t.s::mail", "lang < d.t.s::lang"),
    )
    assert listed(cli) == {
        "d.before.x": "readable",
        "d.t.s.mail": "unknown",
        "d.after.x": "unknown",
    }
    assert listed(cli, "d.t.s.mail") == {"d.after.x": "readable", "d.before.x": "unknown"}


def test_a_filter_lists_its_table_once_and_goes_no_further(cli):
    fill(
        cli,
        flow(1, "d.t", "a < d.people.a", "b < d.people.b", indirect=(column(EMAIL),)),
        flow(2, "d.u", "a < d.t.a"),
    )
    assert listed(cli) == {"d.t": "derived"}


@pytest.mark.parametrize(
    ("more", "columns"),
    [
        ({"gaps": (Gap("why", "a"),)}, "a"),
        ({"gaps": (Gap("why"),)}, "ab"),
        ({"gaps": (Gap("why", "b"), Gap(FROM_CODE))}, "b"),
        ({"gaps": (Gap("an unknown input"), Gap("an unknown input", "a"))}, "a"),
    ],
)
def test_behind_a_gap_and_downstream_of_it_is_unknown(cli, more, columns):
    fill(
        cli,
        flow(1, "d.t", "a < d.people.a", "b < d.people.b", **more),
        flow(2, "d.u", "a < d.t.a hashed", "b < d.t.b"),
        flow(3, "d.w", f"x < {EMAIL}"),
    )
    unknown = {f"d.{name}.{each}": "unknown" for name in "tu" for each in columns}
    assert listed(cli) == unknown | readable("d.w.x")
    assert "gap: " + more["gaps"][0].reason in cli("exposure", EMAIL).stdout


def test_a_gap_may_decrypt_but_cannot_undo_a_hash(cli):
    for effect in ("hashed", "encrypted"):
        hidden = flow(2, f"d.{effect}_gap", f"y < d.{effect}.y", gaps=(Gap("why", "y"),))
        fill(cli, flow(1, f"d.{effect}", f"x < {EMAIL} {effect}"), hidden)
    found = listed(cli)
    assert (found["d.hashed_gap.y"], found["d.encrypted_gap.y"]) == ("concealed", "unknown")


def test_a_flow_with_no_columns_is_a_gap_unless_it_moves_no_values(cli):
    people = (dataset("d.people"),)
    fill(
        cli,
        flow(1, "d.linked", operation=Operation.LINK, inputs=people),
        flow(2, "d.from_linked", "x < d.other.x", inputs=(dataset("d.linked"), dataset("d.other"))),
        flow(3, "d.like", operation=Operation.CREATE_TABLE_LIKE, inputs=people),
        flow(4, "d.erased", operation=Operation.MERGE, indirect=(column(EMAIL),)),
    )
    assert listed(cli) == {
        "d.linked": "unknown",
        "d.from_linked.x": "unknown",
        "d.erased": "derived",
    }


def test_an_unread_statement_may_have_written_it(cli):
    fill(
        cli,
        flow(1, "d.t", "x < d.other.x", f"y < {EMAIL} hashed"),
        flow(2, "d.before", "x < d.t.x"),
        Skip(at(3), "odd", dataset("d.t"), unread=True),
        Skip(at(3), "odd", dataset("d.never_seen"), unread=True),
        Skip(at(3, "rogue"), "odder", unread=True),
        flow(4, "d.after", "x < d.t.x"),
        flow(5, "d.from_pandas", inputs=(), gaps=(Gap("the rows come from the driver"),)),
    )
    assert listed(cli) == dict.fromkeys(("d.t.x", "d.t.y", "d.never_seen", "d.after.x"), "unknown")
    notes = cli("exposure", EMAIL).stderr
    assert "of rogue at 1970-01-01T00:00:03Z may have written anywhere: odder" in notes
    assert "Not all sources are known of the writes into d.from_pandas" in notes
    assert listed(cli, EMAIL, "--as-of", "1970-01-01T00:00:02Z") == {"d.t.y": "concealed"}


@pytest.mark.parametrize(
    ("written", "provider", "read", "found"),
    [
        ("value", "", "mail lang", {"mail": "unknown", "lang": "unknown"}),
        ("mail", "", "value", {"value": "unknown"}),
        ("mail", "", "_c0", {"_c0": "unknown"}),
        ("mail", "", "id address", {"address": "unknown"}),
        ("mail", "", "mail day", {"mail": "readable"}),
        ("mail", "", "id", {}),
        ("mail", "parquet", "day", {}),
        ("mail", "csv", "_c0 _c1", {"_c1": "unknown"}),
        ("mail", "csv", "_c0", {"_c0": "unknown"}),
        ("mail", "json", "value", {"value.mail": "unknown"}),
    ],
)
def test_a_folder_may_be_read_under_other_names(cli, written, provider, read, found):
    described = replace(table("/f", "id", written), provider=provider)
    fill(
        cli,
        flow(1, "/f", "id < d.people.id", f"{written} < {EMAIL}", described=described),
        flow(2, "d.t", *(f"{each} < /f.{each}" for each in read.split())),
    )
    assert listed(cli) == readable(f"file:/f.{written}") | {f"d.t.{c}": s for c, s in found.items()}


@pytest.mark.parametrize(
    ("stored", "partitions", "found"),
    [
        ("day mail name", "", "mail"),
        ("day name mail", "", "name"),
        ("a b c", "", "b"),
        ("day name", "", "name"),
        ("mail name", "day", "mail"),
        ("name mail", "day", "name"),
        ("day name", "mail", "mail"),
    ],
)
def test_csv_is_read_by_position(cli, stored, partitions, found):
    order = ReadOrder(dataset("/f"), tuple(stored.split()), tuple(partitions.split()))
    written = "day < d.people.day", f"mail < {EMAIL}", "name < d.people.name"
    read = (f"{each} < /f.{each}" for each in order.stored + order.partitions)
    fill(
        cli,
        flow(1, "/f", *written, described=replace(table("/f"), provider="csv")),
        flow(2, "d.t", *read, read_orders=(order,)),
    )
    assert listed(cli) == readable("file:/f.mail", f"d.t.{found}")


def test_text_that_is_parsed_as_json_has_it_under_its_key(cli):
    lines = replace(table("/f", "doc"), provider="text")
    fill(
        cli,
        flow(1, "/f", f"doc:mail < {EMAIL}", "doc:lang < d.people.lang", described=lines),
        flow(2, "d.json", "mail < /f.mail", "lang < /f.lang"),
        flow(3, "d.other", "a < /f.a", "lang < /f.lang"),
    )
    unknown = dict.fromkeys(("d.json.mail", "d.other.a", "d.other.lang"), "unknown")
    assert listed(cli) == readable("file:/f.doc.mail") | unknown


def test_a_maps_values_are_transparent_only_outside_json(cli):
    described = table("d.t", "m map<string,struct<note:string>>", "doc string")
    fill(cli, flow(1, "d.t", f"m:*:note < {EMAIL}", f"doc:*:note < {EMAIL}", described=described))
    assert listed(cli) == readable("d.t.m.note", "d.t.doc")


def test_a_view_pairs_fields_by_position_once_its_table_has_another_type(cli):
    was, now = (table("d.t", f"s struct<{each}>") for each in ("a:int,b:int", "b:int,a:int"))
    fill(cli, create(1, "d.t", f"s:a < {EMAIL}", described=was), view(2, "d.v", "s < d.t.s"))
    assert listed(cli) == readable("d.t.s.a", "d.v.s.a")
    fill(cli, create(3, "d.t", f"s:a < {EMAIL}", described=now), view(4, "d.w", "s < d.t.s"))
    assert listed(cli) == readable("d.t.s.a", "d.v.s.a", "d.v.s.b", "d.w.s.a")


def test_a_text_table_takes_its_folders_columns_by_position(cli):
    fill(
        cli,
        flow(1, "/f", "id < d.people.id", f"mail < {EMAIL}"),
        created(2, table("d.csv", "mail", "second", folder="/f", provider="csv")),
        created(3, table("d.lines", "line", folder="/f", provider="text")),
    )
    assert listed(cli) == readable("file:/f.mail", "d.csv.second") | {"d.lines.line": "unknown"}


def test_a_glob_or_a_file_may_meet_a_folders_rows(cli):
    paths = {"glob": "/lake/*/users", "around": "/lake/eu", "file": "/lake/eu/users/a.csv"}
    paths |= {"beside": "/lake/us/users"}
    reads = (flow(2, f"d.{name}", f"x < {path}.x", f"y < {path}.y") for name, path in paths.items())
    fill(cli, flow(1, "/lake/eu/users", f"x < {EMAIL}"), *reads)
    unknown = dict.fromkeys(("d.glob.x", "d.around.x", "d.file.x"), "unknown")
    assert listed(cli) == readable("file:/lake/eu/users.x") | unknown
