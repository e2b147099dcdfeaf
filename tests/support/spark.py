"""Real Spark under the listener, in a folder of its own.

SAB_SPARK_VERSION (such as 3.5) picks another pyspark than the installed one, and JAVA_HOME the JDK.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import javaproperties
import psutil

import hatch_build
from spark_atlas_bridge.runtime import launch
from tests.support.cache import cached


@cache
def spark_home(version=None):
    version = version or os.environ.get("SAB_SPARK_VERSION")
    if not version:
        return launch.installed_spark()

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
        subprocess.run([*pip, f"pyspark=={version}.*"], check=True)

    return cached(f"pyspark-{version}", install) / "pyspark"


def spark_version():
    """Such as (3, 5, 10)."""
    core = next((spark_home() / "jars").glob("spark-core_*.jar"))
    return tuple(map(int, core.stem.split("-")[2].split(".")[:3]))


@cache
def listener_jar():
    """The self-contained jar, of the sources as they are now."""
    from spark_atlas_bridge.runtime.jar import build_jar

    classes = hatch_build.ROOT / hatch_build.CLASSES
    edited = max(path.stat().st_mtime for path in (hatch_build.ROOT / "jvm").rglob("*"))
    if not classes.exists() or classes.stat().st_mtime < edited:
        hatch_build.compile_listener()
    return build_jar()


class Finished(NamedTuple):
    returncode: int
    stdout: str
    stderr: str

    @property
    def warnings(self):
        return _said(self.stderr, "spark-atlas-bridge WARN: ")

    @property
    def closing_lines(self):
        return _said(self.stderr, "spark-atlas-bridge: ")


def _said(log, prefix):
    return [line.partition(prefix)[2] for line in log.splitlines() if prefix in line]


def cli(*arguments, environment, check=True):
    """One of our commands, in a process of its own."""
    given = {"SPARK_HOME": spark_home(), "SPARK_LOCAL_IP": "127.0.0.1", **environment}
    done = subprocess.run(
        [sys.executable, "-m", "spark_atlas_bridge", *map(str, arguments)],
        env={**os.environ, **{name: str(value) for name, value in given.items()}},
        capture_output=True,
        text=True,
    )
    assert not check or done.returncode == 0, done.stderr
    return Finished(done.returncode, done.stdout, done.stderr)


def wait_for(condition, seconds=60):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.05)
    return value


def workers(jvm_pid):
    """The live workers of a JVM."""
    found = []
    for child in psutil.Process(jvm_pid).children():
        with suppress(psutil.NoSuchProcess):
            if "-I" in child.cmdline():
                found.append(child)
    return found


class Spark:
    """Launches that share a warehouse, a metastore, a store and a spool.

    `conf` and `environment` may be changed between launches. spark-sql always has a Hive
    metastore; Python has one if `hive`.
    """

    def __init__(self, folder, conf=(), *, jars=(), hive=False, listener=True, version=None):
        self.folder = Path(folder)
        (self.folder / "conf").mkdir(parents=True, exist_ok=True)
        self.store = self.folder / "store.db"
        self.spool = self.folder / "spool"
        self.home = spark_home(version)
        jar = listener_jar()
        self.jars = [jar, *jars] if listener else list(jars)
        self.conf = {
            **launch.small_local_spark(self.folder),
            **({"spark.extraListeners": launch.LISTENER} if listener else {}),
            **({"spark.sql.catalogImplementation": "hive"} if hive else {}),
            "spark.atlas.store": self.store,
            "spark.atlas.spool": self.spool,
            **dict(conf),
        }
        self.environment = launch.isolated_environment(self.folder / "conf")

    def sql(self, *arguments, **options):
        """`spark-sql`, with arguments such as "-f", path."""
        return self.run(self.command("spark-sql", *arguments), **options)

    def submit(self, script, *arguments, **options):
        """`spark-submit` of a Python file, or of Python text."""
        return self.run(self.command("spark-submit", self.file(script), *arguments), **options)

    def python(self, script, *arguments, **options):
        """Plain Python, whose first SparkSession starts the JVM."""
        return self.run([sys.executable, self.file(script), *arguments], **options)

    def command(self, program, *arguments):
        return [self.home / "bin" / program, *self._jars_option(), *arguments]

    def file(self, script):
        if isinstance(script, Path):
            return script
        path = self.folder / "job.py"
        path.write_text(script)
        return path

    def run(self, command, check=True, timeout=600):
        with self.started(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            stdout, stderr = process.communicate(timeout=timeout)
        (self.folder / "stderr.log").write_text(stderr)
        assert not check or process.returncode == 0, stderr[-6000:]
        return Finished(process.returncode, stdout, stderr)

    @contextmanager
    def started(self, command, stdin=subprocess.DEVNULL, **streams):
        """A process in a group of its own, which is ended on the way out."""
        self.write_defaults()
        python_path = [self.home / "python", *self.home.glob("python/lib/py4j*.zip")]
        if self.home != launch.installed_spark():
            python_path.insert(0, self.home.parent)
        environment = {
            "SPARK_HOME": str(self.home),
            "PYTHONPATH": os.pathsep.join(map(str, [*python_path, hatch_build.ROOT])),
            "PYSPARK_SUBMIT_ARGS": shlex.join([*self._jars_option(), "pyspark-shell"]),
            **self.environment,
        }
        with subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=environment,
            text=True,
            start_new_session=True,
            stdin=stdin,
            **streams,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def write_defaults(self):
        defaults = javaproperties.dumps({key: str(value) for key, value in self.conf.items()})
        (self.folder / "conf/spark-defaults.conf").write_text(defaults)

    def cli(self, *arguments, check=True):
        """One of our commands, on this store and spool."""
        places = {"SPARK_ATLAS_STORE": self.store, "SPARK_ATLAS_SPOOL": self.spool}
        return cli(*arguments, environment={**self.environment, **places}, check=check)

    def export(self):
        return list(map(json.loads, self.cli("export", "--format", "json").stdout.splitlines()))

    def keep_records(self):
        """Copies what later launches send to the worker. Returns a function that reads it."""
        copy, python = self.folder / "records.jsonl", self.folder / "python-with-tee"
        tee = shlex.join(["tee", "-a", str(copy)])
        python.write_text(f'#!/bin/bash\nexec {shlex.quote(sys.executable)} "$@" < <({tee})\n')
        python.chmod(0o700)
        self.conf["spark.atlas.python"] = python
        return lambda: list(map(json.loads, _records(copy.read_text().splitlines())))

    def _jars_option(self):
        return ["--jars", ",".join(map(str, self.jars))] if self.jars else []


def _records(requests):
    return [line.removeprefix("record ") for line in requests if line.startswith("record ")]
