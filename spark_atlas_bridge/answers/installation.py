"""`doctor`'s checks of Spark, Java, the jar and Python, as a job on this host would find them."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from spark_atlas_bridge.delivery.destination import Finding
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime import launch
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.settings import PREFIX, Settings

_OLDEST_SPARK = (3, 3)
_PATIENCE = 30
_JAR_NAME = re.compile(r"spark.atlas.bridge[^/]*\.jar$")
_INSTALL = 'Run `spark-atlas-bridge jar -o "$SPARK_HOME/jars"`'
_LOAD_WORKER = """
import sys
if sys.version_info < (3, 10): sys.exit("it is Python " + sys.version.split()[0])
sys.path.insert(0, sys.argv[1] + "/python")
import spark_atlas_bridge.runtime.worker
print(sys.version.split()[0])
"""


def spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or launch.installed_spark())


def check(settings: Settings, conf: Mapping[str, str]) -> Iterator[Finding]:
    """`conf` is Spark's configuration."""
    home = spark_home()
    version = _spark_version(home)
    yield _spark(home, version)
    yield _java(oldest=17 if version >= (4,) else 8)
    try:
        jar = build_jar()
    except BridgeError as error:
        yield Finding("Jar", False, str(error))
        return
    yield Finding("Jar", True, str(jar))
    yield Finding("Listener", *_listener(home, jar, settings, conf))
    if not settings.collector:
        yield _python(jar, settings, conf)


def _spark_version(home: Path) -> tuple[int, ...]:
    for core in home.glob("jars/spark-core_*.jar"):
        if found := re.search(r"-(\d+)\.(\d+)\.(\d+)", core.name):
            return tuple(map(int, found.groups()))
    return ()


def _spark(home: Path, version: tuple[int, ...]) -> Finding:
    if not version:
        return Finding(
            "Spark", False, f"{home} holds no Spark. Set SPARK_HOME to one, or unset it."
        )
    found = f"{'.'.join(map(str, version))} in {home}."
    if version < _OLDEST_SPARK:
        return Finding("Spark", False, f"{found} The listener needs 3.3 or later: upgrade.")
    return Finding("Spark", True, found)


def _java(oldest: int) -> Finding:
    try:
        launch.require_java("Spark")
    except BridgeError as error:
        return Finding("Java", False, str(error))
    home = os.environ.get("JAVA_HOME")
    java = str(Path(home, "bin/java") if home else shutil.which("java"))
    ran, output = _run(java, "-version")
    found = re.search(r'version "(?:1\.)?(\d+)', output)
    fix = f"Set JAVA_HOME to Java {oldest} or later."
    if not (ran and found):
        return Finding("Java", False, f"{java} does not start: {_last_line(output)}. {fix}")
    if int(found[1]) < oldest:
        return Finding("Java", False, f"{java} is Java {found[1]}, too old for this Spark. {fix}")
    return Finding("Java", True, f"{found[1]} at {java}.")


def _listener(
    home: Path, jar: Path, settings: Settings, conf: Mapping[str, str]
) -> tuple[bool, str]:
    listeners = [name.strip() for name in conf.get("spark.extraListeners", "").split(",")]
    installed = sorted(path for path in home.glob("jars/*") if _JAR_NAME.search(path.name))
    on_class_path = any(map(_is_our_jar, conf.get("spark.driver.extraClassPath", "").split(":")))
    if len(installed) > 1:
        return False, f"{home}/jars has {len(installed)} of our jars. Keep only {jar.name}."
    if installed and installed[0].name != jar.name:
        return False, f"{installed[0]} is not this version. Delete it. {_INSTALL}."
    if launch.LISTENER not in listeners:
        if mistyped := [name for name in listeners if "sparkatlas" in name.lower()]:
            return False, f"spark.extraListeners has {mistyped[0]}. Write {launch.LISTENER}."
        return True, (
            f"Not on for every job. Give one --conf spark.extraListeners={launch.LISTENER}"
            f"{'' if installed else ' and --jars with the jar'}, or see `spark-atlas-bridge conf`."
        )
    if not (installed or on_class_path):
        if any(map(_JAR_NAME.search, conf.get("spark.jars", "").split(","))):
            problem = "The jar is only in spark.jars, so a job with --jars of its own"
        else:
            problem = f"spark.extraListeners names it, but {home}/jars lacks the jar, so Spark"
        return False, f"{problem} will not start. {_INSTALL}."
    if not settings.enabled:
        return False, f"Installed, but {PREFIX}enabled is false. Remove that setting."
    return True, "On for every job, with the jar on the driver's class path."


def _is_our_jar(entry: str) -> bool:
    """`entry` of a class path is a file, or a folder's `*`."""
    path = Path(entry)
    paths = path.parent.glob("*.jar") if path.name == "*" else [path]
    return any(_JAR_NAME.search(each.name) and each.exists() for each in paths)


def _python(jar: Path, settings: Settings, conf: Mapping[str, str]) -> Finding:
    failures = []
    for python in _interpreters(settings, conf):
        ran, output = _run(python, "-I", "-c", _LOAD_WORKER, str(jar))
        if ran:
            return Finding("Python", True, f"{_last_line(output)} at {shutil.which(python)}.")
        failures.append(f"{python} cannot run the worker: {_last_line(output)}")
    return Finding(
        "Python",
        False,
        f"{failures[0]}. Set {PREFIX}python to Python 3.10 or later; "
        "until then, lineage waits in the spool for `spark-atlas-bridge flush`.",
    )


def _interpreters(settings: Settings, conf: Mapping[str, str]) -> list[str]:
    """In the order in which the listener's Options class tries them."""
    if settings.python:
        return [os.path.expanduser(settings.python)]  # noqa: PTH111 (it may be a bare name)
    sparks = [conf.get(f"spark.pyspark.{key}", "") for key in ("driver.python", "python")]
    sparks += [os.environ.get(f"PYSPARK_{key}", "") for key in ("DRIVER_PYTHON", "PYTHON")]
    named = [each for each in sparks if Path(each).name.startswith("python")]
    return [*named, "python3", *(f"python3.{minor}" for minor in range(14, 9, -1))]


def _run(*command: str) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=_PATIENCE,
        )
    except OSError as error:
        return False, str(error.strerror)
    except subprocess.TimeoutExpired:
        return False, f"no answer in {_PATIENCE} s"
    return done.returncode == 0, done.stdout.strip()


def _last_line(output: str) -> str:
    return output.rpartition("\n")[2].rstrip(".") or "it printed nothing"
