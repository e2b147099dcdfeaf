"""Python and Java have one rule for what may leave a name."""

import json
import random
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

import hatch_build
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.privacy import addresses, columns, jdbc
from tests.support import markers

HERE = Path(__file__).parent


def load_cases():
    cases = []
    for line in (HERE.parent / "fixtures/names.txt").read_text("utf-8").splitlines():
        if line.startswith("== "):
            kind = line[3:]
        elif line and not line.startswith("# "):
            given, _, expected = line.partition("  ->  ")
            cases.append((kind, given, expected or given))
    return cases


CASES = load_cases()


def in_python(kind, text):
    if kind == "jdbc":
        return "jdbc:{}://{}/{}".format(*jdbc.read(text))
    if kind == "columns":
        masks = columns.masks(text.split(" | "))
        return " | ".join(masks.get(name.lower(), name) for name in text.split(" | "))
    return columns.safe_type(text) if kind == "types" else addresses.safe(text)


@pytest.fixture(scope="module")
def in_java(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    sources = hatch_build.ROOT / "jvm/src"
    subprocess.run(["javac", "-sourcepath", sources, "-d", classes, HERE / "Rule.java"], check=True)

    def answers(questions):
        lines = "".join(f"{kind} {b64encode(text.encode()).decode()}\n" for kind, text in questions)
        command = ["java", "-Xshare:auto", "-cp", classes, "sparkatlasbridge.Rule"]
        done = subprocess.run(command, input=lines, text=True, stdout=subprocess.PIPE, check=True)
        return list(map(json.loads, done.stdout.splitlines()))

    return answers


@pytest.mark.parametrize(("kind", "given", "expected"), CASES)
def test_python(kind, given, expected):
    assert in_python(kind, given) == expected
    assert in_python(kind, expected) == expected  # the worker reads what the listener has built


def test_java(in_java):
    answers = in_java([(kind, given) for kind, given, _ in CASES])
    assert [(k, given, got) for (k, given, _), got in zip(CASES, answers, strict=True)] == CASES


def test_the_two_agree_on_damaged_cases(in_java):
    rng = random.Random(1)
    questions = []
    for kind, given, _ in CASES * 40:
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(len("jdbc:"), max(len(given), 5))
            given = (
                given[:at]
                + rng.choice([*markers.AWKWARD, "", "1"])
                + given[at + rng.randrange(2) :]
            )
        questions.append((kind, given.strip()))
    answers = zip(questions, in_java(questions), strict=True)
    assert [(each, java) for each, java in answers if java != in_python(*each)] == []


def test_no_password_changes_a_name(in_java):
    secrets = markers.secrets(random.Random(2), more=300)
    for kind, forms, name in (
        ("jdbc", markers.JDBC_URLS, naming.jdbc_server),
        ("addresses", markers.PATHS, naming.path),
    ):
        planted = [(form, form.format(secret)) for form in forms for secret in secrets]
        recorded = in_java([(kind, url) for _, url in planted])
        assert [
            url
            for (form, url), built in zip(planted, recorded, strict=True)
            if not name(url) == name(built) == name(form.format("x")) or markers.leaks({"": built})
        ] == []


def test_long_names_are_answered(in_java):
    """Java's patterns must not overflow the stack, nor those of either take quadratic time."""
    pieces = [
        "a",
        "@",
        "a:",
        "/a=",
        ",",
        " ",
        "a.",
        "(",
        "?",
        "={",
        "a@b/",
        "struct<a:",
        "array<",
        "1",
    ]
    starts = {
        "addresses": "s3a://",
        "folders": "",
        "jdbc": "jdbc:x://",
        "columns": "",
        "types": "struct<",
    }
    questions = [(k, start + piece * 30_000) for k, start in starts.items() for piece in pieces]
    assert in_java(questions) == [in_python(*each) for each in questions]


def test_the_listener_builds_each_path_of_a_json_list(in_java):
    given = json.dumps(['s3a://id:a/"b",@lake/x', "/y/ssn=123/z", 'file:/"quoted"'])
    (built,) = in_java([("addresses", given)])
    assert json.loads(built) == ["s3a://lake/x", "/y/ssn=masked/z", 'file:/"quoted"']
