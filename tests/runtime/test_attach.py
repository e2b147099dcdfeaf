"""What `attach` refuses. tests/listener has it at work on real Spark."""

from types import SimpleNamespace

import pytest

from spark_atlas_bridge import attach
from spark_atlas_bridge.errors import UsageError


def test_a_connect_client_is_told_to_set_up_the_server():
    # The real class cannot be imported without gRPC.
    client = type("SparkSession", (), {"__module__": "pyspark.sql.connect.session"})()
    with pytest.raises(UsageError, match=r"Start the server with --jars .* spark\.extraListeners"):
        attach(client)


@pytest.mark.parametrize("spark", [None, SimpleNamespace(sparkContext=SimpleNamespace(_jsc=None))])
def test_it_needs_a_running_session(spark):
    with pytest.raises(UsageError, match="needs a running SparkSession"):
        attach(spark)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clustr": "a"}, "Did you mean spark.atlas.cluster"),
        ({"url": "atlas"}, "must be an address"),
    ],
)
def test_a_mistaken_setting_is_raised_before_spark_is_touched(settings, message):
    with pytest.raises(UsageError, match=message):
        attach(SimpleNamespace(sparkContext=SimpleNamespace(_jsc=object())), **settings)
