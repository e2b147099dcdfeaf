from functools import cache

import pytest

from tests.plan.connectors import runs
from tests.support.connectors import SPARK_VERSIONS


def pytest_itemcollected(item):
    """The same jobs on a second Spark cost minutes that CI does not have."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    if given.get("version") in SPARK_VERSIONS[1:]:
        item.add_marker(pytest.mark.extended)


@pytest.fixture(scope="session")
def ran(tmp_path_factory, mariadb, kafka):
    """By Spark version, what every job gave. Each version's one JVM starts on first use."""
    return cache(
        lambda version: runs.run(version, tmp_path_factory.mktemp("connectors"), mariadb, kafka)
    )
