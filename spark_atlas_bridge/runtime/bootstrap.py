"""The jar's `__main__`. Any Python 3 must be able to read this far and say that it is too old."""

import os
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

OLDEST_PYTHON = (3, 10)


def prefer_compiled_sqlglot(jar: str) -> None:
    """Native code cannot load from a jar, but the interpreter may have this very release."""
    from sqlglot_release import RELEASE  # type: ignore[import-not-found]

    spec = PathFinder.find_spec("sqlglot", [entry for entry in sys.path if entry != jar])
    if spec and spec.origin and spec.loader:
        site = Path(spec.origin).parents[1]
        if all(
            Path(site, f"{name}-{RELEASE}.dist-info").exists() for name in ("sqlglot", "sqlglotc")
        ):
            sys.modules["sqlglot"] = module_from_spec(spec)
            spec.loader.exec_module(sys.modules["sqlglot"])


if __name__ == "__main__":
    # A signal to the job's process group must not end the worker before the job's last records.
    with suppress(AttributeError, OSError):
        os.setsid()
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Python {sys.version.split()[0]} is too old")
    prefer_compiled_sqlglot(sys.path[0])

    from spark_atlas_bridge.runtime.worker import main

    main()
