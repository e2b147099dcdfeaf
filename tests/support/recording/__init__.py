"""Many small jobs in one real Spark, and both forms of the records that each of them makes."""

import json
import subprocess
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import hatch_build
from tests.support.spark import Spark

HERE = Path(__file__).parent
FORMS = ("worker", "spool")
_JVM_OPTIONS = (
    # The quick compiler alone gets 48 MB, which Spark fills; then its code is thrown away.
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:MetaspaceSize=512m",  # each doubling costs a full collection
    "-Xverify:none",
    "-Djdk.lang.Process.launchMechanism=VFORK",  # Hadoop starts a process for each file it makes
)


class Job(NamedTuple):
    """`code` is a list of statements, or Python that sees `spark`, `sql`, `F` and `Window`.

    An `isolated` list of several statements has a session of its own. The tables that an
    `isolated` job creates are dropped, after which the statements of `undo` run.
    """

    id: str
    code: str | list[str]
    isolated: bool = False
    undo: tuple[str, ...] = ()


class Recorded(NamedTuple):
    id: str
    error: str
    seconds: float
    records: list[dict]


def recording_spark(folder, conf=(), **options):
    """A Spark that appends its records to records.jsonl in `folder`, with no worker."""
    classes = Path(folder, "classes")
    classes.mkdir(parents=True, exist_ok=True)
    sources = [hatch_build.ROOT / "jvm/src", hatch_build.ROOT / "jvm/stubs"]
    javac = ["javac", "--release", "8", "-nowarn", "-sourcepath", ":".join(map(str, sources))]
    subprocess.run([*javac, "-d", classes, HERE / "RecordDump.java"], check=True)
    jar = Path(folder, "record-dump.jar")
    subprocess.run(["jar", "cf", jar, "-C", classes, "sparkatlasbridge"], check=True)
    conf = {
        "spark.extraListeners": "sparkatlasbridge.RecordDump",
        "spark.driver.extraJavaOptions": " ".join(_JVM_OPTIONS),
        "spark.sql.ansi.enabled": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict",
        "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
        # On disk, Derby syncs each commit.
        "spark.hadoop.javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        **dict(conf),
    }
    return Spark(folder, conf, jars=[jar, *options.pop("jars", ())], listener=False, **options)


def run_jobs(folder, jobs, conf=(), **options):
    """Returns {job id: Recorded}. `options` are those of `Spark`, such as `jars` and `hive`."""
    spark = recording_spark(folder, conf, **options)
    jobs = [j._replace(code=dedent(j.code)) if isinstance(j.code, str) else j for j in jobs]
    Path(folder, "jobs.json").write_text(json.dumps([job._asdict() for job in jobs]))
    spark.submit(HERE / "driver.py")
    return load(folder)


def load(folder):
    lines = Path(folder, "results.jsonl").read_text().splitlines()
    return {each.id: each for each in (Recorded(**json.loads(line)) for line in lines)}
