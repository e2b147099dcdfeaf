import pytest

from spark_atlas_bridge.ingest.application import Application

AIRFLOW = {"AIRFLOW_CTX_DAG_ID": "shop", "AIRFLOW_CTX_TASK_ID": "load"}


@pytest.mark.parametrize(
    ("setting", "environment", "name", "expected"),
    [
        ("nightly", AIRFLOW, "app", ("nightly", True)),
        ("", AIRFLOW | {"JOB_NAME": "other"}, "app", ("shop.load", True)),
        ("", {"AIRFLOW_CTX_DAG_ID": "shop"}, "app", ("app", False)),
        ("", {"AUTO_JOB_NAME": "box"}, "app", ("box", False)),
        ("", {}, "SparkSQL::10.0.0.7", ("SparkSQL", False)),
    ],
)
def test_only_the_setting_and_airflow_name_a_job_for_certain(setting, environment, name, expected):
    run = Application("id", name, "etl", {}, environment).run(setting)
    assert (run.job, run.job_is_certain) == expected
