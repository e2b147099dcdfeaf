"""Hudi, Paimon, and connectors that we have no rules for: every job of their .txt files."""

from functools import cache

import pytest

from spark_atlas_bridge.lineage.events import Describe, Skip, Write
from tests.plan.connectors import other_runs

pytestmark = pytest.mark.servers

CASES = [
    pytest.param(run, case, id=f"{run}: {case.job.id}")
    for run in other_runs.RUNS
    for case in other_runs.cases(run)
]
# The spool holds no comments.
SPOOLED = {
    "hudi-names": "describe added h.alike tip\ntruncate h.alike\nrename h.alike h.old\ndrop h.old"
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    return cache(
        lambda run: other_runs.RUNS[run](tmp_path_factory.mktemp(run), other_runs.cases(run))
    )


def of_kind(kind, ran, job):
    return [event for event in ran.events(job) if isinstance(event, kind)]


@pytest.mark.parametrize(("run", "case"), CASES)
def test_a_job_gives_exactly_its_events(run, case, ran):
    assert ran(run).text(case.job.id) == case.expected
    assert ran(run).text(case.job.id, "spool") == SPOOLED.get(case.job.id, case.expected)


@pytest.mark.parametrize(
    ("run", "job", "typed"),
    [
        ("hudi", "hudi-insert", "price * ?"),
        ("hudi", "hudi-merge", "t.fare + s.price"),
        ("hudi", "hudi-update-and-delete", "fare + ts"),
        ("paimon", "paimon-merge", "t.paid + s.paid"),
        ("paimon", "paimon-update-and-delete", "concat(name, id)"),
    ],
)
def test_the_sql_reader_gives_the_expressions(run, job, typed, ran):
    """So its agreement with the plan is more than silence."""
    writes = of_kind(Write, ran(run), job)
    assert typed in [column.expression for write in writes for column in write.lineage.columns]


def test_hudi_s_metadata_columns_describe_no_table(ran):
    hudi = ran("hudi")
    events = [event for job in hudi.jobs for event in hudi.events(job)]
    datasets = [event.dataset for event in events if isinstance(event, Describe)]
    datasets += [d for event in events if isinstance(event, Write) for d in event.lineage.datasets]
    names = {column.name for each in datasets if each.provider == "hudi" for column in each.columns}
    assert names == {"id", "fare", "ts", "city"}


def test_a_comment_on_a_hudi_column_is_described(ran):
    _, commented = of_kind(Describe, ran("hudi"), "hudi-names")
    assert [(each.name, each.comment) for each in commented.dataset.columns] == [("tip", "extra")]


def test_a_paimon_table_knows_its_folder(ran):
    paimon = ran("paimon")
    users = of_kind(Write, paimon, "paimon-insert")[0].lineage.datasets[-1]
    assert (users.provider, users.location) == ("paimon", f"file:{paimon.folder}/paimon/d.db/users")


def test_gaps_and_skips_name_the_format_as_it_was_typed(ran):
    paimon, job = ran("paimon"), "ledger-is-given-names"
    (write,) = of_kind(Write, paimon, job)
    reasons = {each.reason for each in [*write.lineage.gaps, *of_kind(Skip, paimon, job)]}
    assert reasons == {"the data source ledger is not supported"}
    skipped = {skip.reason for skip in of_kind(Skip, paimon, "sinks-that-keep-nothing")}
    assert skipped >= {
        f"the sink {each} keeps no dataset" for each in ("noop", "console", "memory")
    }
