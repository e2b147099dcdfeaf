import uuid

import pytest

from tests.support.atlas_fixtures import faked
from tests.support.collector import collecting
from tests.support.fake_atlas import FakeAtlas


@pytest.fixture(scope="session")
def site_atlas():
    with faked(FakeAtlas()) as view:
        yield view


@pytest.fixture(scope="session")
def collector(tmp_path_factory, site_atlas):
    """One for all tests, which keep apart by their names."""
    options = ["--spool-every", "100ms", "--exclude", "hr.*", "--allow-host", "lineage.test"]
    folder = tmp_path_factory.mktemp("collector")
    with collecting(folder, *options, environ=site_atlas.environ) as running:
        yield running


@pytest.fixture
def own():
    """A word for this test's database, job and sender."""
    return f"x{uuid.uuid4().hex[:8]}x"
