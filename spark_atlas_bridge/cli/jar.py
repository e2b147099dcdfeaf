"""`jar`: the listener's jar."""

from __future__ import annotations

import shutil
from pathlib import Path

import click

from spark_atlas_bridge.cli._shared import format_option, print_json
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.runtime.jar import build_jar


@click.command()
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Copy it to this file or folder, such as $SPARK_HOME/jars.",
)
@format_option()
def command(output: Path | None, output_format: str) -> None:
    """Print the path of the jar to give to Spark. It needs nothing else but Python."""
    jar = build_jar()
    if output:
        jar = _copy(jar, output if output.suffix == ".jar" else output / jar.name)
    if output_format == "json":
        print_json({"jar": str(jar)})
    else:
        click.echo(jar)


def _copy(jar: Path, target: Path) -> Path:
    """A job that is starting must never see half a jar."""
    partial = target.with_suffix(".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(jar, partial)
        partial.chmod(0o644)
        return partial.replace(target).absolute()
    except OSError as error:
        raise BridgeError(f"Cannot write {target}: {error.strerror}. Choose another -o.") from None
