"""Packages that tests need apart from our own environment, which pip installs into the cache."""

import sys

from tests.support.cache import cached
from tests.support.loopback import prepare


def installed(requirement, *more):
    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
        prepare([*pip, "--target", folder, requirement, *more])

    return cached(f"pip-{sys.implementation.cache_tag}-{requirement}", install)
