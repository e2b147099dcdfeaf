"""The SQL reader's own fixtures, on real Spark."""

import pytest

from tests.plan import analyzed, live
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark

SCRIPTS = analyzed.case_scripts()


def check(job, script):
    if spark_version() < (4, 3) and live.is_refused(job):
        pytest.skip("this Spark cannot run it")
    assert job.error == ""
    live.assert_agreement(job, script)


@pytest.mark.parametrize("case", live.HIVE_CASES, ids=lambda case: case.id)
def test_the_readers_agree_with_hive(case, recorded):
    check(recorded[case.id], case.sql)


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_readers_agree(name, without_hive):
    check(without_hive[name], SCRIPTS[name])
