"""What the case files do not show of fields: effects, hidden steps, and staging tables."""

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage import rewriting
from spark_atlas_bridge.lineage.model import Dataset

SCHEMA = sql.read_schema(
    "CREATE TABLE t (a STRING, b STRING, m MAP<STRING, STRING>, s STRUCT<x: STRING, y: STRING>)"
)


def strands(column):
    return {
        (".".join(s.target), ".".join((s.source.name, *s.path)), s.effect.value, s.function)
        for s in column.strands()
    }


def column(expression, schema=SCHEMA):
    (found,) = sql.parse(f"CREATE TABLE o AS SELECT {expression} AS c FROM t", schema)
    return found.columns[0]


@pytest.mark.parametrize(
    ("expression", "effect", "function"),
    [
        ("upper(a)", "readable", ""),
        ("Vault.Tokenize(a)", "opened", "tokenize"),
        ("outer_udf(inner_udf(a))", "opened", "outer_udf"),
        ("upper(tokenize(a))", "opened", "tokenize"),
        ("tools.md5(a)", "opened", "md5"),
        ("tokenize(md5(a))", "hashed", ""),
        ("tokenize(length(a))", "derived", ""),
        ("java_method('Vault', 'open', a)", "opened", "java_method"),
    ],
)
def test_a_sites_function_is_named(expression, effect, function):
    assert strands(column(expression)) == {("", "a", effect, function)}


@pytest.mark.parametrize("schema", [SCHEMA, {}], ids=["schema", "no schema"])
@pytest.mark.parametrize(
    "expression",
    [
        "m['hunter2']",
        "element_at(m, 'hunter2')",
        "map('hunter2', a)",
        "get_json_object(a, 'hunter2')",
        "get_json_object(a, '$[8675309]')",
        "get_json_object(a, \"$['hunter2@x.org'].b\")",
        "get_json_object(a, '$.8675309')",
        "get_json_object(concat(a, 'hunter2'), '$.b')",
        "get_json_object('{\"hunter2\": 1}', '$.b')",
        "get_json_object(a, concat('$.', 'hunter2'))",
        "json_tuple(a, 'hunter2@x.org')",
    ],
)
def test_only_a_plain_json_key_is_shown(expression, schema):
    found = repr(column(expression, schema))
    assert "hunter2" not in found and "8675309" not in found


def test_another_dialects_function_is_not_taken_for_sparks():
    (table,) = SCHEMA.values()
    query = "SELECT isnull(a, b) AS c, length(a) AS n FROM t"
    view = sql.read_view(Dataset(table.id), query, "unheard of", lambda name: table)
    assert [{s.effect.kind for s in each.strands()} for each in view.columns] == [
        {"readable"},
        {"derived"},
    ]


def test_a_stored_view_takes_a_struct_that_has_changed_by_position():
    (table,) = SCHEMA.values()
    (view,) = sql.read_schema("CREATE TABLE v (s STRUCT<y: STRING, x: STRING>)").values()
    (found,) = sql.read_view(view, "SELECT s FROM t", "spark", lambda name: table).columns
    assert strands(found) == {("y", "s.x", "intact", ""), ("x", "s.y", "intact", "")}


@pytest.mark.parametrize(
    ("packed", "unpacked"),
    [
        ("to_json(struct(a, md5(b) AS h))", "get_json_object(p, '$.h')"),
        ("to_json(struct(a, s))", "from_json(p, 's STRUCT<y: STRING>')"),
        ("CAST(s AS STRUCT<y: STRING, x: STRING>)", "p"),
        ("CAST(s AS STRUCT<y: STRING, x: STRING>)", "p.x"),
        ("struct(aes_encrypt(a, 'k') AS e, b)", "aes_decrypt(p.e, 'k')"),
        ("aes_encrypt(a, 'k')", "tidy(p)"),
        ("if(a IS NULL, s, NULL)", "struct(length(p.x) AS n, p.y)"),
        ("map(a, b)", "map_keys(p)"),
    ],
)
def test_a_staging_table_is_looked_through_as_a_view_is(packed, unpacked):
    def read(kind):
        staging = f"CREATE {kind} stage AS SELECT {packed} AS p FROM t"
        return sql.parse(f"{staging}; CREATE TABLE o AS SELECT {unpacked} AS c FROM stage", SCHEMA)

    content, reader = read("TABLE")
    (bridged,), (direct,) = rewriting.bridged(reader, content).columns, read("TEMP VIEW")[0].columns
    assert strands(bridged) == strands(direct)
    assert (bridged.sources, bridged.kind) == (direct.sources, direct.kind)


def test_two_writes_of_one_column_keep_their_fields_and_their_kind():
    table = "CREATE TABLE o (c STRUCT<y: STRING, x: STRING>)"
    write = "INSERT INTO o SELECT s FROM t"
    first, second = sql.parse(
        f"{table}; {write}; INSERT INTO o BY NAME SELECT s AS c FROM t", SCHEMA
    )
    (both,) = rewriting.merged_columns([*first.columns, *second.columns])
    assert strands(both) == strands(first.columns[0]) | strands(second.columns[0])
    assert ("y", "s.x", "intact", "") in strands(both)
    assert both.kind.value == "copy"


def test_a_struct_stands_for_very_many_fields_that_are_mixed():
    names = [f"f{n}" for n in range(2_000)]
    schema = (
        f"CREATE TABLE t (s STRUCT<w: STRUCT<{', '.join(f'{n}: INT' for n in names)}>, v: INT>)"
    )
    query = "SELECT r.* FROM (SELECT max_by(w, w) AS r FROM (SELECT struct(s.w.*) AS w FROM t))"
    (found,) = sql.parse(f"CREATE TABLE o AS {query}", schema)
    assert [strands(each) for each in found.columns] == [
        {("", f"s.w.{name}", "intact", ""), ("", "s.w", "derived", "")} for name in names
    ]
