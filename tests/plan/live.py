"""The jobs that the plan reader's tests run on real Spark, and what it means to agree."""

import json
import re
from functools import cache
from pathlib import Path

from spark_atlas_bridge import sql
from spark_atlas_bridge.ingest.comparing import field_differences
from spark_atlas_bridge.lineage.model import Operation
from tests.plan.jobs import JOBS
from tests.support import sql_cases
from tests.support.recording import Job
from tests.support.recording.cases import lineage_lines, load_cases, statements, writes
from tests.support.spark import spark_version

HERE = Path(__file__).parent
CORPUS = HERE.parent / "fixtures/corpus"
SCHEMA = (CORPUS / "etl.sql").read_text(encoding="utf-8")
DATAFRAMES = load_cases(HERE / "dataframes.txt")
FIELDS = load_cases(HERE / "fields.txt")
READS = load_cases(HERE / "reads.txt")
SQL_CASES = [case for case in sql_cases.load_cases() if case.live]
# Hive's own clauses, and its partitioned tables as targets.
_NEEDS_HIVE = re.compile(r"STORED AS|ROW FORMAT|dw\.(?:shop_daily|traffic)")
HIVE_CASES = [case for case in SQL_CASES if _NEEDS_HIVE.search(case.sql)]

# Spark lets a statement overwrite a table that it reads only through Hive's own code, which
# fails on the partition that earlier jobs left without a folder.
_HIVE_WRITES = [
    "SET spark.sql.hive.convertMetastoreOrc = false",
    "ALTER TABLE dw.shop_daily DROP IF EXISTS PARTITION (dt = '2024-05-01')",
]
_WRITE = re.compile(
    r"^(?:CREATE TABLE (\S+)(?: USING \w+)? AS"
    r"|INSERT (?:INTO|OVERWRITE) (?:TABLE )?\S+(?: PARTITION \(.*?\))?(?: \(\w+(?:, \w+)+\))?)\s",
    re.MULTILINE,
)
_REDEFINES = re.compile(r"(?i)\b(?:alter|drop|replace)\s+(?:table|view)\b")
_DEFINITION = re.compile(r"CREATE (TABLE|VIEW) (\w+\.(\w+))")
# How Spark turns down what its version, or a table without a lakehouse format, cannot do.
_REFUSED = re.compile(r"(Py4JJavaError.*\n: [\w.]*)?(Analysis|Parse|UnsupportedOperation)Exception")


def corpus(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def as_views(scripts, but_one_in):
    """Spark analyzes a view as it does any write, but does not run it."""

    def as_view(number, script):
        return _WRITE.sub(lambda m: f"CREATE VIEW {m[1] or f'dw.view{number}'} AS ", script, 1)

    return {
        name: as_view(number, script) if number % but_one_in else script
        for number, (name, script) in enumerate(scripts.items())
    }


def corpus_scripts():
    """A plain CREATE TABLE ... AS is there for its query."""
    scripts = {case["id"]: case["sql"] for case in corpus(CORPUS / "etl.jsonl")}
    plain = {name: s for name, s in scripts.items() if re.match(r"CREATE TABLE \S+ AS\s", s)}
    return scripts | as_views(plain, but_one_in=5)


def script_job(name, script, schema=SCHEMA):
    """In a session of its own, after which the schema is as it was."""
    undo = []
    for definition in statements(schema) if _REDEFINES.search(script) else ():
        if (found := _DEFINITION.match(definition)) and re.search(rf"(?i)\b{found[3]}\b", script):
            undo += [f"DROP {found[1]} IF EXISTS {found[2]}", definition]
    settings = _HIVE_WRITES if "self-overwrite" in name else []
    code = [script] if script.startswith("BEGIN") else statements(script)
    return Job(name, [*settings, *code], isolated=True, undo=tuple(undo))


def jobs():
    scripts = [script_job(name, script) for name, script in corpus_scripts().items()]
    scripts += [script_job(case.id, case.sql) for case in HIVE_CASES]
    frames = [case.job for case in (*DATAFRAMES, *FIELDS, *READS) if case.since <= spark_version()]
    return [Job("schema", statements(SCHEMA)), *scripts, *frames, *JOBS]


def is_refused(recorded):
    if recorded.error and "recursive" in recorded.id and spark_version() < (4, 1):
        return True  # Spark 4.0 takes the syntax, and then fails in its own planner
    assert not recorded.error or _REFUSED.match(recorded.error), recorded.error
    return bool(recorded.error)


@cache
def _datasets(schema):
    return sql.read_schema(schema)


def answer(lineages):
    """All that the two readers must agree on, the process's identity included."""
    return [line for each in lineages for line in (each.key, *sorted(lineage_lines(each)))]


def offline(script, schema=SCHEMA):
    return answer(_parsed(script, schema))


def _parsed(script, schema):
    """A DELETE of every row is a truncate once it has run."""
    found = sql.parse(script, _datasets(schema))
    return [e for e in found if not (e.operation is Operation.DELETE and e.replaces_all)]


def assert_agreement(recorded, script, schema=SCHEMA):
    """A spooled record has no text, so it gives the plan reader's own answer."""
    parsed = _parsed(script, schema)
    expected, planned = answer(parsed), [write.lineage for write in writes(recorded, "spool")]
    assert answer(planned) == expected, script
    for plan, text in zip(planned, parsed, strict=True):
        assert list(field_differences(plan, text)) == [], script
    both = writes(recorded, "worker")
    assert [write.disagreement for write in both if write.disagreement] == []
    assert answer(write.lineage for write in both) == expected


def assert_labelled(lineages, case):
    assert {str(each) for lineage in lineages for each in lineage.inputs} == set(case["inputs"])
    assert {str(lineage.output) for lineage in lineages} == set(case["outputs"])
    columns = [column for lineage in lineages for column in lineage.columns]
    found = {str(column.target): set(map(str, column.sources)) for column in columns}
    assert found == {target: set(sources) for target, sources in case["columns"].items()}
    assert not any(lineage.gaps for lineage in lineages)
