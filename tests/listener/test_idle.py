"""A long session whose real tables have names that look like staging."""

import pytest

from tests.support.spark import wait_for

pytestmark = pytest.mark.spark

REFRESH = (
    "DROP TABLE IF EXISTS staging.orders",
    "CREATE TABLE staging.orders USING parquet AS SELECT id FROM raw.orders",
    "INSERT OVERWRITE raw.copy SELECT id FROM staging.orders",
)
TABLES = ("raw.work_orders", "raw.temp_readings", "raw.tmp_rows")


def test_they_are_delivered_once_it_is_idle_and_a_true_staging_table_waits(job, fake_atlas):
    job.attach(fake_atlas.conf)
    job.driver.sql("CREATE DATABASE staging", *REFRESH * 2)
    job.driver.sql(
        *(f"CREATE TABLE {t} USING parquet AS SELECT id FROM raw.orders" for t in TABLES)
    )

    wait_for(lambda: all(map(fake_atlas.get, ("staging.orders", *TABLES[:2], "raw.copy"))))

    assert fake_atlas.get("raw.tmp_rows") is None
    job.driver.sql(*REFRESH, "DROP TABLE raw.tmp_rows")
    job.call("detach")
    job.driver.sql("DROP DATABASE staging CASCADE", *(f"DROP TABLE {t}" for t in TABLES[:2]))
    assert len(fake_atlas.processes("raw.copy")) == 1
    assert fake_atlas.table_edges("raw.copy") == {
        ("raw.orders", "staging.orders"),
        ("staging.orders", "raw.copy"),
    }
    assert fake_atlas.get("raw.tmp_rows") is None
    assert job.COPY_EDGE not in job.edges()
