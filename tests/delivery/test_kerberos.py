"""SPNEGO between a real KDC and a real Atlas."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.errors import Denied
from tests.support import atlas_server, kdc
from tests.support.atlas_fixtures import proxied
from tests.support.spark import Spark
from tests.support.values import write

pytestmark = pytest.mark.servers

# Its first ticket has run out by the second write, which it leaves for the application's end.
JOB = """
import sys, time
from pyspark.sql import SparkSession
from spark_atlas_bridge import attach

spark = SparkSession.builder.getOrCreate()
name, pause = sys.argv[1], float(sys.argv[2])
spark.sql(f"CREATE TABLE {name}_source (id INT) USING parquet")
attach(spark).flush()
time.sleep(pause)
spark.sql(f"CREATE TABLE {name} USING parquet AS SELECT id FROM {name}_source")
"""
TICKET_SECONDS = 5
TOKEN = re.compile(rb"YII[A-Za-z0-9+/]{100}")
HADOOP_SECURITY = {
    "spark.hadoop.hadoop.security.authentication": "kerberos",
    "spark.hadoop.hadoop.kerberos.min.seconds.before.relogin": "0",
    "spark.hadoop.yarn.resourcemanager.principal": atlas_server.USER,
}


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    """The KDC's variables, the settings for Atlas, and a view of it."""
    with (
        kdc.running(tmp_path_factory.mktemp("kdc"), atlas_server.USER) as variables,
        atlas_server.started(kerberos=variables) as (url, _),
        proxied(url) as atlas,
    ):
        yield variables, url.replace("127.0.0.1", "localhost"), atlas


def test_with_a_ticket_and_without(realm, tmp_path, monkeypatch):
    variables, url, atlas = realm
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    login = {"url": url, "user": "", "password": ""}
    # Twice, since a server refuses a token that it has seen before.
    for table in "dw.t", "dw.u":
        destination = connect(atlas.settings(**login, kerberos="true"))
        destination.deliver([write(table, {"x": "ods.a.x"})])
        assert atlas.column_edges(table) == {("ods.a.x", f"{table}.x")}
    assert all(finding.ok for finding in destination.check())

    with pytest.raises(Denied, match=r"did not accept the login.*kerberos=true"):
        connect(atlas.settings(**login)).deliver([write("dw.v", {})])
    monkeypatch.setenv("KRB5CCNAME", f"FILE:{tmp_path}/none")
    with pytest.raises(Denied, match=r"No Kerberos ticket.*kinit"):
        destination.deliver([write("dw.v", {})])


@pytest.mark.parametrize("login", ["keytab_by_hadoop", "keytab_alone", "ticket_cache"])
def test_a_driver_logs_in_with_no_gssapi(realm, tmp_path, login):
    variables, url, atlas = realm
    bare_python, configuration = tmp_path / "python-bare", tmp_path / "krb5.conf"
    bare_python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"\n')
    bare_python.chmod(0o700)
    text = Path(variables["KRB5_CONFIG"]).read_text()
    configuration.write_text(
        text.replace("[realms]", f"ticket_lifetime = {TICKET_SECONDS}\n[realms]")
    )
    conf = {
        "spark.atlas.url": url,
        "spark.atlas.cluster": atlas.cluster,
        "spark.atlas.kerberos": "true",
        "spark.atlas.python": bare_python,
        "spark.driver.extraJavaOptions": f"-Djava.security.krb5.conf={configuration}",
    }
    spark = Spark(tmp_path, conf | (HADOOP_SECURITY if login == "keytab_by_hadoop" else {}))
    if login == "ticket_cache":
        spark.environment["KRB5CCNAME"], options, pause = variables["KRB5CCNAME"], [], 0
    else:
        spark.environment["KRB5CCNAME"], pause = f"FILE:{tmp_path}/none", TICKET_SECONDS
        principal = f"{atlas_server.USER}@{kdc.REALM}"
        options = ["--principal", principal, "--keytab", variables["KRB5_KTNAME"]]

    run = spark.run(spark.command("spark-submit", *options, spark.file(JOB), login, pause))

    assert run.warnings == []
    assert "captured 1, delivered 1," in run.closing_lines[0]
    edge = (f"default.{login}_source.id", f"default.{login}.id")
    assert atlas.column_edges(f"default.{login}") == {edge}
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.search(path.read_bytes())] == []
