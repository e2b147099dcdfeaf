"""Databricks mounts in Purview."""

import pytest

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.lineage import naming
from tests.support.catalogs import copy
from tests.support.values import dataset

MOUNTS = (
    "/mnt/raw=abfss://raw@acct.dfs.core.windows.net/landing/, dbfs:/mnt/raw/eu/=s3://eu,"
    "/mnt/Blob=wasbs://c@acct.blob.core.windows.net"
)
LANDING = "https://acct.dfs.core.windows.net/raw/landing"
FOLDER = "azure_datalake_gen2_path"


def read(purview, path, target="dw.t", **conf):
    purview.deliver(copy(naming.path(path), dataset(target)), **conf)
    return {source for source, _ in purview.fake.table_edges()}


@pytest.mark.parametrize(
    ("path", "type_name", "qualified"),
    [
        ("dbfs:/mnt/raw/Orders", FOLDER, f"{LANDING}/Orders/"),
        ("dbfs:///mnt/raw", FOLDER, f"{LANDING}/"),
        ("file:/dbfs/mnt/raw/Orders/day=1", FOLDER, f"{LANDING}/Orders/"),
        ("dbfs:/mnt/raw/o", "azure_datalake_gen2_resource_set", f"{LANDING}/o/{{SparkPartitions}}"),
        ("dbfs:/mnt/raw/eu/x", "aws_s3_v2_resource_set", "s3://eu/x/{SparkPartitions}"),
        ("dbfs:/mnt/Blob/x.csv", "azure_blob_path", "https://acct.blob.core.windows.net/c/x.csv"),
    ],
)
def test_a_mounted_path_is_the_scanned_asset(purview, path, type_name, qualified):
    purview.fake.scanned(type_name, qualified)
    assert read(purview, path, mounts=MOUNTS) == {qualified}


@pytest.mark.parametrize("path", ["dbfs:/mnt/raw2/x", "dbfs:/mnt/blob/x", "file:/mnt/raw/x"])
def test_a_path_that_only_looks_mounted_is_not(purview, path):
    assert read(purview, path, mounts=MOUNTS) == {f"{path}@primary"}


def test_both_spellings_of_a_folder_share_a_placeholder(purview):
    direct = "abfss://raw@acct.dfs.core.windows.net/landing/x"
    read(purview, "dbfs:/mnt/raw/x", mounts=MOUNTS)
    assert read(purview, direct, "dw.other", mounts=MOUNTS) == {direct}


def test_an_unknown_mount_is_named_and_listing_it_doubles_nothing(purview):
    def problems(**conf):
        return [each.detail for each in purview.connect(**conf).check() if not each.ok]

    before = read(purview, "dbfs:/mnt/raw/x")
    (problem,) = problems()
    assert ("dbfs:/mnt/raw/x" in problem, "purview.mounts" in problem) == (True, True)
    assert problems(mounts=MOUNTS) == []
    assert read(purview, "dbfs:/mnt/raw/x", mounts=MOUNTS) == before
    purview.fake.scanned(FOLDER, f"{LANDING}/x/")
    assert read(purview, "dbfs:/mnt/raw/x", mounts=MOUNTS) == {f"{LANDING}/x/"}


@pytest.mark.parametrize("source", ["s3a://id:hunter2@b", "wasbs://c@a/?sig=hunter2", "hunter2"])
def test_a_source_with_a_key_is_refused_and_not_shown(purview, source):
    with pytest.raises(UsageError, match="with no key") as raised:
        purview.connect(mounts=f"/mnt/x={source}")
    assert "hunter2" not in str(raised.value)
