"""The example pipeline on real Spark, under the listener."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from spark_atlas_bridge.api import questions
from spark_atlas_bridge.api.arguments import Tell
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime import launch
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.store.processes import Process

_PACKAGE = Path(__file__).parents[1]
# A wheel has the jobs inside the package, and a checkout beside it.
_JOBS = _PACKAGE / "jobs" if (_PACKAGE / "jobs").is_dir() else _PACKAGE.parent / "jobs"
_PIPELINE = (
    ("spark-sql", ("--hivevar", "day=2031-03-04", "-f"), _JOBS / "daily_sales.sql"),
    ("spark-submit", (), _JOBS / "customer_value.py"),
)


class Demo(NamedTuple):
    store: Path
    page: Path
    processes: list[Process]  # in the order in which they ran


def demo(output: Path, conf: dict[str, str], tell: Tell) -> Demo:
    """Runs both jobs with `conf`, and leaves the store, the page and Spark's logs in `output`."""
    launch.require_java("The demo runs Spark, which")
    try:
        output.mkdir(parents=True, exist_ok=True)
        _run_pipeline(output.absolute(), conf, tell)
    except OSError as error:
        raise BridgeError(f"Cannot run the demo: {error}. Choose another folder with -o.") from None

    store, page = output / "lineage.db", output / "lineage.html"
    processes = (
        [e for e in questions.export(store=store) if e.lineage.inputs] if store.exists() else []
    )
    if not processes:
        raise BridgeError(f"The jobs ran, but no lineage was captured. See the logs in {output}.")
    questions.graph(store=store).save(page)
    return Demo(store, page, sorted(processes, key=lambda each: each.run.at))


def _run_pipeline(output: Path, given: dict[str, str], tell: Tell) -> None:
    with tempfile.TemporaryDirectory(prefix="lineage-demo-") as scratch:
        for program, options, job in _PIPELINE:
            tell(f"Running {job.name} with {program} ...")
            conf = {
                **launch.small_local_spark(Path(scratch)),
                "spark.jars": build_jar().as_uri(),
                "spark.extraListeners": launch.LISTENER,
                "spark.atlas.job": job.stem,
                "spark.atlas.python": sys.executable,
                "spark.atlas.store": str(output / "lineage.db"),
                **given,
            }
            arguments = [f"--conf={key}={value}" for key, value in conf.items()]
            _run(
                program, [*arguments, *options, str(job)], scratch, output / f"{job.stem}.log", tell
            )


def _run(program: str, arguments: list[str], scratch: str, log: Path, tell: Tell) -> None:
    home = launch.installed_spark()
    environment = {**launch.isolated_environment(Path(scratch)), "SPARK_HOME": str(home)}
    with log.open("wb") as stream:
        done = subprocess.run(
            [str(home / "bin" / program), *arguments],
            cwd=scratch,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
        )
    for line in log.read_text(errors="replace").splitlines():
        if line.startswith(("spark-atlas-bridge:", "spark-atlas-bridge WARN:")):
            tell(f"  {line}")
    if done.returncode:
        raise BridgeError(
            f"{program} failed; its output is in {log}. The usual cause is a Java that this "
            "Spark does not support: set JAVA_HOME to Java 17."
        )
