"""Runs pipelines on real Spark once, and keeps the listener's records and what the data showed."""

import json
import math
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from tests.dye.pipelines import Statement, pipeline, statement_from
from tests.support.recording import recording_spark
from tests.support.spark import spark_home

HERE = Path(__file__).parent
_CONF = {
    "spark.hadoop.fs.file.impl": "QuickFileSystem",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.adaptive.enabled": "false",
    "spark.broadcast.compress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # As if each statement ran in a new session, which lists a table's files afresh.
    "spark.sql.filesourceTableRelationCacheSize": "0",
    # The in-memory catalog leaves the partitions of a renamed table in its old folder.
    "spark.sql.hive.manageFilesourcePartitions": "false",
}


class Ran(NamedTuple):
    """One pipeline. `driver` says what `outcomes` and `found` hold."""

    database: str
    statements: list[Statement]
    outcomes: list[dict]
    found: dict[str, dict]
    records: list[tuple[int, dict]]  # each with its application

    def __str__(self):
        pairs = zip(self.statements, self.outcomes, strict=True)
        return "\n".join(
            "\n    ".join([f"{each}{' (refused)' * ('refused' in how)}", *how["code"]])
            for each, how in pairs
        )


def database_of(seed):
    """In letters, as a folder with a number in its name may be taken for one run's."""
    return "dw_" + "".join("ghijklmnop"[int(digit)] for digit in str(seed))


def seeded(folder, count, seconds=math.inf, first=0):
    """The pipelines of these seeds. Spark runs those that `folder` lacks, for that long."""
    wanted = {database_of(seed): pipeline(seed) for seed in range(first, first + count)}
    saved = (ran for each in folder.glob("*/results.jsonl") for ran in load(each.parent))
    done = {ran.database: ran for ran in saved if ran.statements == wanted.get(ran.database)}
    if seconds and (missing := {name: each for name, each in wanted.items() if name not in done}):
        share = folder / f"share{len(list(folder.glob('*')))}"
        done |= {ran.database: ran for ran in record(share, missing, time.time() + seconds)}
    return [done[name] for name in wanted if name in done]


def record(folder, pipelines, until=math.inf):
    """Runs {database: statements} in one JVM, and starts none after the time `until`."""
    spark = recording_spark(folder, _CONF)
    classes = Path(folder, "file-system")
    javac = ["javac", "-proc:none", "-nowarn", "-cp", f"{spark_home()}/jars/*", "-d", classes]
    subprocess.run([*javac, HERE / "QuickFileSystem.java"], check=True)
    # Each job copies and compresses Hadoop's thousand default settings several times over.
    for part in ("core", "hdfs", "mapred", "yarn"):
        (classes / f"{part}-default.xml").write_text("<configuration/>")
    spark.conf["spark.hadoop.hadoop.tmp.dir"] = folder / "hadoop"
    spark.conf["spark.driver.extraClassPath"] = classes
    Path(folder, "pipelines.json").write_text(json.dumps(pipelines))
    _submit(spark, {name: list(enumerate(each)) for name, each in pipelines.items()}, until)
    return load(folder)


def load(folder):
    pipelines = json.loads(Path(folder, "pipelines.json").read_text())
    return [
        Ran(statements=list(map(statement_from, pipelines[e["database"]])), **e)
        for e in _results(folder)
    ]


def run_as_users_do(spark, pipelines):
    """Two applications, under the listener and its worker. The records stay with them."""
    for application in (0, 1):
        spark.conf["spark.app.name"] = f"app{application}"
        numbered = {
            name: [pair for pair in enumerate(each) if pair[1].application == application]
            for name, each in pipelines.items()
        }
        _submit(spark, numbered, math.inf)
    results = _results(spark.folder)
    return [
        Ran(name, each, one["outcomes"] + two["outcomes"], two["found"], [])
        for (name, each), one, two in zip(
            pipelines.items(), results[: len(pipelines)], results[len(pipelines) :], strict=True
        )
    ]


def _submit(spark, numbered, until):
    (spark.folder / "work.json").write_text(json.dumps({"pipelines": numbered, "until": until}))
    spark.submit(HERE / "driver.py", timeout=None)


def _results(folder):
    return list(map(json.loads, Path(folder, "results.jsonl").read_text().splitlines()))
