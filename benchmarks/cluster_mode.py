"""From a job in YARN cluster mode, through a collector, to a real Atlas and to a question.

The job is Java. Its driver has no usable Python and no login to Atlas, and posts over TLS with a
token that was shipped to it. Needs SAB_ATLAS_MODELS, mvn and micromamba.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peers import report
from benchmarks.peers.freshness import MOST_SECONDS, Timed
from tests.support import atlas_server, loopback, yarn
from tests.support.atlas_view import AtlasView
from tests.support.collected import delivering_to
from tests.support.collector import collecting
from tests.support.fake_http import FakeServer
from tests.support.jdk import java8_home
from tests.support.spark import Finished, Spark, cli, wait_for

SPARKS = ("installed", "3.3:java8")
LITERAL = "ann@example.com"
COLUMNS = [f"c{number}" for number in range(8)]
SOURCE = (
    f"CREATE TABLE {{0}} (email STRING, {', '.join(f'{c} INT' for c in COLUMNS)}) USING parquet"
)
WRITE = (
    f"CREATE TABLE {{0}} USING parquet AS SELECT upper(email) AS who, c0 + c1 AS total, "
    f"{', '.join(COLUMNS)} FROM {{1}} WHERE email <> '{LITERAL}'"
)


def job_jar(spark):
    classes, jar = spark.folder / "classes", spark.folder / "job.jar"
    javac = ["javac", "--release", "8", "-proc:none", "-nowarn", "-cp", spark.home / "jars/*"]
    subprocess.run([*javac, "-d", classes, Path(__file__).with_name("YarnJob.java")], check=True)
    subprocess.run(["jar", "cf", jar, "-C", classes, "."], check=True)
    return jar


def gateway(folder, combination, hadoop, collector, ca_file):
    version, _, java = combination.partition(":")
    spark = Spark(folder, version=None if version == "installed" else version)
    del spark.conf["spark.atlas.store"], spark.conf["spark.atlas.spool"]
    spark.environment["HADOOP_CONF_DIR"] = str(hadoop)
    variables = {"SPARK_LOCAL_IP": loopback.HOST, **({"JAVA_HOME": java8_home()} if java else {})}
    spark.environment |= {name: str(value) for name, value in variables.items()}
    for name, value in variables.items():
        spark.conf[f"spark.yarn.appMasterEnv.{name}"] = value
        spark.conf[f"spark.executorEnv.{name}"] = value
    spark.conf |= {
        "spark.master": "yarn",
        "spark.submit.deployMode": "cluster",
        "spark.executor.instances": 1,
        "spark.executor.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.yarn.jars": f"local:{spark.home}/jars/*",
        "spark.sql.warehouse.dir": "/warehouse",
        "spark.files": f"{collector.write_token_file},{ca_file}",
        "spark.atlas.python": "/no/python",
        "spark.atlas.collector": collector.url,
        "spark.atlas.collectorTokenFile": collector.write_token_file.name,
        "spark.atlas.caFile": Path(ca_file).name,
    }
    return spark


def run(spark, logs, source, tables, pause):
    """Returns what it ran on, and when each table's statement ended."""
    statements = [SOURCE.format(source), *(WRITE.format(table, source) for table in tables)]
    job = ["--class", "YarnJob", job_jar(spark), round(pause * 1000), *statements]
    spark.run(spark.command("spark-submit", *job))
    driver = max(logs.glob("*/container_*_000001"))
    said = Finished(0, (driver / "stdout").read_text(), (driver / "stderr").read_text())
    assert not said.warnings, said.warnings
    print(*said.closing_lines, flush=True)
    ends = [int(each) / 1000 for each in re.findall(r"ended (\d+)", said.stdout)]
    return re.search("ran on (.*)", said.stdout)[1], dict(zip(tables, ends[1:], strict=True))


def check_atlas(atlas, source, table):
    pairs = [("email", "who"), ("c0", "total"), ("c1", "total"), *((c, c) for c in COLUMNS)]
    expected = {(f"{source}.{read}", f"{table}.{written}") for read, written in pairs}
    assert atlas.column_edges(table) == expected
    (process,) = atlas.processes(table)
    text = process["attributes"]["queryText"]
    assert "upper(email) AS who" in text and LITERAL not in text, text


def check_impact(collector, ca_file, source, tables):
    """From a client that has no store."""
    with tempfile.TemporaryDirectory() as home:
        question = ["impact", f"{source}.email", *collector.asking, "--ca-file", ca_file]
        answer = cli(*question, "--format=json", environment={"XDG_STATE_HOME": home}, check=False)
        assert not list(Path(home).iterdir())
    found = {json.loads(line)["name"] for line in answer.stdout.splitlines()}
    assert found >= {f"{table}.who" for table in tables}, answer


def measure(options, folder, atlas, timed):
    tls = loopback.certificates(folder)
    serving = ["--tls-cert-file", tls.certificate, "--tls-key-file", tls.key]
    with (
        collecting(folder, *delivering_to(atlas, folder), *serving) as collector,
        yarn.running(folder / "cluster") as hadoop,
    ):
        collector.session.verify = tls.ca
        for number, combination in enumerate(options.sparks):
            spark = gateway(folder / f"gateway{number}", combination, hadoop, collector, tls.ca)
            source = f"default.source{number}"
            tables = [f"default.out{number}_{each:02}" for each in range(options.writes)]
            ran_on, ends = run(spark, folder / "cluster/logs", source, tables, options.pause)
            wait_for(lambda: not collector.ask("status")["counts"]["pending"], 120)
            for table in tables:
                check_atlas(atlas, source, table)
            check_impact(collector, tls.ca, source, tables)
            saves = timed.exchanges
            yield ran_on, [max(e.ended for e in saves if t in e.saved) - ends[t] for t in tables]
    assert LITERAL.encode() not in b"".join(map(Path.read_bytes, folder.glob("collector.*")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sparks", nargs="*", default=SPARKS, help=f"default: {' '.join(SPARKS)}")
    parser.add_argument("--writes", type=int, default=15)
    parser.add_argument("--pause", type=float, default=1, help="seconds after each")
    options = parser.parse_args()
    met = []
    with atlas_server.shared_or_started() as url, tempfile.TemporaryDirectory() as folder:
        timed = Timed(url)
        with FakeServer(timed) as front:
            for ran_on, delays in measure(options, Path(folder), AtlasView(front, url), timed):
                print(
                    f"Spark {ran_on}: {len(delays)} writes, {report.spread(delays, 2)} s to Atlas"
                )
                median = statistics.median(delays)
                met.append(report.at_most("lineage in Atlas", median, MOST_SECONDS, " s"))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
