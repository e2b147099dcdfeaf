"""`exposure` follows only the paths that rows can have taken."""

from dataclasses import replace

import pytest

from spark_atlas_bridge.answers.exposure import contents
from spark_atlas_bridge.lineage.events import Remove, RenameColumn
from spark_atlas_bridge.lineage.model import Operation
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.store.expiry import expire
from tests.answers.exposure.events import (
    EMAIL,
    at,
    create,
    created,
    dataset,
    fill,
    flow,
    listed,
    overwrite,
    readable,
    table,
    view,
)
from tests.support.values import drop, rename, truncate

INTO_MID = f"x < {EMAIL}"
OTHER = "x < d.other.x"


def test_a_copy_keeps_the_value_and_never_gets_what_came_later(cli):
    fill(
        cli,
        overwrite(1, "d.mid", OTHER),
        create(2, "d.early", "x < d.mid.x"),
        overwrite(3, "d.mid", INTO_MID),
        create(at(4, "copier"), "d.copy", "x < d.mid.x"),
        overwrite(5, "d.mid", OTHER),
        create(6, "d.late", "x < d.mid.x"),
    )
    (copy,) = (each for each in cli.json("exposure", EMAIL) if each["name"] != EMAIL)
    assert [(hop["name"], hop["job"], hop["at"]) for hop in copy["path"]] == [
        (EMAIL, None, None),
        ("d.mid.x", "nightly", "1970-01-01T00:00:03Z"),
        ("d.copy.x", "copier", "1970-01-01T00:00:04Z"),
    ]
    assert listed(cli, EMAIL, "--as-of", "1970-01-01T00:00:03Z") == readable("d.mid.x")
    assert listed(cli, EMAIL, "--as-of", "1970-01-01T00:00:02Z") == {}


def test_one_run_among_many_appends_is_enough(cli):
    nights = [overwrite(10 * n, "d.mid", INTO_MID if n == 17 else OTHER) for n in range(1, 40)]
    fill(cli, *nights, *(flow(10 * n + 1, "d.log", "x < d.mid.x") for n in range(1, 40)))
    assert listed(cli) == readable("d.log.x")


def test_a_table_that_is_appended_to_each_night_needs_only_its_last_runs(cli, monkeypatch):
    fill(cli, *(flow(night, "d.log", INTO_MID) for night in range(1, 100)))
    monkeypatch.setattr(contents, "MOST_MOMENTS", 5)
    answer = cli("exposure", EMAIL)
    assert "d.log.x [nightly, 1970-01-01T00:01:39Z]" in answer.stdout
    assert "too long" not in answer.stderr


def test_a_partitions_overwrite_leaves_the_other_partitions(cli):
    fill(cli, flow(1, "d.t", INTO_MID), flow(2, "d.t", OTHER, operation=Operation.INSERT_OVERWRITE))
    assert listed(cli) == readable("d.t.x")


def test_the_asked_column_is_listed_while_it_has_rows_and_its_past_counts(cli):
    fill(cli, create(1, "d.copy", INTO_MID), create(2, "d.people", "email < d.other.x"))
    assert [each["name"] for each in cli.json("exposure", EMAIL)] == ["d.copy.x", EMAIL]
    fill(cli, truncate("d.people", at(3)))
    assert [each["name"] for each in cli.json("exposure", EMAIL)] == ["d.copy.x"]
    fill(cli, drop("d.people", at(4)))
    assert [each["name"] for each in cli.json("exposure", EMAIL)] == ["d.copy.x"]


def test_a_view_holds_what_its_tables_hold_now(cli):
    fill(cli, view(1, "d.v", "x < d.mid.x"), view(2, "d.w", "x < d.v.x hashed"))
    fill(cli, flow(3, "d.mid", INTO_MID), create(4, "d.copy", "x < d.v.x"))
    assert listed(cli) == readable("d.mid.x", "d.v.x", "d.copy.x") | {"d.w.x": "concealed"}
    fill(cli, truncate("d.mid", at(5)))
    assert listed(cli) == readable("d.copy.x")


def test_it_follows_renames_forward_and_the_asked_column_back(cli):
    fill(
        cli,
        create(1, "d.stranger", "x < d.users.mail"),
        create(2, "d.users", "mail < d.other.x"),  # another table than the one that was read
        create(3, "d.copy", "x < d.users.mail"),
        RenameColumn(at(4), dataset("d.users"), "mail", "email"),
        rename("d.users", "d.people", at(5)),
        create(6, "d.users", "mail < d.other.x"),
        create(7, "d.unrelated", "x < d.users.mail"),
        rename("d.copy", "d.backup", at(8)),
        RenameColumn(at(9), dataset("d.backup"), "x", "y"),
    )
    assert listed(cli) == readable("d.backup.y")
    fill(cli, RenameColumn(at(10), dataset("d.backup"), "y"))
    fill(cli, RenameColumn(at(11), dataset("d.people"), "email", "address"))
    assert {each["name"] for each in cli.json("exposure", EMAIL)} == {"d.people.address"}


