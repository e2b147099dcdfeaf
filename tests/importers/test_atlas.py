"""`import atlas`, as a gateway with an empty store runs it."""

import os
import re
import time

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge.importers.atlas import listing
from spark_atlas_bridge.lineage.events import RenameColumn, Run
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store
from tests.destinations.atlas.test_folders import filled_by_the_first_release
from tests.scenarios import script, stores
from tests.support import atlas_server, atlas_users, hive_hook, values
from tests.support.atlas_fixtures import faked
from tests.support.atlas_view import AtlasView
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import Reply
from tests.support.sql_jobs import Jobs

JOBS = """
CREATE TABLE dw.t AS SELECT struct(md5(email) AS id, name, email) AS who
    FROM crm.people p JOIN crm.visits v ON p.id = v.id WHERE page = 'home';
CREATE VIEW dw.v AS SELECT * FROM dw.t;
INSERT OVERWRITE DIRECTORY 'LAKE/out' USING parquet SELECT who.email AS mail FROM dw.t;
CREATE TABLE dw.u AS SELECT mail FROM parquet.`LAKE/out`
"""


@pytest.fixture(scope="module")
def real_atlas_url():
    """An import lists all that a server has, so it is quicker to start an empty one."""
    if not os.environ.get("SAB_ATLAS_MODELS"):
        pytest.skip("a real Atlas needs SAB_ATLAS_MODELS")
    with atlas_server.started() as (url, _):
        yield url


@pytest.fixture
def gateway(atlas, cli):
    cli.environ |= atlas.environ
    return cli


@pytest.fixture
def jobs(atlas, tmp_path):
    return Jobs(atlas, tmp_path / "captured.db")


def only_fake(test):
    return pytest.mark.parametrize("atlas", ["fake"], indirect=True)(test)


def lineage_in(store):
    found = (process.lineage.as_json() for process in bridge.export(store=store))
    return sorted(found, key=repr)


def bearers(gateway, tag):
    with Store(gateway.store) as store:
        return {f"{each.dataset}.{each.column}".rstrip(".") for each in store.tags.bearers(tag)}


def fetched(atlas):
    """The names of the entities that were read in full since the last call."""
    replies = [r.reply.content.decode() for r in atlas.requests if "/entity/" in r.path]
    atlas.requests.clear()
    return set(re.findall(r'"qualifiedName": ?"([^"@]*)', "".join(replies)))


def hook_tables(atlas):
    hive_hook.create_table(atlas, "ods.a", ["email", "country", "ann@example.org"])
    hive_hook.create_table(atlas, "ods.b", ["low", "same"])
    hive_hook.create_table(atlas, "ods.c", ["low"])
    hive_hook.run_query(
        atlas,
        "insert into ods.b select concat(email, 'pepper'), * from ods.a where country = 'narnia'",
        ["ods.a"],
        "ods.b",
        {
            "low": (["ods.a.email"], "concat(email, 'pepper')"),
            "same": (["ods.a.ann@example.org"], ""),
        },
    )
    columns = {"low": (["ods.b.low"], "")}
    hive_hook.run_query(atlas, "insert into c select 4711", ["ods.b"], "ods.c", columns, "impala")


def test_our_lineage_comes_back_whole_and_answers_alike(atlas, gateway, jobs):
    jobs(JOBS)
    atlas.tag("crm.people.email", "PII")
    gateway("import", "atlas")
    assert lineage_in(gateway.store) == lineage_in(jobs.captured)
    assert any(each["fields"] and each["indirect"] for each in lineage_in(gateway.store))

    def answers(store, exposed):
        return (
            {(b.name, b.reason, b.job) for b in bridge.impact("crm.visits.page", store=store)},
            {step.name for step in bridge.downstream("crm.people.email", store=store)},
            {(each.name, each.state) for each in exposed},
        )

    expected = answers(jobs.captured, bridge.exposure("crm.people.email", store=jobs.captured))
    assert all(expected)
    assert answers(gateway.store, bridge.exposure(tag="PII", store=gateway.store)) == expected


def test_the_hooks_lineage_arrives_without_literals(atlas, gateway):
    hook_tables(atlas)
    atlas.tag("ods.a.ann@example.org", "PII")
    gateway("import", "atlas")
    assert gateway.edges() == {
        "ods.b.low <- ods.a.email",
        "ods.b.same <- ods.a.masked_1_of_1",
        "ods.c.low <- ods.b.low",
    }
    assert "ods.a.masked_1_of_1" in bearers(gateway, "PII")
    broken = gateway.json("impact", "ods.a.country", status=1)
    assert [(each["name"], each["job"]) for each in broken] == [
        ("ods.b", "hive"),
        ("ods.c", "impala"),
    ]
    assert not re.search(rb"pepper|narnia|select 4711|example\.org", gateway.store.read_bytes())


