"""A table that Purview or OpenMetadata forbids holds up no other."""

import pytest

from spark_atlas_bridge import destinations, settings
from spark_atlas_bridge.settings.routing import Route
from spark_atlas_bridge.store import Store
from tests.support.fake_http import Reply
from tests.support.values import write

REFUSALS = {
    "purview": {"error": {"code": "Unauthorized", "message": "Not authorized to access account"}},
    "openmetadata": {
        "code": 403,
        "message": "Principal: CatalogPrincipal{name='bot'} operations [ViewAll] not allowed",
    },
}


@pytest.fixture
def send(catalog, tmp_path):
    """Returns how many changes are pending, and the datasets of those that are set aside."""
    loaded = settings.load(catalog.fake.conf | {"store": tmp_path / "store.db"}, environ={})

    def send(*changes):
        with Store.open(loaded) as store:
            store.commit(changes, Route.of(loaded))
            destinations.deliver(store, loaded)
            return store.outbox.backlogs()[0].pending, [r.dataset for r in store.outbox.refusals()]

    return send


def forbid(catalog, when):
    catalog.server.inject(Reply(403, REFUSALS[catalog.kind]), times=None, when=when)


@pytest.mark.parametrize("part", ["target", "body"])
def test_nine_tables_in_ten_arrive(catalog, send, part):
    forbid(catalog, lambda request: "secret" in str(getattr(request, part)))
    names = ["dw.secret", *(f"dw.t{number}" for number in range(9))]
    assert send(*(write(name, {"x": "ods.a.x"}) for name in names)) == (0, ["dw.secret"])
    assert catalog.tables() == {f"{name} <- ods.a" for name in names[1:]}


def test_a_write_arrives_without_a_forbidden_input_and_is_completed_later(catalog, send):
    forbid(catalog, lambda request: "secret" in request.target)
    change = write("dw.t", {"x": "hr.secret.x ods.a.x"})
    assert send(change) == (0, ["dw.t"])
    assert catalog.columns() == {"dw.t.x <- ods.a.x"}
    catalog.server.heal()
    assert send(change) == (0, [])
    assert catalog.columns() == {"dw.t.x <- ods.a.x", "dw.t.x <- hr.secret.x"}


def test_a_403_for_every_request_leaves_all_pending(catalog, send, caplog):
    forbid(catalog, lambda _: True)
    assert send(*(write(f"dw.t{number}", {"x": "ods.a.x"}) for number in range(20))) == (20, [])
    assert (len(catalog.server.requests), len(caplog.records)) == (2, 1)


def test_a_login_that_may_not_make_our_types_leaves_all_pending(purview, tmp_path):
    forbid(purview, lambda request: request.path.endswith("/typedefs"))
    loaded = settings.load(purview.fake.conf | {"store": tmp_path / "store.db"}, environ={})
    with Store.open(loaded) as store:
        store.commit([write("dw.t", {"x": "ods.a.x"})], Route.of(loaded))
        assert not destinations.deliver(store, loaded)
        assert store.outbox.refusals() == []