def test_a_staging_table_is_on_the_path_and_can_be_asked_about(cli):
    staged = create(1, "d.tmp_1", INTO_MID), flow(2, "d.mart", "x < d.tmp_1.x")
    fill(cli, *staged, drop("d.tmp_1", at(3)))
    assert listed(cli) == listed(cli, "d.tmp_1.x") == readable("d.mart.x")
    assert "d.tmp_1.x [nightly" in cli("exposure", EMAIL).stdout


@pytest.mark.parametrize(("is_whole", "state"), [(True, "concealed"), (False, "readable")])
def test_a_table_that_is_rewritten_whole_keeps_only_what_was_carried_over(cli, is_whole, state):
    hashed = flow(2, "d.t", "x < d.t.x hashed", rewrites_all=is_whole)
    fill(cli, flow(1, "d.t", INTO_MID), hashed)
    assert listed(cli) == {"d.t.x": state}


def test_an_external_tables_rows_outlive_it_and_a_managed_ones_do_not(cli):
    external, managed = (
        table("d.e", "x", folder="/e"),
        table("d.m", "x", folder="/m", is_managed=True),
    )
    fill(
        cli,
        create(1, "d.e", INTO_MID, described=external),
        create(2, "d.m", INTO_MID, described=managed),
        create(3, "d.by_path", "x < /m.x"),
    )
    assert listed(cli) == readable("d.e.x", "file:/e.x", "d.m.x", "file:/m.x", "d.by_path.x")
    fill(
        cli, drop("d.e", at(4)), drop("d.m", at(5)), created(6, table("d.again", "x", folder="/e"))
    )
    assert listed(cli) == readable("file:/e.x", "d.again.x", "d.by_path.x")
    fill(cli, overwrite(7, "/e", OTHER))
    assert listed(cli) == readable("d.by_path.x")


def test_the_asked_tables_files_stay_where_it_has_lain(cli):
    moved = table("d.people", "email", folder="/new")
    fill(
        cli,
        created(1, table("d.people", "email", folder="/old")),
        overwrite(
            2, "d.people", operation=Operation.LOCATION, inputs=(dataset("/new"),), described=moved
        ),
    )
    assert listed(cli) == readable("file:/old.email", "file:/new.email")


def test_a_partitions_folder_shows_in_its_table(cli):
    mounted = flow(
        2,
        "d.t",
        operation=Operation.LOCATION,
        inputs=(dataset("/eu"),),
        described=table("d.t", "x"),
    )
    fill(cli, mounted, flow(3, "/eu", INTO_MID))
    assert listed(cli) == readable("file:/eu.x", "d.t.x")


def test_a_cluster_ends_nothing_in_another_and_they_share_folders(cli):
    fill(cli, flow(1, "d.t", INTO_MID), flow(2, "/shared", INTO_MID), cluster="prod")
    test = overwrite(3, "d.t", OTHER), flow(4, "d.u", "x < d.t.x", "y < /shared.x")
    fill(cli, *test, cluster="test")
    assert listed(cli) == readable("d.t.x", "file:/shared.x", "d.u.y")
    assert "d.u.y" not in listed(cli, EMAIL, "--cluster", "prod")


def test_a_stream_has_read_all_the_while(cli):
    def batch(seconds):
        return flow(at(seconds, "stream", "s"), "d.sink", "x < d.mid.x", operation=Operation.STREAM)

    fill(cli, batch(1), overwrite(2, "d.mid", INTO_MID), overwrite(3, "d.mid", OTHER), batch(4))
    assert listed(cli) == readable("d.sink.x")


@pytest.mark.parametrize(("is_checkpoint", "found"), [(True, ["d.copy.x"]), (False, [])])
def test_a_checkpoint_keeps_what_its_application_then_overwrote(cli, is_checkpoint, found):
    copy = create(3, "d.copy", "x < d.mid.x", reads_a_checkpoint=is_checkpoint)
    fill(cli, overwrite(1, "d.mid", INTO_MID), overwrite(2, "d.mid", OTHER), copy)
    assert listed(cli) == readable(*found)


