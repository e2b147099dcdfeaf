import pytest

from tests.plan import live
from tests.support.recording import FORMS
from tests.support.recording.cases import writes
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark

CASES = live.corpus(live.CORPUS / "etl.jsonl")
SCRIPTS = live.corpus_scripts()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_both_readers_give_the_labelled_answer(case, recorded):
    job = recorded[case["id"]]
    if live.is_refused(job):
        pytest.skip("this Spark cannot run it")
    for form in FORMS:
        live.assert_labelled([write.lineage for write in writes(job, form)], case)
    live.assert_agreement(job, SCRIPTS[job.id])
    assert all(write.lineage.sql for write in writes(job))


def test_spark_runs_nearly_all_of_the_corpus(recorded):
    refused = [case["id"] for case in CASES if live.is_refused(recorded[case["id"]])]
    assert len(refused) <= (6 if spark_version() >= (4, 1) else 30), refused
