import pytest

from tests.ingest.nights import Site


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path / "store.db")
    yield made
    made.store.close()
