import shutil
import sys

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.runtime.launch import LISTENER
from tests.support import hive_hook
from tests.support.fake_collector import FakeCollector
from tests.support.fake_http import FakeServer

ON = f"spark.extraListeners  other.Listener, {LISTENER}\n"


class Host:
    """A Spark folder as the checks see it, on this machine's real Java and Python."""

    def __init__(self, cli, home):
        self.cli = cli
        self.home = home
        (home / "conf").mkdir(parents=True)
        (home / "jars").mkdir()
        (home / "jars/spark-core_2.12-3.5.1.jar").touch()
        cli.environ |= {"SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable}

    def defaults(self, text):
        (self.home / "conf/spark-defaults.conf").write_text(text, newline="")

    def program(self, name, script):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        return path

    def failures(self, *arguments, status=1):
        findings = self.cli.json("doctor", *arguments, status=status)
        return [f"{each['subject']}: {each['detail']}" for each in findings if not each["ok"]]


@pytest.fixture
def host(cli, tmp_path):
    return Host(cli, tmp_path / "spark")


def test_a_sound_set_up_passes_every_check_and_gains_no_store(host, atlas):
    shutil.copy(build_jar(), host.home / "jars")
    lines = "".join(f"{key} {text} \r\n" for key, text in atlas.conf.items())
    host.defaults(f"\ufeff{ON}# ours\r\n{lines}")
    hive_hook.create_table(atlas, "sales.t", ["id"])
    lines = host.cli("doctor").stdout.splitlines()
    assert [line[:21].split(None, 1)[1].strip() for line in lines if line.startswith("ok")] == [
        *("Settings", "Spark", "Java", "Jar", "Listener", "Python", "Store", "Spool"),
        *("Atlas address", "Atlas login", "Atlas types", "Atlas cluster"),
    ]
    assert not host.cli.store.exists()


def test_mistyped_keys_get_suggestions_wherever_they_are_set(host):
    host.defaults("spark.atlas.ulr http://x\nspark.altas.cluster prod\nspark.sql.ansi.enabled 1")
    host.cli.environ["SPARK_ATLAS_PASWORD"] = "hunter2"
    failures = host.failures("--conf", "spark.atlas.flushTimout=1s", "--flush-timeout", "soon")
    assert [each.partition("Did you mean ")[2] for each in failures] == [
        "spark.atlas.url?",
        "spark.atlas.flushTimeout?",
        "",
        "spark.atlas.cluster?",
        "SPARK_ATLAS_PASSWORD?",
    ]
    assert "must be a time" in failures[2]
    assert "hunter2" not in str(failures)


@pytest.mark.parametrize(
    ("defaults", "jars", "message"),
    [
        (ON, [], "Spark will not start"),
        (ON + "spark.jars /opt/spark-atlas-bridge-0.1.0.jar", [], "--jars of its own"),
        (ON + "spark.driver.extraClassPath /none/spark-atlas-bridge.jar", [], "will not start"),
        (ON, ["spark-atlas-bridge-0.0.1.jar"], "not this version"),
        ("", ["spark-atlas-bridge-0.0.1.jar", None], "2 of our jars"),
        ("spark.extraListeners sparkatlasbridge.Listener", [None], f"Write {LISTENER}"),
        (ON + "spark.atlas.enabled=false", [None], "enabled is false"),
    ],
)
def test_how_the_jar_is_installed(host, defaults, jars, message):
    host.defaults(defaults)
    for name in jars:
        (host.home / "jars" / (name or build_jar().name)).touch()
    (failure,) = host.failures()
    assert failure.startswith("Listener")
    assert message in failure


def test_the_jar_may_be_on_the_drivers_class_path(host):
    host.defaults(f"{ON}spark.driver.extraClassPath /none:{build_jar().parent}/*")
    assert host.failures(status=0) == []


def test_a_java_that_is_missing_or_too_old_for_spark_4(host):
    host.cli.environ["JAVA_HOME"] = str(host.home / "jdk")
    assert "has no bin/java" in host.failures()[0]
    host.program("jdk/bin/java", "echo 'openjdk version \"1.8.0_412\"' >&2")
    assert host.failures(status=0) == []
    next(host.home.glob("jars/*")).rename(host.home / "jars/spark-core_2.13-4.0.0.jar")
    assert "is Java 8, too old" in host.failures()[0]


def test_a_spark_that_is_missing_or_too_old(host):
    core = next(host.home.glob("jars/*")).rename(host.home / "jars/spark-core_2.11-2.4.8.jar")
    assert "needs 3.3 or later" in host.failures()[0]
    core.unlink()
    assert "Set SPARK_HOME" in host.failures()[0]


def test_a_python_that_cannot_run_the_worker(host):
    assert "No such file" in host.failures("--python", "/no/python")[0]
    broken = host.program("python", "echo 'No module named _sqlite3' >&2; exit 1")
    (failure,) = host.failures("--python", broken)
    assert "_sqlite3. Set spark.atlas.python" in failure


def test_a_store_and_a_spool_that_cannot_be_used(host):
    host.cli.store.write_text("not a database, but long enough to be taken for a header " * 3)
    assert host.failures()[0].startswith("Store")
    store, spool = host.failures("--store", host.cli.store / "x.db", "--spool", host.cli.store)[:2]
    assert "set spark.atlas.store" in store
    assert "set spark.atlas.spool" in spool


def test_a_wrong_cluster_a_wrong_password_and_a_dead_server_differ(host, fake_atlas):
    hive_hook.create_table(fake_atlas, "sales.t", ["id"])
    host.cli.environ |= fake_atlas.environ
    (failure,) = host.failures("--cluster", "primary")
    assert f"@{fake_atlas.cluster}" in failure
    host.cli.environ["SPARK_ATLAS_PASSWORD"] = "wrong"
    assert host.failures()[0].startswith("Atlas login")
    with fake_atlas.front.down():
        assert "cannot be reached" in host.failures()[0]


def test_from_python(tmp_path):
    findings = bridge.doctor({"spark.atlas.clustre": "x"}, store=tmp_path / "store.db")
    assert [each.subject for each in findings if not each.ok] == ["Settings"]


def test_a_job_with_a_collector_needs_its_write_token_and_nothing_else(host, tmp_path):
    collector = FakeCollector()
    (token := tmp_path / "token").write_text(f"{collector.token}\r\n")
    with FakeServer(collector) as front:
        given = ["--collector", front.url, "--collector-token-file", token, "--python", "/none"]
        lines = host.cli("conf", *given)
        assert "same --spool" in lines.stderr
        assert collector.token not in lines.output
        host.defaults(lines.stdout)
        shutil.copy(build_jar(), host.home / "jars")
        subjects = [each["subject"] for each in host.cli.json("doctor")]
        assert subjects[-3:] == ["Listener", "Spool", "Collector"]
        assert [header["probe"] for header in collector.headers] == [True]

        assert "does not take records" in host.failures("--collector", f"{front.url}/x")[0]
        collector.token = "rotated"
        assert "a file with its write token" in host.failures()[0]
        token.unlink()
        assert "Cannot read" in host.failures()[0]
        with front.down():
            assert "cannot be reached" in host.failures("--collector-token-file", "")[0]


@pytest.mark.parametrize(
    ("address", "warned"),
    [("http://lineage:80", True), ("https://lineage", False), ("http://[::1]:80", False)],
)
def test_conf_says_what_plain_http_costs(host, address, warned):
    assert ("in the clear" in host.cli("conf", "--collector", address).stderr) == warned
