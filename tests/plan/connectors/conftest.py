from functools import cache

import pytest

from tests.plan.connectors import runs


@pytest.fixture(scope="session")
def ran(tmp_path_factory, mariadb, kafka):
    """By Spark version, what every job gave. Each version's one JVM starts on first use."""
    return cache(
        lambda version: runs.run(version, tmp_path_factory.mktemp("connectors"), mariadb, kafka)
    )
