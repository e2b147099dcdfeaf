"""Programs from conda-forge, fetched once and kept in the cache."""

import shutil
import subprocess

from tests.support.cache import cached


def installed(name, package):
    """The cache's folder `name`, with `package` in it."""

    def install(folder):
        if not shutil.which("micromamba"):
            raise RuntimeError(f"micromamba is needed to fetch {package}: put it on PATH")
        command = ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", package]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return cached(name, install)
