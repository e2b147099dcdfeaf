"""The fixture files, also as people save and type them."""

import re

import pytest

from spark_atlas_bridge import sql
from spark_atlas_bridge.lineage.model import Lineage
from tests.support.sql_cases import load_cases, render

CASES = load_cases()
READABLE = [case for case in CASES if "<sql>:" not in case.expected]
HABITS = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "stray semicolons": lambda text: f";\n;{text}\n;;\n;",
    "comments": lambda text: f"-- l'été; 夏\n/* a; 'b */ {text}\n-- done; it's over",
    "settings": lambda text: f"set hive.exec.parallel=true;\nADD JAR /lib/*.jar;\n{text}",
    "other spaces": lambda text: re.sub(r" (?=FROM|SELECT)", "\t\u00a0\u3000", text),
    "files joined by cat": lambda text: f"\ufeffSELECT 1;\n\ufeff{text}\n;\x1a",
}


def result(text, case, schema):
    session = sql.Session({}.get if "no-schema" in case.flags else schema.get)
    return render(each for each in session.read(text) if isinstance(each, Lineage | sql.Unreadable))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_case(case, schema):
    assert result(case.sql, case, schema) == case.expected


@pytest.mark.parametrize("habit", HABITS)
def test_scripts_are_read_like_clean_ones(habit, schema):
    for case in READABLE:
        assert result(HABITS[habit](case.sql), case, schema) == case.expected, case.id


def test_case_of_letters_does_not_matter(schema):
    for case in READABLE:
        if not re.search(r"[$/]|SET spark", case.sql):  # variables, paths and settings keep theirs
            found = result(case.sql.swapcase(), case, schema)
            assert found.lower() == case.expected.lower(), case.id
