import uuid

import pytest

import spark_atlas_bridge as bridge
from spark_atlas_bridge import destinations
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset
from spark_atlas_bridge.settings.routing import targets
from tests.support.values import dataset, run, write
from tests.support.warehouse import stored


def described(name, *columns):
    return Describe(run(), Dataset(dataset(name), tuple(Column(each, "int") for each in columns)))


TABLES = (described("a.t", "id", "x"), described("b.t", "id", "y"), described("c.t", "id", "z"))


@pytest.fixture(autouse=True)
def _tables(cli):
    stored(cli.store, *TABLES)


@pytest.mark.parametrize("sources", ["--from a.t B.T", "--from=a.t b.t", "--from a.t --from b.t"])
def test_a_link_joins_the_graph_and_repeating_it_changes_nothing(cli, sources):
    arguments = (
        "link",
        *sources.split(),
        "--to",
        "c.t",
        "--column",
        "Z=x, y",
        "--column",
        "id=b.t.id",
    )
    assert cli(*arguments).stdout == "Linked a.t, b.t to c.t, with 2 columns.\n"
    assert cli.edges() == {"c.t.z <- a.t.x", "c.t.z <- b.t.y", "c.t.id <- b.t.id"}
    before = cli.json("export"), bridge.why("c.t", store=cli.store)
    cli(*arguments)
    assert (cli.json("export"), bridge.why("c.t", store=cli.store)) == before
    assert [each["operation"] for each in before[0]] == ["LINK"]


def test_columns_with_capitals_can_be_linked(cli):
    stored(cli.store, described("d.people", "EMail"), described("d.out", "Contact"))
    cli("link", "--from", "d.people", "--to", "d.out", "--column", "Contact=EMail")
    assert cli.edges() == {"d.out.contact <- d.people.email"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--from a.tt --to c.t", "a.tt is not in the store"),
        ("--from a.t --to nowhere.else", "nowhere.else is not in the store"),
        ("--from a.t@elsewhere --to c.t", "a.t@elsewhere is not in the store"),
        ("--from a.t.x --to c.t.z", "a.t.x is a column"),
        ("--from a.t --to A.T", "both ends"),
        ("--from a.t --to b.t --to c.t", "one --to"),
        ("--from a.t --to b.t c.t", "extra argument"),
        ("--from a.t --to c.t --column z", "TARGET=SOURCE"),
        ("--from a.t --to c.t --column z=", "no column ''"),
        ("--from a.t --to c.t --column x=z", "no column 'x' in c.t"),
        ("--from a.t b.t --to c.t --column z=id", "Write it as a.t.id"),
        ("--from a.t --to c.t --exclude c.*", "matches spark.atlas.exclude"),
    ],
)
def test_a_mistake_is_named_and_records_nothing(cli, arguments, message):
    assert message in cli("link", *arguments.split(), status=2).stderr
    assert cli.json("export") == []


def test_a_process_that_has_run_keeps_its_job_and_gains_the_columns(cli):
    stored(cli.store, write("c.t", {"id": "a.t.id"}, run(0), sql="INSERT ..."))
    bridge.link("a.t", "c.t", {"z": "x"}, kind="copy", store=cli.store)
    (process,) = cli.json("export")
    assert (process["job"], process["operation"]) == ("nightly", "INSERT")
    assert cli.edges() == {"c.t.id <- a.t.id", "c.t.z <- a.t.x"}


def test_ends_that_only_atlas_knows(cli, atlas):
    settings = atlas.settings()
    others = [described(f"far.{name}", "id", name) for name in ("guid", "qualified", "plain")]
    destinations.connect(targets(settings)[0], settings).deliver(others)
    cli.environ = atlas.environ
    sources = (atlas.get("far.guid")["guid"], f"far.qualified@{atlas.cluster}", "FAR.plain")
    arguments = ("link", "--from", *sources, "--to", "c.t", "--column", "z=guid,plain")

    missing = str(uuid.uuid4())
    assert missing in cli("link", "--from", missing, "--to", "c.t", status=2).stderr
    assert "Did you mean guid?" in cli(*arguments[:-1], "z=guidd", status=2).stderr
    cli(*arguments)
    assert atlas.table_edges("c.t") == {(str(each.dataset.id), "c.t") for each in others}
    assert atlas.column_edges("c.t") == {("far.guid.guid", "c.t.z"), ("far.plain.plain", "c.t.z")}
    changes = atlas.mutated("CREATE"), atlas.mutated("UPDATE")
    cli(*arguments)
    assert (atlas.mutated("CREATE"), atlas.mutated("UPDATE")) == changes


def test_with_atlas_down_the_link_is_kept_and_the_status_is_1(cli, fake_atlas):
    cli.environ = fake_atlas.environ
    with fake_atlas.front.down():
        cli("link", "--from", "a.t", "--to", "c.t", status=1)
        assert "cannot be reached" in cli("link", "--from", "x.y", "--to", "c.t", status=1).stderr
    cli("flush")
    assert fake_atlas.table_edges("c.t") == {("a.t", "c.t")}
