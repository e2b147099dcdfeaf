"""`spark-defaults.conf`, found and read as `spark-submit` does."""

from __future__ import annotations

import os
from pathlib import Path

import javaproperties

from spark_atlas_bridge.answers.installation import spark_home


def location() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf", "spark-defaults.conf")


def read(path: Path) -> dict[str, str]:
    """Raises `OSError` or `ValueError`. Of a repeated key, the last value counts."""
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else ""
    if "\0" in text:
        raise ValueError("it is not UTF-8 text")
    return {key: value.strip() for key, value in javaproperties.loads(text).items()}
