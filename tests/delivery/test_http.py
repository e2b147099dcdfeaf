import ssl
import time
from base64 import b64decode
from email.utils import formatdate

import pytest
import trustme

from spark_atlas_bridge.delivery.http import HttpClient
from spark_atlas_bridge.delivery.logins import atlas_login
from spark_atlas_bridge.errors import (
    DeliveryError,
    Denied,
    LoginLapsed,
    ServerError,
    Unavailable,
    Unreachable,
)
from spark_atlas_bridge.settings import load
from tests.support.fake_http import CUT, HANG, RESET, FakeServer, Reply
from tests.support.loopback import closed_port


def get(url, **given):
    settings = load(given, {})
    client = HttpClient("Atlas", settings, atlas_login(settings))
    return client.request("GET", url)


def echo_login(request):
    return Reply(200, request.headers.get("Authorization", "").encode())


@pytest.mark.parametrize(
    ("status", "error"),
    [(401, LoginLapsed), (403, Denied), (302, Unavailable), (429, Unavailable), (500, ServerError)],
)
def test_replies_are_sorted_after_one_request(status, error):
    reply = Reply(status, b"<html>no</html>", {"Location": "/elsewhere"})
    with FakeServer(lambda _: reply) as server, pytest.raises(DeliveryError) as raised:
        get(server.url, user="etl", password="hunter2")
    assert (type(raised.value), len(server.requests)) == (error, 1)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [("7", 7, 7), (None, 50, 60), ("soon", 0, 0), ("-3", 0, 0), ("9" * 30, 600, 600)],
)
def test_retry_after(header, least, most):
    header = header or formatdate(time.time() + 60, usegmt=True)
    with (
        FakeServer(lambda _: Reply(503, b"", {"Retry-After": header})) as server,
        pytest.raises(Unavailable) as raised,
    ):
        get(server.url)
    assert least <= raised.value.retry_after <= most


@pytest.mark.parametrize("fault", [RESET, CUT, HANG])
def test_a_broken_exchange_is_worth_retrying(fault):
    with FakeServer(lambda _: Reply(200, b"a whole reply")) as server:
        server.inject(fault)
        with pytest.raises(Unavailable) as raised:
            get(server.url, requestTimeout="300ms")
    assert type(raised.value) is Unavailable


def test_a_refused_connection():
    with closed_port() as port, pytest.raises(Unreachable):
        get(f"http://127.0.0.1:{port}")


def test_a_password_file_is_sent_as_utf8(tmp_path):
    (tmp_path / "password").write_text("pâss:词\n", encoding="utf-8")
    with FakeServer(echo_login) as server:
        reply = get(server.url, user="etl", passwordFile=tmp_path / "password")
    assert b64decode(reply.text.removeprefix("Basic ")).decode() == "etl:pâss:词"


def test_a_token_file(tmp_path):
    (tmp_path / "token").write_text("abc.def\r\n")
    with FakeServer(echo_login) as server:
        assert get(server.url, tokenFile=tmp_path / "token").text == "Bearer abc.def"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"token": "hunter2\nX-Other: 1"}, "not one word"),
        ({"user": "etl"}, "has no password"),
        ({"user": "etl", "passwordFile": "absent.txt"}, "Cannot read absent.txt"),
    ],
)
def test_a_login_that_cannot_be_sent(given, message):
    with FakeServer(echo_login) as server, pytest.raises(Denied, match=message) as raised:
        get(server.url, **given)
    assert "hunter2" not in str(raised.value)


def test_each_server_is_reached_as_the_proxy_variables_say(monkeypatch):
    client = HttpClient("Atlas", load({}, {}), atlas_login(load({}, {})))
    with FakeServer(echo_login) as proxy, FakeServer(echo_login) as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        by_name = server.url.replace("127.0.0.1", "localhost")
        for url in [server.url, by_name] * 2:
            client.request("GET", url)
    assert (len(proxy.requests), len(server.requests)) == (2, 2)


def test_no_login_is_borrowed_from_netrc(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login admin password admin")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with FakeServer(echo_login) as server:
        assert get(server.url).text == ""


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    ca, folder = trustme.CA(), tmp_path_factory.mktemp("tls")
    ca.cert_pem.write_to_path(folder / "ca.pem")
    client = ca.issue_cert("etl.example")
    client.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    client.private_key_pem.write_to_path(folder / "key.pem")
    return ca, folder


def tls(ca, host="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert(host).configure_cert(context)
    return context


def test_a_private_ca_must_be_named(authority):
    ca, folder = authority
    with FakeServer(echo_login, tls(ca)) as server:
        with pytest.raises(Denied, match=r"not trusted.*caFile"):
            get(server.url)
        assert get(server.url, caFile=folder / "ca.pem").ok


def test_a_certificate_for_another_host_is_refused(authority):
    ca, folder = authority
    with (
        FakeServer(echo_login, tls(ca, "other.example")) as server,
        pytest.raises(Denied, match="host"),
    ):
        get(server.url, caFile=folder / "ca.pem")


def test_a_client_certificate(authority):
    ca, folder = authority
    context = tls(ca)
    ca.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    trust = {"caFile": folder / "ca.pem"}
    with FakeServer(echo_login, context) as server:
        with pytest.raises(DeliveryError):
            get(server.url, **trust)
        assert get(server.url, certFile=folder / "cert.pem", keyFile=folder / "key.pem", **trust).ok