def test_a_rerun_reads_only_what_changed(atlas, gateway):
    hook_tables(atlas)
    atlas.tag("ods.a.email", "PII")
    atlas.tag("ods.c", "Contact", "PII")
    gateway("import", "atlas")
    assert bearers(gateway, "PII") == {"ods.a.email", "ods.c"}
    atlas.requests.clear()
    assert gateway.json("import", "atlas")[0]["changed"] == []
    since = (r.json["entityFilters"]["criterion"][0] for r in atlas.requests if r.method == "POST")
    assert "0" not in {each["attributeValue"] for each in since}  # so it lists nothing older
    assert not fetched(atlas)

    atlas.tag("ods.a.country", "PII")
    assert gateway.json("import", "atlas")[0]["changed"] == ["ods.a"]
    assert not {name for name in fetched(atlas) if name.startswith(("ods.b", "ods.c"))}
    assert bearers(gateway, "PII") == {"ods.a.email", "ods.a.country", "ods.c"}

    atlas.untag("ods.a.email", "PII")
    hive_hook.rename_table(atlas, "ods.a", "ods.z")
    (process,) = atlas.processes("ods.c")
    atlas.call("DELETE", "entity/bulk", params={"guid": process["guid"]})
    gateway("import", "atlas")
    assert gateway.edges() == {"ods.b.low <- ods.z.email", "ods.b.same <- ods.z.masked_1_of_1"}
    assert bearers(gateway, "PII") == {"ods.z.country", "ods.c"}
    assert "not in the store" in gateway("downstream", "ods.a", status=2).stderr


def test_rows_that_passed_through_a_table_which_the_hook_deleted_are_followed(atlas, gateway):
    hive_hook.create_table(atlas, "ods.a", ["x"])
    for source, target in ("ods.a", "ods.mid"), ("ods.mid", "ods.b"):
        hive_hook.create_table(atlas, target, ["x"])
        columns, at = {"x": ([f"{source}.x"], "")}, int(time.time() * 1000)
        hive_hook.run_query(atlas, "", [source], target, columns, at=at)
    time.sleep(0.01)
    atlas.delete("ods.mid")
    gateway("import", "atlas")
    assert gateway.edges() == {"ods.b.x <- ods.mid.x"}
    assert "ods.b.x" in {each["name"] for each in gateway.json("downstream", "ods.a.x")}
    states = {each["name"]: each["state"] for each in gateway.json("exposure", "ods.a.x")}
    assert states["ods.b.x"] == "readable"


@only_fake
def test_a_nightly_rerun_reads_no_column_lineage_and_ends_what_was_overwritten(
    atlas, gateway, jobs
):
    text = "CREATE TABLE dw.t AS SELECT {} AS v FROM crm.people"
    jobs(text.format("email"))
    gateway("import", "atlas")
    jobs(text.format("email"))
    atlas.requests.clear()
    gateway("import", "atlas")
    assert len([r for r in atlas.requests if "/entity/" in r.path]) == 1
    jobs("CREATE TABLE dw.t AS SELECT page AS v FROM crm.visits", "other")
    gateway("import", "atlas")
    assert gateway.edges() == {"dw.t.v <- crm.visits.page"}
    assert "dw.t.v" not in {each["name"] for each in gateway.json("exposure", "crm.people.email")}


@only_fake
def test_a_tag_on_a_table_is_followed_to_those_who_read_its_folder(atlas, gateway, jobs):
    jobs(
        """CREATE TABLE ods.files (email STRING) USING parquet LOCATION 'LAKE/files';
        CREATE TABLE dw.t AS SELECT email FROM parquet.`LAKE/files`"""
    )
    atlas.tag("ods.files.email", "PII")
    gateway("import", "atlas")
    assert "dw.t.email" in {each["name"] for each in gateway.json("exposure", "--tag", "PII")}


@only_fake
def test_a_column_that_a_hook_has_renamed_keeps_its_readers(atlas, gateway, jobs):
    jobs("CREATE TABLE dw.t AS SELECT email FROM crm.people")
    gateway("import", "atlas")
    table = {"typeName": "hive_table", "guid": atlas.get("crm.people")["guid"]}
    name = f"crm.people.mail@{atlas.cluster}"
    hive_hook.edit(
        atlas, atlas.get("crm.people.email"), {"table": table}, qualifiedName=name, name="mail"
    )
    gateway("import", "atlas")
    assert "dw.t.email <- crm.people.mail" in gateway.edges()


@only_fake
def test_a_process_too_wide_for_its_properties_loses_no_edge(atlas, gateway, jobs):
    names = [
        f"c{n}_{hash((n, 7)) % 26**6:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for n in range(2500)
    ]
    write = values.write("dw.wide", {name: f"ods.wide.{name[::-1]}" for name in names})
    jobs.deliver([write])
    (process,) = atlas.processes("dw.wide")
    assert len(repr(process["customAttributes"])) < 5000
    gateway("import", "atlas")
    assert gateway.edges() == values.edges([write.lineage])


