"""The two readers against each other, on TPC-DS, TPC-H and random queries."""

import pytest

from tests.plan import analyzed, live
from tests.support.recording.cases import writes

pytestmark = pytest.mark.spark


def test_random_queries(without_hive):
    scripts = analyzed.random_scripts()
    ran = [name for name in scripts if not without_hive[name].error]
    assert len(ran) >= 0.9 * len(scripts)
    for name in ran:
        live.assert_agreement(without_hive[name], scripts[name])


def test_tpc(without_hive):
    (schema, cases), scripts = analyzed.tpc(), analyzed.tpc_scripts()
    if not cases:
        pytest.skip("set SAB_CORPUS to the folder of tpc.jsonl and tpc.sql")
    for case in cases:
        job = without_hive[case["id"]]
        assert job.error == ""
        live.assert_labelled([write.lineage for write in writes(job, "spool")], case)
        live.assert_agreement(job, scripts[job.id], schema)
