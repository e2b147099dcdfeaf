"""SOURCE, by which one file runs another."""

import pytest
from click.testing import CliRunner

from spark_atlas_bridge import sql
from spark_atlas_bridge.cli import main
from spark_atlas_bridge.lineage.model import Lineage
from spark_atlas_bridge.sql.files import read_script, sourced_files


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jobs").mkdir()

    def run(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return [
            f"{each.file}:{each.line}: {each.output} <- {each.inputs[0]}"
            if isinstance(each, Lineage)
            else str(each)
            for each in sql.Session().read(
                read_script("jobs/main.sql", "utf-8"), "jobs/main.sql", sourced_files("utf-8")
            )
        ]

    return run


def test_a_sourced_file_shares_the_session_and_has_its_own_lines(run):
    assert run(
        {
            "jobs/main.sql": "SET f=init;\nsource ${f}.hql;\nSOURCE last.hql\nDELETE FROM ${t}",
            "init.hql": "USE dw;\nSET t=a;\nnonsense",
            "jobs/last.hql": "\nDELETE FROM b",
        }
    ) == [
        "init.hql:3: expected a Spark SQL statement (line 3, column 1)",
        "jobs/last.hql:2: dw.b <- dw.b",
        "jobs/main.sql:4: dw.a <- dw.a",
    ]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.hql", "is not there"),
        ("jobs", "is not there"),
        ("../jobs/main.sql", "leads back to"),
        ("${unset}.hql", "pass --var unset="),
    ],
)
def test_what_cannot_be_sourced_is_reported_and_the_rest_counts(name, cause, run):
    problem, rest = run({"jobs/main.sql": f"SOURCE {name};\nDELETE FROM t"})
    assert cause in problem
    assert rest == "jobs/main.sql:2: default.t <- default.t"


def test_in_a_folder_a_sourced_file_is_not_read_alone(run):
    run({"jobs/main.sql": "USE dw; SOURCE a_part.sql", "jobs/a_part.sql": "DELETE FROM t"})
    printed = CliRunner().invoke(main, ["parse", "jobs"]).stdout
    assert [line for line in printed.splitlines() if "DELETE" in line] == [
        "dw.t  DELETE  jobs/a_part.sql:1"
    ]


def test_text_alone_opens_no_file():
    with pytest.raises(sql.SqlError, match="only in files"):
        sql.parse(f"SOURCE {__file__}")
