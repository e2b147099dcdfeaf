"""What `import hive` says when Spark or the metastore fails. No JVM is started here."""

from types import SimpleNamespace

import pytest

from spark_atlas_bridge.importers._metastore import failure
from spark_atlas_bridge.importers.catalog import Unreadable
from tests.support.importing import Importer

NO_CLIENT = (
    "java.lang.RuntimeException: Unable to instantiate "
    "org.apache.hadoop.hive.ql.metadata.SessionHiveMetaStoreClient"
)


def thrown(first, *causes):
    cause = thrown(*causes) if causes else None
    return SimpleNamespace(toString=lambda: first, getCause=lambda: cause)


@pytest.mark.parametrize(
    ("chain", "words", "ends_import"),
    [
        ([NO_CLIENT, "MetaException: Could not connect"], "cannot be reached", True),
        ([NO_CLIENT, "SQLException: Access denied for user 'hive'"], "accept the login", True),
        ([NO_CLIENT, "Another instance of Derby may have already booted"], "Stop it first", True),
        (["HiveException", "Invalid method name: 'get_table'"], "metastore.jars=", True),
        (["HiveException", "AccessControlException: Permission denied"], "no access", False),
        (["SQLException: Access denied for user 'etl'"], "Spark could not read it", False),
    ],
)
def test_only_a_failure_of_the_connection_ends_the_import(chain, words, ends_import):
    error = failure(thrown(*chain))
    assert words in str(error)
    assert isinstance(error, Unreadable) != ends_import


@pytest.mark.parametrize(
    "message",
    [
        "No suitable driver found for jdbc:mysql://db/shop?user=etl&pwd=hunter2",
        "Path does not exist: s3a://key:hunter2@bucket/x",
        "Bad option password = hunter2",
        "Cannot parse\nSELECT 'hunter2'",
    ],
)
def test_a_message_of_sparks_shows_no_secret(message):
    shown = str(failure(thrown(message)))
    assert message[:10] in shown
    assert "hunter2" not in shown


def test_a_spark_that_does_not_start_is_quoted(tmp_path):
    (tmp_path / "bin").mkdir()
    for program in ("java", "spark-submit"):
        (tmp_path / "bin" / program).write_text("#!/bin/sh\necho 'Error: No heap' >&2; exit 1\n")
        (tmp_path / "bin" / program).chmod(0o700)
    homes = {"JAVA_HOME": str(tmp_path), "SPARK_HOME": str(tmp_path)}
    done = Importer(tmp_path / "store.db", environ=homes)("hive", status=1)
    assert "Spark did not start: Error: No heap." in done.stderr
