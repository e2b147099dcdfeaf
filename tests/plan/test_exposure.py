"""What `exposure` needs of a record besides its columns, on real Spark."""

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.ingest.statements import StatementReader
from spark_atlas_bridge.lineage.events import Run
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.store import Store
from tests.dye.graphs import take_in
from tests.support.recording import FORMS

pytestmark = [pytest.mark.spark, pytest.mark.parametrize("form", FORMS)]


def readable(job, form, path, application=lambda _record: "only"):
    """The last two parts of each name under which the addresses can be read."""
    assert job.error == ""
    events = []
    for record in (each[form] for each in job.records):
        run = Run("job", 0, True, "", application(record))
        events.append((run.application, StatementReader(Settings(), run).read(record)))
    with Store(path) as store:
        take_in(store, events)
    found = bridge.exposure("ods.users.email", store=path)
    return {each.name.rpartition("/")[2] for each in found if each.state == "readable"}


def test_csv_that_is_read_with_its_columns_in_another_order(recorded, form, tmp_path):
    found = readable(recorded["csv-in-another-order"], form, tmp_path / "store.db")
    assert found == {"ods.users.email", "contacts.email", "swapped.city"}


def test_a_cache_keeps_what_another_application_has_overwritten(recorded, form, tmp_path):
    def application(record):
        is_overwrite = "cached_people" in str(record) and "Range" in str(record)
        return "other" if is_overwrite else "own"

    found = readable(recorded["cached-then-overwritten"], form, tmp_path / "store.db", application)
    assert found == {"ods.users.email", "from_cache.email"}
