"""SPNEGO between a real KDC and a real Atlas."""

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from spark_atlas_bridge.errors import Denied
from tests.support import atlas_server, kdc
from tests.support.atlas_fixtures import proxied
from tests.support.values import write

pytestmark = pytest.mark.servers


def test_with_a_ticket_and_without(tmp_path, monkeypatch):
    with (
        kdc.running(tmp_path, atlas_server.USER) as variables,
        atlas_server.started(kerberos=variables) as (url, _),
        proxied(url) as atlas,
    ):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        login = {"url": url.replace("127.0.0.1", "localhost"), "user": "", "password": ""}
        # Twice, since a server refuses a token that it has seen before.
        for table in "dw.t", "dw.u":
            destination = connect(atlas.settings(**login, kerberos="true"))
            destination.deliver([write(table, {"x": "ods.a.x"})])
            assert atlas.column_edges(table) == {("ods.a.x", f"{table}.x")}
        assert all(finding.ok for finding in destination.check())

        with pytest.raises(Denied, match=r"did not accept the login.*kerberos=true"):
            connect(atlas.settings(**login)).deliver([write("dw.v", {})])
        (tmp_path / "tickets").unlink()
        with pytest.raises(Denied, match=r"No Kerberos ticket.*kinit"):
            destination.deliver([write("dw.v", {})])
