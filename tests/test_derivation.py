"""The derivation that both readers share, and its way into recorded lineage and back."""

import pytest

from spark_atlas_bridge.lineage import derivation, functions, naming, parts, paths, strands
from spark_atlas_bridge.lineage.conversions import conformed
from spark_atlas_bridge.lineage.derivation import field, struct
from spark_atlas_bridge.lineage.model import ColumnId, Kind

TABLE = naming.table(["db", "t"])
A, B, KEY = (derivation.read(ColumnId(TABLE, name)) for name in ("a", "b", "key"))


def call(name, *arguments):
    return functions.call(name, functions.FUNCTION_KINDS.get(name, Kind.TRANSFORM), arguments)


def recorded(value):
    return strands.recorded(ColumnId(TABLE, "x"), value, "")


def shown(value):
    return {
        f"{paths.shown('x', s.target)} {paths.shown(s.source.name, s.path)} {s.effect.value}"
        for s in recorded(value).strands()
    }


PAIR = struct([("p", A), ("q", call("md5", B))])
CASES = [
    (PAIR, {"x.p a intact", "x.q b hashed"}, Kind.TRANSFORM),
    (field(PAIR, "q"), {"x b hashed"}, Kind.HASH),
    (field(call("max", PAIR), "p"), {"x a intact"}, Kind.AGGREGATE),
    (field(call("reverse", PAIR), "q"), {"x a readable", "x b hashed"}, Kind.TRANSFORM),
    (field(call("if", KEY, PAIR, B), "p"), {"x key derived", "x a intact", "x b.p intact"}, None),
    (field(call("to_json", call("map", KEY, PAIR)), "k"), {"x.p a intact", "x.q b hashed"}, None),
    (call("map_keys", call("map", KEY, PAIR)), {"x key intact"}, None),
    (call("aes_encrypt", A, KEY), {"x a encrypted", "x key derived"}, Kind.MASK),
    (call("aes_decrypt", call("aes_encrypt", A)), {"x a opened"}, Kind.TRANSFORM),
    (call("aes_decrypt", call("aes_encrypt", call("md5", A))), {"x a hashed"}, Kind.MASK),
    (call("md5", call("length", A)), {"x a derived"}, Kind.HASH),
    (call("hex", call("aes_encrypt", A)), {"x a encrypted"}, Kind.MASK),
]


@pytest.mark.parametrize(("value", "expected", "kind"), CASES)
def test_a_part_takes_only_what_was_put_into_it(value, expected, kind):
    assert shown(value) == expected
    assert value.kind is (kind or Kind.TRANSFORM)


@pytest.mark.parametrize("value", [case[0] for case in CASES])
def test_recorded_lineage_gives_the_same_value_again(value):
    assert recorded(strands.replayed(recorded(value))) == recorded(value)


@pytest.mark.parametrize(
    "doubled",
    [
        lambda value: struct([("l", value), ("r", value)]),
        lambda value: call("coalesce", field(value, "l"), field(value, "r")),
    ],
)
def test_what_doubles_again_and_again_ends_and_keeps_its_source(doubled):
    value = A
    for _ in range(100):
        value = doubled(value)
    assert {strand.source.name for strand in recorded(value).strands()} == {"a"}


@pytest.mark.parametrize(
    ("name", "old"),
    [
        ("cf:name", "struct<cf:name:string,n:int>"),
        ("name ", "struct<name :string,n:int>"),
        ("a,b", "struct<a,b:string,n:int>"),
        ("a@x.org", "struct<?>"),
        ("name", "struct<other:string,n:int>"),
    ],
)
def test_a_field_is_not_lost_when_its_name_is_hard_to_find_in_the_type(name, old):
    """Spark does not quote the names in a type."""
    value = conformed(parts.named([name, "n"], [A, B]), old, "struct<x:string,y:int>")
    assert A.sources <= field(value, "x").sources


def test_a_stored_field_keeps_the_colon_in_its_name():
    assert shown(conformed(A, "struct<cf:name:string>", "struct<p:string>")) == {
        "x.p a.cf:name intact"
    }
