"""The build hook: compiles the listener into the package, and ships the example jobs."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
CLASSES = Path("spark_atlas_bridge/runtime/classes.jar")


class ListenerBuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        compile_listener()
        if version != "editable":  # which reads both from the checkout
            build_data["artifacts"].append(f"/{CLASSES.as_posix()}")
            build_data["force_include"]["jobs"] = "spark_atlas_bridge/jobs"


def compile_listener() -> None:
    """Replaces CLASSES in one step, since a running test may be reading it."""
    with tempfile.TemporaryDirectory(dir=ROOT, prefix=".javac-") as scratch:
        # Spark 3 runs on Java 8. `-implicit:none` leaves the stubs out of the result.
        options = ["--release", "8", "-Xlint:all,-options", "-encoding", "UTF-8", "-implicit:none"]
        folders = ["-sourcepath", ROOT / "jvm/stubs", "-d", scratch]
        sources = sorted((ROOT / "jvm/src").rglob("*.java"))
        subprocess.run([_javac(), *options, *folders, *sources], check=True)
        packed = Path(scratch, CLASSES.name)
        with zipfile.ZipFile(packed, "w") as archive:
            for path in sorted(Path(scratch).rglob("*.class")):
                name = path.relative_to(scratch).as_posix()
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
        packed.replace(ROOT / CLASSES)


def _javac() -> str:
    """The first compiler that knows `--release`: JAVA_HOME may be a JRE, or Java 8 for Spark 3."""
    in_java_home = shutil.which("javac", path=Path(os.environ.get("JAVA_HOME", ""), "bin"))
    for javac in filter(None, [in_java_home, shutil.which("javac")]):
        if (
            subprocess.run([javac, "--release", "8", "-version"], capture_output=True).returncode
            == 0
        ):
            return javac
    raise SystemExit(
        "Building spark-atlas-bridge needs javac, from JDK 11 or later. Install a JDK (17 suits "
        "every supported Spark), then put it on PATH or set JAVA_HOME."
    )


if __name__ == "__main__":
    compile_listener()