@only_fake
def test_what_it_imports_is_never_sent(atlas, gateway, jobs):
    jobs(JOBS)
    hook_tables(atlas)
    atlas.requests.clear()
    gateway("import", "atlas")
    gateway("flush")
    assert all(r.method == "GET" or r.path.endswith("/search/basic") for r in atlas.requests)

    # The gateway's own jobs have the imported facts replayed, and move the imported flows.
    settings, later = atlas.settings(), Run("own", script.START + 10**6, True, "etl", "app")
    events = [
        values.truncate("dw.u", Run("own", 1, True, "etl", "app")),
        RenameColumn(later, values.dataset("ods.a"), "email", "mail"),
        values.rename("dw.t", "dw.moved", later),
    ]
    with Store(gateway.store) as store:
        stores.record(store, events, settings)
        sent = values.queued(store, *targets(settings))
    assert "dw.moved.who <- crm.people.email" in gateway.edges()
    assert sent
    assert not re.search("people|visits|'b'|who", repr(sent))


@only_fake
def test_what_the_first_release_sent_is_imported_and_every_question_takes_it(atlas, gateway):
    atlas.cluster = gateway.environ["SPARK_ATLAS_CLUSTER"] = "prod"
    filled_by_the_first_release(atlas)
    hook_tables(other := AtlasView(atlas.front, atlas.direct))
    gateway("import", "atlas")
    assert {"dw.daily.x <- ods.a.x", "dw.daily.y <- ods.a.y"} <= gateway.edges()
    assert not re.search(f"ods.b|{other.cluster}", gateway("export").stdout.replace("ods.b.", ""))
    for command in ("history", "upstream", "exposure"):
        assert gateway.json(command, "dw.daily")
    gateway("graph", "--output", gateway.store.with_suffix(".html"))


@only_fake
def test_filters_apply_and_a_changed_one_is_caught_up_with(atlas, gateway):
    hook_tables(atlas)
    atlas.tag("ods.a.email", "PII")
    gateway("import", "atlas", "--exclude", "ods.a")
    assert not re.search(rb'ods\.a|"a"|email', gateway.store.read_bytes())
    assert gateway.edges() == {"ods.c.low <- ods.b.low"}
    gateway("import", "atlas")
    gateway("import", "atlas", "--include", "ods.c")
    assert (len(gateway.edges()), bearers(gateway, "PII")) == (3, {"ods.a.email"})


@only_fake
def test_what_the_login_may_not_read_is_a_problem_until_it_may(atlas, gateway, jobs):
    jobs("CREATE TABLE dw.secret AS SELECT email FROM crm.people")
    for _ in range(2):
        said = gateway("import", "atlas", "--user", atlas_users.RESTRICTED, status=1).stderr
        assert "may not read" in said
    gateway("import", "atlas")
    assert gateway.edges() == {"dw.secret.email <- crm.people.email"}


@only_fake
def test_a_dry_run_and_a_wrong_cluster(atlas, gateway, jobs):
    jobs(JOBS)
    assert "would store dw.t" in gateway("import", "atlas", "--dry-run").stdout
    assert gateway.edges() == set()
    assert (
        "--source-tls does not"
        in gateway("import", "atlas", "--source-tls", "off", status=2).stderr
    )
    assert "Check --cluster" in gateway("import", "atlas", "--cluster", "typo", status=1).stderr


def test_small_pages_find_all(atlas, gateway, jobs, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 5)
    jobs(JOBS)
    gateway("import", "atlas")
    assert lineage_in(gateway.store) == lineage_in(jobs.captured)


def test_it_goes_on_wherever_it_was_stopped_and_notices_a_deletion_for_good(cli, tmp_path):
    fake, left = FakeAtlas(), [10**6]

    def failing(request):
        left[0] -= 1
        return fake(request) if left[0] >= 0 else Reply(400, {"errorCode": "ATLAS-400-00-01A"})

    with faked(failing) as atlas:
        (jobs := Jobs(atlas, tmp_path / "captured.db"))(JOBS)
        fake.largest_page = 5
        for allowed in range(1, 100, 3):
            left[0] = allowed
            if not bridge.import_("atlas", store=cli.store, **atlas.conf).report.problems:
                break
        assert allowed > 4
        assert lineage_in(cli.store) == lineage_in(jobs.captured)

        left[0] = 10**6
        fake.graph.purge(fake.graph.get(atlas.processes("dw.v")[0]["guid"]))
        assert not bridge.import_("atlas", store=cli.store, **atlas.conf).report.problems
        kept = [each for each in lineage_in(jobs.captured) if each["outputs"] != ["dw.v"]]
        assert lineage_in(cli.store) == kept
