"""Finding Spark and Java, for the commands that start a JVM of their own."""

from __future__ import annotations

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.ingest.application import SCHEDULER_VARIABLES

LISTENER = "sparkatlasbridge.AtlasListener"
_AMBIENT = ("SPARK_", "PYSPARK_", "HADOOP_", "YARN_", "HIVE_", "ATLAS_", *SCHEDULER_VARIABLES)


def installed_spark() -> Path:
    """The Spark inside the pyspark package, found without the cost of importing it."""
    spec = find_spec("pyspark")
    if spec is None or spec.origin is None:
        raise BridgeError("Spark is not installed here. Run `pip install pyspark`.")
    return Path(spec.origin).parent


def require_java(purpose: str) -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        cause = f"JAVA_HOME ({home}) has no bin/java" if home else "there is no java on PATH"
        raise BridgeError(
            f"{purpose} needs Java, but {cause}. Install Java 17 or 21, and set JAVA_HOME to it."
        )


def small_local_spark(folder: Path) -> dict[str, str]:
    """Settings for a Spark that starts quickly, stays on loopback and keeps to `folder`."""
    return {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # A short run ends before the optimizing compiler or a parallel collector pays off.
        "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms512m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.hadoop.hive.exec.scratchdir": str(folder / "hive"),
    }


def isolated_environment(conf_folder: Path) -> dict[str, str]:
    """Our environment without the site's cluster, Atlas and scheduler."""
    return {
        **{name: text for name, text in os.environ.items() if not name.startswith(_AMBIENT)},
        "SPARK_CONF_DIR": str(conf_folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
