"""Commands that no reader knows, and what the listener tells apart from a statement's plan."""

import copy

import pytest

from spark_atlas_bridge.lineage.events import Describe, Skip, Write
from tests.support.recording import FORMS
from tests.support.recording.cases import events, render, writes

pytestmark = pytest.mark.spark


def as_command(job, position, name):
    """A real statement's record, as if an extension's command had made it."""
    record = copy.deepcopy([each for each in job.records if "plan" in each["worker"]][position])
    record["worker"]["plan"]["nodes"][0]["_"] = name
    return job._replace(records=[record])


def test_an_unknown_command_with_a_target_and_a_query_gives_table_lineage(recorded):
    (write,) = events(as_command(recorded["named"], 0, "UpsertIntoShinyTableCommand"))
    assert render([write], "") == "INSERT dw.kv <- dim.shops\n  gap"
    assert "UpsertIntoShinyTableCommand" in write.lineage.gaps[0].reason


def test_an_unknown_command_with_no_query_is_named(recorded):
    (skip,) = events(as_command(recorded["commented"], 2, "ImportSnapshotCommand"))
    assert (skip.unread, str(skip.dataset)) == (True, "dw.noted")
    assert "ImportSnapshotCommand" in skip.reason


@pytest.mark.parametrize(
    ("name", "unread"),
    [
        ("ShowShinyTablesCommand", False),
        ("AlterTableRenamePartitionCommand", False),
        ("CreateOrReplaceBranch", False),
        ("CreateShinyTableCommand", True),
        ("ShowerCommand", True),
        ("ReplaceRows", True),
        ("AddFilesToTable", True),
        ("CreateIndexedCopy", True),
        ("ExternalCommandExecutor", True),
    ],
)
def test_only_a_command_that_moves_no_rows_passes_in_silence(name, unread, recorded):
    (skip,) = events(as_command(recorded["commented"], 2, name))
    assert skip.unread is unread


def test_none_of_sparks_own_commands_is_unknown(recorded):
    skips = (e for job in recorded.values() for e in events(job) if isinstance(e, Skip))
    assert [skip.reason for skip in skips if "is not supported" in skip.reason] == []


def test_comments_describe_their_table(recorded):
    described = [e for e in events(recorded["commented"]) if isinstance(e, Describe)][1:]
    assert [
        (e.dataset.comment, [(c.name, c.comment) for c in e.dataset.columns], e.adds_columns)
        for e in described
    ] == [
        ("first", [], False),
        ("second", [], False),
        ("", [("id", "third")], True),
        ("", [("id", "fourth")], True),
    ]
    assert "first" not in str([each["spool"] for each in recorded["commented"].records])


@pytest.mark.parametrize("form", FORMS)
def test_a_statement_may_name_its_own_job(form, recorded):
    assert [(w.run.job, w.run.job_is_certain) for w in writes(recorded["named"], form)] == [
        ("model.shop.a", True),
        ("nightly", True),
        ("nightly", True),
        ("job", False),
    ]


def test_a_view_that_was_made_without_a_statement(recorded):
    job = recorded["view-without-a-statement"]
    (write,) = events(job)
    assert isinstance(write, Write)
    assert (
        render([write], "")
        == "CREATE_VIEW dw.quiet <- dim.shops (all)\n  loud transform shops.name"
    )
    assert render(events(job, "spool"), "") == "unread dw.quiet"
