import pytest

from tests.plan import analyzed, live
from tests.support.recording import run_jobs


@pytest.fixture(scope="session")
def live_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("live")


@pytest.fixture(scope="session")
def recorded(live_folder):
    """The tests that need a Hive metastore share this one JVM."""
    return run_jobs(live_folder, live.jobs(), hive=True)


@pytest.fixture(scope="session")
def analyzed_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("analyzed")


@pytest.fixture(scope="session")
def without_hive(analyzed_folder):
    return analyzed.run(analyzed_folder)
