"""`demo`: the example pipeline on real Spark, under the listener."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from spark_atlas_bridge import viewer
from spark_atlas_bridge.cli._shared import conf_option, format_option, note, print_json
from spark_atlas_bridge.cli._tree import print_lineage
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime import launch
from spark_atlas_bridge.runtime.jar import build_jar
from spark_atlas_bridge.store import Store

_PROGRAM = "spark-atlas-bridge"
_PACKAGE = Path(__file__).parents[1]
# A wheel has the jobs inside the package, and a checkout beside it.
_JOBS = _PACKAGE / "jobs" if (_PACKAGE / "jobs").is_dir() else _PACKAGE.parent / "jobs"
_PIPELINE = (
    ("spark-sql", ("--hivevar", "day=2031-03-04", "-f"), _JOBS / "daily_sales.sql"),
    ("spark-submit", (), _JOBS / "customer_value.py"),
)


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="lineage-demo",
    show_default=True,
    help="The folder for the store, the graph page and Spark's logs.",
)
@conf_option("A setting for both jobs, such as spark.atlas.url=http://localhost:21000.")
@format_option()
def command(output: Path, conf: dict[str, str], output_format: str) -> None:
    """Run a small pipeline on real Spark and show its lineage. It needs Java, and no server."""
    launch.require_java("The demo runs Spark, which")
    try:
        output.mkdir(parents=True, exist_ok=True)
        _run_pipeline(output.absolute(), conf)
    except OSError as error:
        raise BridgeError(f"Cannot run the demo: {error}. Choose another folder with -o.") from None

    store_file, page = output / "lineage.db", output / "lineage.html"
    with Store(store_file) as store:
        writes = list(store.processes.all())
        viewer.page(store).save(page)
    flows = sorted((each for each in writes if each.lineage.inputs), key=lambda each: each.run.at)
    if not flows:
        raise BridgeError(f"The jobs ran, but no lineage was captured. See the logs in {output}.")
    for write in flows:
        if output_format == "json":
            print_json({"job": write.run.job, **write.lineage.as_json()})
        else:
            print_lineage(write.lineage, write.run.job)
    note(f"The graph: {page.absolute().as_uri()}")
    question = [*_as_typed(), "impact", "ods.orders.price", "--store", str(store_file)]
    note(f"Next, try: {shlex.join(question)}")


def _as_typed() -> list[str]:
    """After `make demo`, the program is in a folder that is not on PATH."""
    if shutil.which(_PROGRAM):
        return [_PROGRAM]
    return (
        [sys.argv[0]] if sys.argv[0].endswith(_PROGRAM) else [sys.executable, "-m", _PACKAGE.name]
    )


def _run_pipeline(output: Path, given: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory(prefix="lineage-demo-") as scratch:
        for program, options, job in _PIPELINE:
            note(f"Running {job.name} with {program} ...")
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
            _run(program, [*arguments, *options, str(job)], scratch, output / f"{job.stem}.log")


def _run(program: str, arguments: list[str], scratch: str, log: Path) -> None:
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
            note(f"  {line}")
    if done.returncode:
        raise BridgeError(
            f"{program} failed; its output is in {log}. The usual cause is a Java that this "
            "Spark does not support: set JAVA_HOME to Java 17."
        )