@pytest.mark.parametrize("source", ["d.mid", "d.view"])
@pytest.mark.parametrize(
    ("since", "overwriter", "is_checkpoint", "holds"),
    [
        (2, "other", False, True),
        (2, "other", True, True),
        (2, "app", True, True),
        (2, "app", False, False),  # Spark renews its cache
        (4, "other", False, False),
        (4, "app", True, False),
    ],
)
def test_a_write_has_what_was_removed_after_it_began_to_read(
    cli, source, since, overwriter, is_checkpoint, holds
):
    copy = create(5, "d.copy", f"x < {source}.x", reads_a_checkpoint=is_checkpoint)
    fill(
        cli,
        view(0, "d.view", "x < d.mid.x"),
        overwrite(1, "d.mid", INTO_MID),
        overwrite(at(3, application=overwriter), "d.mid", OTHER),
        replace(copy, reads_since=since * 1000),
    )
    assert listed(cli) == readable(*["d.copy.x"] * holds)


def test_a_write_that_reads_a_dropped_table_has_its_last_rows(cli):
    fill(cli, create(1, "d.t", INTO_MID), drop("d.t", at(2)), create(3, "d.u", "x < d.t.x"))
    assert listed(cli) == readable("d.u.x")


def test_in_a_tie_a_read_may_have_come_before_or_after(cli):
    fill(cli, flow(1, "d.mid", INTO_MID), flow(1, "d.a", "x < d.mid.x"))
    fill(cli, truncate("d.mid", at(2)), flow(2, "d.b", "x < d.mid.x"))
    assert listed(cli) == readable("d.a.x", "d.b.x")


def test_lineage_with_no_history_may_be_there_at_any_time(cli):
    loaded = at(9, "script.sql", "")
    fill(
        cli,
        create(1, "d.copy", "x < d.scripted.x"),
        overwrite(2, "d.mid", INTO_MID),
        overwrite(3, "d.mid", OTHER),
        overwrite(loaded, "d.scripted", "x < d.mid.x encrypted"),
        view(loaded, "d.v", "x < d.mid.x"),
        overwrite(10, "d.scripted", OTHER),
    )
    assert listed(cli) == {"d.scripted.x": "concealed", "d.copy.x": "concealed"}
    answer = cli("exposure", EMAIL)
    assert "[script.sql, at any time]" in answer.stdout
    assert "may be there" in answer.stderr
    fill(cli, drop("d.scripted", at(11)))
    assert listed(cli) == {"d.copy.x": "concealed"}


def test_copies_outlive_the_facts_that_made_them(cli):
    fill(
        cli,
        overwrite(1, "d.mid", INTO_MID, "y < d.other.x"),
        create(2, "d.old", "x < d.mid.x", "y < d.mid.y"),
        overwrite(3, "d.gone", INTO_MID),
        create(4, "d.older", "x < d.gone.x"),
        overwrite(5, "d.gone", OTHER),
        create(6, "d.dropped", INTO_MID),
        drop("d.dropped", at(7)),
        create(8, "d.early", "x < d.new.x"),
        flow(900, "d.new", "x < d.old.x"),
    )
    with Store(cli.store) as store:
        expire(store.database, store.datasets, 1000_000, 200_000)
    assert listed(cli) == readable("d.mid.x", "d.old.x", "d.new.x") | {"d.older.x": "unknown"}
    assert "keeps the past only from" in cli("exposure", EMAIL).stderr
    assert (
        "later --as-of"
        in cli("exposure", EMAIL, "--as-of", "1970-01-01T00:00:05Z", status=2).stderr
    )


def test_a_purged_process_is_not_followed(cli):
    direct, staged = flow(1, "d.t", INTO_MID), flow(3, "d.u", "x < d.tmp_1.x")
    fill(cli, direct, create(2, "d.tmp_1", INTO_MID), staged, drop("d.tmp_1", at(4)))
    keys = {"d.t": direct.lineage.key, "d.u": flow(3, "d.u", INTO_MID).lineage.key}
    fill(cli, *(Remove(at(5), dataset(name), key) for name, key in keys.items()))
    assert listed(cli) == {}


def test_a_chain_is_not_limited_by_the_stack_and_its_paths_stay_short(cli):
    chain = [flow(n + 2, f"d.t{n + 1}", f"x < d.t{n}.x") for n in range(1100)]
    fill(cli, flow(1, "d.t0", INTO_MID), *chain, *(drop(f"d.t{n}", at(2000)) for n in range(1100)))
    (_, last) = cli.json("exposure", EMAIL)
    assert last["name"] == last["path"][-1]["name"] == "d.t1100.x"
    assert len(last["path"]) == 60


def test_past_its_budget_a_replay_lists_too_much_and_says_so(cli, monkeypatch):
    fill(cli, create(1, "d.early", "x < d.mid.x"), flow(2, "d.mid", INTO_MID))
    monkeypatch.setattr(contents, "MOST_MOMENTS", 0)
    assert listed(cli) == readable("d.mid.x", "d.early.x")
    assert "without regard to time" in cli("exposure", EMAIL).stderr
