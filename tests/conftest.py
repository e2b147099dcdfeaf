import os

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.atlas_fixtures",
    "tests.support.commands",
    "tests.support.kafka",
    "tests.support.mariadb",
]

# Fixtures and files that would take CI past 40 minutes on a slow machine.
TOO_SLOW_FOR_CI = {
    "without_hive",
    "test_hive_server.py",
    "test_install.py",
    "test_makers.py",
    "test_other_cases.py",
    "test_yarn.py",
}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The Spark tests share their JVMs, so they stay in one process. The rest run beside them."""
    if os.environ.get("PYTEST_XDIST_WORKER"):  # the longest group must start first
        items.sort(key=lambda item: not item.get_closest_marker("spark"))
    for item in items:
        group = "spark" if item.get_closest_marker("spark") else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
        if group == "spark" and item.path.stem != "test_entry_points":
            item.add_marker(pytest.mark.slow)
        if not TOO_SLOW_FOR_CI.isdisjoint([item.path.name, *item.fixturenames]):
            item.add_marker(pytest.mark.extended)


@pytest.fixture(scope="session", autouse=True)
def _no_ambient_settings(tmp_path_factory):
    """Keeps a developer's own Atlas, store and scheduler out of every test and its children."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SPARK_ATLAS_", "AIRFLOW_CTX_")) or name.endswith(
                ("ATLAS_CONF", "_CONF_DIR")
            ):
                patch.delenv(name)
        patch.delenv("SPARK_HOME", raising=False)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
