"""Every query of reads.txt, run on real Spark, against all that it reads."""

import copy
import json

import pytest

from spark_atlas_bridge.lineage.events import Read
from tests.plan.jobs import MARKER
from tests.plan.live import READS
from tests.support.recording import FORMS
from tests.support.recording.cases import events, render_reads
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark


@pytest.mark.parametrize("case", READS, ids=lambda case: case.job.id)
def test_a_query_gives_exactly_what_it_reads(case, recorded, live_folder):
    if case.since > spark_version():
        pytest.skip("needs a later Spark")
    job = recorded[case.job.id]
    assert job.error == ""
    for form in FORMS:
        assert render_reads(events(job, form), live_folder) == case.expected, form
    assert MARKER not in json.dumps(job.records)


def test_no_query_of_any_job_goes_unseen(recorded):
    reads = ((job.id, e) for job in recorded.values() for e in events(job) if isinstance(e, Read))
    assert [(job, read.unseen) for job, read in reads if read.unseen] == []


def damaged(job, change):
    record = copy.deepcopy(job.records[0])
    change(record["worker"]["plan"])
    return render_reads(events(job._replace(records=[record])), "")


def test_a_query_that_cannot_be_followed_may_use_any_column(recorded):
    job = recorded["read-view"]
    assert damaged(job, lambda plan: plan.update(partial=True)) == (
        "dim.vip_users *:unknown\nods.users *:unknown"
    )
    assert damaged(job, lambda plan: plan.update(nodes=[])).startswith("unseen: our reader failed")
