"""Release 0.1.0, taken from this repository's history and run in processes of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import hatch_build

COMMIT = "84a221a"
_BUILD = """
import hatch_build
from spark_atlas_bridge.capture.jar import build_jar
hatch_build.compile_listener()
print(build_jar())
"""


class Released:
    def __init__(self, folder):
        self.folder = Path(folder)
        command = ["git", "archive", COMMIT, "spark_atlas_bridge", "jvm", "hatch_build.py"]
        archive = subprocess.run(command, cwd=hatch_build.ROOT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"Release 0.1.0 cannot be built, as commit {COMMIT} is not in this clone.")
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)

    def python(self, *arguments, environ=(), status=0):
        """Python looks in its working folder first, so it imports the release. Returns stdout."""
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), **dict(environ)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout

    def cli(self, *arguments, **options):
        return self.python("-m", "spark_atlas_bridge", *arguments, **options)

    def jar(self):
        return Path(self.python("-c", _BUILD).splitlines()[-1])
