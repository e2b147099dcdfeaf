"""Every job of fields.txt, run on real Spark, against all the strands that it must give."""

import copy
import json

import pytest

from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.effects import Effect
from tests.plan.live import FIELDS
from tests.support.recording import FORMS
from tests.support.recording.cases import render_fields, writes
from tests.support.spark import spark_version

pytestmark = pytest.mark.spark

# What the jar of release 0.1.0 does not record.
NEWER = ("foreign", "jsonPath", "names", "outline", "paired", "variable")
SHOWING = ["derived", "hash", "mask", "readable"]


@pytest.mark.parametrize("case", FIELDS, ids=lambda case: case.job.id)
def test_each_field_takes_only_what_was_put_there(case, recorded):
    if case.since > spark_version():
        pytest.skip("needs a later Spark")
    job = recorded[case.job.id]
    assert job.error == ""
    for form in FORMS:
        assert render_fields(writes(job, form)) == case.expected, form


def from_an_older_jar(job):
    job = copy.deepcopy(job)
    for plan in (each["spool"]["plan"] for each in job.records if "plan" in each["spool"]):
        del plan["showsFields"]
        plan["nodes"] = [{k: v for k, v in n.items() if k not in NEWER} for n in plan["nodes"]]
    return job


def covers(wide, narrow):
    """Whether all that `narrow` brings to a place, `wide` may bring there too."""
    if wide.source != narrow.source or not paths.overlap(wide.path, narrow.path):
        return False
    if wide.effect is Effect.INTACT:
        lands = (*wide.target, *narrow.path[len(wide.path) :])
        return paths.overlap(lands, narrow.target)
    shows_as_much = SHOWING.index(wide.effect.kind) >= SHOWING.index(narrow.effect.kind)
    return shows_as_much and paths.overlap(wide.target, narrow.target)


@pytest.mark.parametrize("case", FIELDS, ids=lambda case: case.job.id)
def test_an_older_record_gives_a_wider_answer_and_never_another(case, recorded):
    if case.since > spark_version():
        pytest.skip("needs a later Spark")
    job = recorded[case.job.id]
    for new, old in zip(writes(job, "spool"), writes(from_an_older_jar(job), "spool"), strict=True):
        for known, guessed in zip(new.lineage.columns, old.lineage.columns, strict=True):
            for strand in known.strands():
                assert any(covers(each, strand) for each in guessed.strands()), (known, strand)


def test_an_expression_names_its_plain_fields(recorded):
    (write,) = writes(recorded["fields-in-json"])
    texts = {column.target.name: column.expression for column in write.lineage.columns}
    assert texts["email"] == "FROM_JSON(CAST(CAST(payload))).email"
    assert texts["phone"] == "GET_JSON_OBJECT(CAST(CAST(payload)), '$.phones[?].home')"
    assert texts["age"] == "GET_JSON_OBJECT(CAST(CAST(payload)), '$.?.age')"


def test_where_the_readers_differ_on_a_field_the_plan_wins_and_says_so(recorded):
    job = copy.deepcopy(recorded["fields-by-position"])
    del job.records[:-1]
    (honest,) = writes(job)
    text = job.records[0]["worker"]["sql"]
    text["text"] = text["text"].replace("struct(email, city)", "struct(city, email)")
    (write,) = writes(job)
    assert render_fields([write]).splitlines() == [
        *render_fields([honest]).splitlines(),
        "disagreement: s.city takes ods.users.email (intact) in the plan, "
        "ods.users.city (intact) in the text",
    ]


def test_a_struct_of_2000_leaves_costs_in_proportion(recorded):
    job = recorded["deep"]
    small, large = (write.lineage.columns[0].fields for write in writes(job, "spool"))
    assert (len(small), len(large)) == (200, 2000)
    assert {(*s.target[:-1], s.target[-1].replace("g", "f")) == s.path for s in large} == {True}
    sizes = [len(json.dumps(each["spool"])) for each in job.records]
    assert sizes[1] < 12 * sizes[0]
