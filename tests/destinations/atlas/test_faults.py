"""Each way that a server fails becomes the error that tells the sender what to do."""

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.errors import Denied, Refused, ServerError, Unavailable, Unreachable
from tests.support import hive_hook, loopback
from tests.support.atlas_fixtures import faked
from tests.support.fake_atlas import FakeAtlas
from tests.support.fake_http import CUT, RESET, FakeServer, Reply
from tests.support.values import write

WIDE = {f"c{n}": f"ods.a.c{n}" for n in range(120)}
WIDE_EDGES = {(source, f"dw.t.{name}") for name, source in WIDE.items()}
SMALL = [write("dw.t", {"x": "ods.a.x"})]


def is_post(request):
    return request.method == "POST"


def coded(status, code):
    return Reply(status, {"errorCode": f"ATLAS-{status}-00-{code}", "errorMessage": "the reason"})


@pytest.mark.parametrize(
    ("reply", "error", "text"),
    [
        (coded(404, "007"), Refused, "ATLAS-404-00-007 the reason"),
        (coded(400, "01A"), Refused, "the reason"),
        (coded(400, "014"), Refused, "lacks a type"),
        (coded(404, "00A"), Refused, "ATLAS-404-00-00A"),
        (coded(403, "001"), Denied, "permission"),
        (coded(409, "004"), ServerError, "conflict"),
        (Reply(500, b"There was an error processing your request."), ServerError, "500"),
        (Reply(413), Refused, "Raise its limit"),
        (Reply(404, b"<html>"), Denied, "spark.atlas.url"),
        (Reply(200, b"<html>Sign in</html>"), Denied, "spark.atlas.url"),
        (Reply(503), Unavailable, "503"),
    ],
)
def test_errors_are_classed_by_code_rather_than_status(fake_atlas, reply, error, text):
    fake_atlas.front.inject(reply, times=None, when=is_post)
    with pytest.raises(error, match=text) as raised:
        connect(fake_atlas.settings()).deliver(SMALL)
    assert isinstance(raised.value, ServerError) == (error is ServerError)


def test_a_table_deleted_between_two_requests_is_made_again(fake_atlas):
    hive_hook.create_table(fake_atlas, "ods.a", ["x"])

    def delete_first(request):
        if is_post(request) and len(fake_atlas.names("hive_table", deleted=True)) == 1:
            fake_atlas.delete("ods.a")

    fake_atlas.front.inject(RESET, when=delete_first)
    connect(fake_atlas.settings()).deliver(SMALL)
    assert fake_atlas.column_edges("dw.t") == {("ods.a.x", "dw.t.x")}


def test_a_size_limit_splits_the_request(fake_atlas):
    fake_atlas.front.inject(413, times=None, when=lambda request: len(request.body) > 40_000)
    connect(fake_atlas.settings()).deliver([write("dw.t", WIDE, sql="x" * 5_000_000)])
    assert fake_atlas.column_edges("dw.t") == WIDE_EDGES
    assert any(request.reply.status == 413 for request in fake_atlas.requests)


@pytest.mark.parametrize("fault", [CUT, RESET])
@pytest.mark.parametrize("failing_post", range(1, 6))
def test_a_delivery_broken_off_anywhere_is_finished_by_repeating_it(
    fake_atlas, fault, failing_post
):
    atlas = fake_atlas
    atlas.front.inject(fault, when=lambda _: sum(map(is_post, atlas.requests)) == failing_post)
    with pytest.raises(Unavailable):
        connect(atlas.settings()).deliver([write("dw.t", WIDE)])
    connect(atlas.settings()).deliver([write("dw.t", WIDE)])
    assert len(atlas.names("Process", deleted=True)) == len(WIDE) + 1
    assert len(atlas.names("hive_column", deleted=True)) == 2 * len(WIDE)


def test_lookups_fit_in_a_url(fake_atlas):
    changes = [write(f"dw.{'t' * 100}{n}", {"x": "ods.a.x"}) for n in range(200)]
    connect(fake_atlas.settings()).deliver(changes)
    assert len(fake_atlas.names("spark_process")) == 200
    assert max(len(request.target) for request in fake_atlas.requests) < 6_200


@pytest.mark.parametrize("status", [302, 307, 503])
def test_the_active_server_of_a_list_is_found_and_remembered(fake_atlas, status):
    with (
        loopback.closed_port() as port,
        FakeServer(lambda _: Reply(status, headers={"Location": fake_atlas.url})) as passive,
    ):
        urls = f"http://127.0.0.1:{port},{passive.url},{fake_atlas.url}"
        destination = connect(fake_atlas.settings(url=urls))
        destination.deliver(SMALL)
        assert len(passive.requests) == 1
        with fake_atlas.front.down(), pytest.raises(Unavailable) as raised:
            destination.deliver(SMALL)
    assert not isinstance(raised.value, Unreachable)  # a passive server may yet take over
    assert fake_atlas.table_edges("dw.t") == {("ods.a", "dw.t")}


def findings(settings):
    return {each.subject: (each.ok, each.detail) for each in connect(settings).check()}


def failure(settings):
    [(subject, detail)] = [(key, text) for key, (ok, text) in findings(settings).items() if not ok]
    return f"{subject}: {detail}"


def test_check_passes_where_the_cluster_is_known(atlas):
    hive_hook.create_table(atlas, "ods.a", ["x"])
    assert [ok for ok, _ in findings(atlas.settings()).values()] == [True] * 4


def test_check_names_a_wrong_cluster_login_or_address(atlas):
    hive_hook.create_table(atlas, "ods.a", ["x"])
    assert "set spark.atlas.cluster" in failure(atlas.settings(cluster=atlas.cluster.upper()))
    assert failure(atlas.settings(password="wrong")).startswith("Atlas login")
    assert failure(atlas.settings(user="")).startswith("Atlas login")
    assert failure(atlas.settings(url=f"{atlas.url}/api/atlas")).startswith("Atlas address")
    with atlas.front.down():
        assert "cannot be reached" in failure(atlas.settings())


def test_check_tells_types_that_are_needed_from_those_that_are_not():
    with faked(FakeAtlas(["hive_storagedesc"])) as atlas:
        assert "lacks hive_storagedesc" in failure(atlas.settings())
    with faked(FakeAtlas(["spark_process"])) as atlas:
        assert findings(atlas.settings())["Atlas types"] == (
            True,
            "Atlas lacks spark_process, so plain Process is used.",
        )
