"""Tokens, the browser's session, and other sites' pages."""

import re

import pytest
import requests

from spark_atlas_bridge.api.remote import QUESTIONS
from tests.support.collector import READ_TOKEN, WRITE_TOKEN, body

STATUS = "/api/v1/status"


def signed_in(collector, token=READ_TOKEN):
    with requests.Session() as browser:
        browser.trust_env = False
        headers = {"Authorization": f"Bearer {token}"}
        reply = browser.post(f"{collector.url}/api/v1/session", headers=headers)
    return reply, {"Cookie": reply.headers.get("Set-Cookie", "").partition(";")[0]}


def test_each_token_opens_only_its_own_routes(collector):
    for name in QUESTIONS:
        for token, status in [(None, 401), (READ_TOKEN[:-1], 401), ("é", 401), (WRITE_TOKEN, 403)]:
            assert collector.request("GET", f"/api/v1/{name}", token).status_code == status
    for token, status in [(None, 401), (READ_TOKEN, 403)]:
        assert collector.post(body([]), token).status_code == status
        assert collector.request("POST", "/api/v1/link", token, json={}).status_code == status
    assert collector.request("GET", f"{STATUS}?token={READ_TOKEN}").status_code == 401


def test_health_and_metrics_are_open_and_name_nothing(collector, site_atlas, own):
    collector.take([], own, own, {"spark.atlas.job": own})
    assert collector.request("GET", "/health", headers={"Host": "any"}).json()["status"] == "ok"
    text = collector.request("GET", "/metrics").text
    samples = [line for line in text.splitlines() if not line.startswith("#")]
    assert all(re.fullmatch(r'spark_atlas_bridge_\w+(\{.*"\})? \d+', each) for each in samples)
    assert len({each.rpartition(" ")[0] for each in samples}) == len(samples) > 20
    assert own not in text
    assert site_atlas.front.url not in text


def test_a_session_only_reads_and_holds_no_token(collector):
    assert signed_in(collector, WRITE_TOKEN)[0].status_code == 403
    reply, cookie = signed_in(collector)
    assert {"HttpOnly", "SameSite=strict"} <= set(reply.headers["Set-Cookie"].split("; "))
    assert READ_TOKEN not in cookie["Cookie"]
    assert collector.request("GET", STATUS, headers=cookie).status_code == 200
    assert collector.post(body([]), None, cookie).status_code == 403
    assert collector.request("POST", "/api/v1/session", headers=cookie).status_code == 401
    prolonged = {"Cookie": cookie["Cookie"].replace("=", "=9")}
    assert collector.request("GET", STATUS, headers=prolonged).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Host": "rebound.test", "Sec-Fetch-Site": "same-origin"}, 421),
        ({"Host": "127.0.0.1.rebound.test"}, 421),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "Lineage.test:443"}, 200),
        ({"Origin": "https://lineage.test"}, 200),
    ],
)
def test_only_our_own_page_may_use_a_session(collector, headers, status):
    reply = collector.request("GET", STATUS, headers=signed_in(collector)[1] | headers)
    assert reply.status_code == status
    assert not any(name.lower().startswith("access-control") for name in reply.headers)
    assert reply.headers["Cache-Control"] == "no-store"


def test_a_client_with_a_token_may_use_any_name(collector):
    assert collector.post(body([], probe=True), headers={"Host": "lineage.svc"}).ok


def test_a_token_rotates_with_no_restart_and_takes_its_sessions_along(collector):
    old, new = signed_in(collector)[1], "read-0123456789abcdef"
    try:
        collector.read_token_file.write_text(f"\ufeff{new}\r\n\r\n{READ_TOKEN}\r\n")
        assert all(collector.request("GET", STATUS, each).ok for each in (new, READ_TOKEN))
        collector.read_token_file.write_text(new)
        assert collector.request("GET", STATUS, READ_TOKEN).status_code == 401
        assert collector.request("GET", STATUS, headers=old).status_code == 401
        collector.read_token_file.write_text("")
        assert (
            collector.request("GET", STATUS, headers={"Authorization": "Bearer"}).status_code == 401
        )
    finally:
        collector.read_token_file.write_text(READ_TOKEN)
