"""Kerberos tokens from the listener, whose part these tests play."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spark_atlas_bridge.delivery import kerberos
from spark_atlas_bridge.errors import Denied, LoginLapsed
from spark_atlas_bridge.runtime.channel import Channel
from tests.runtime.test_worker import WRITE, worker


@pytest.fixture
def talk(monkeypatch):
    """A channel, what the listener writes to it, and what the listener reads."""
    monkeypatch.setattr("threading.Timer.start", lambda _: None)  # it would end this process
    (requests, said), (heard, replies) = os.pipe(), os.pipe()
    with (
        os.fdopen(requests, "rb") as requests,
        os.fdopen(replies, "wb") as replies,
        os.fdopen(said, "wb", buffering=0) as said,
        os.fdopen(heard) as heard,
    ):
        channel = Channel(requests, replies)
        channel.listen(1)
        yield channel, said, heard
        said.close()
        assert channel.receive(30).name == "close"


def test_an_answer_that_comes_late_is_not_taken_for_the_next(talk):
    channel, said, heard = talk
    with pytest.raises(LoginLapsed, match="did not answer in time"):
        channel.kerberos_token("a", 0)
    with ThreadPoolExecutor() as pool:
        token = pool.submit(channel.kerberos_token, "b", 30)
        assert [heard.readline(), heard.readline()] == ["@token 0 a @\n", "@token 1 b @\n"]
        said.write(b"token 0 granted OLD\ntoken 1 granted NEW\n")
        assert token.result() == "NEW"


def test_nobody_waits_for_a_jvm_that_has_ended(talk):
    channel, said, heard = talk
    with ThreadPoolExecutor() as pool:
        token = pool.submit(channel.kerberos_token, "a", 600)
        heard.readline()
        said.close()
        with pytest.raises(LoginLapsed, match="it has ended"):
            token.result(30)
    with pytest.raises(LoginLapsed, match="it has ended"):
        channel.kerberos_token("a", 600)


def test_the_next_source_is_tried_and_is_then_asked_first(monkeypatch):
    asked = []

    def jvm(host):
        asked.append(host)
        raise LoginLapsed("No.")

    monkeypatch.setattr(kerberos, "_sources", [jvm, lambda host: f"for {host}"])
    tokens = kerberos.Tokens()
    assert ([tokens.make("a"), tokens.make("b")], asked) == (["for a", "for b"], ["a"])


def test_a_command_without_gssapi_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "gssapi", None)
    with pytest.raises(Denied, match=r"gssapi.*`kerberos` extra"):
        kerberos.Tokens().make("localhost")


def test_a_driver_with_no_login_says_why_and_spools(tmp_path, fake_atlas):
    conf = {"spark.atlas.url": fake_atlas.url, "spark.atlas.kerberos": "true"}
    with worker(tmp_path, conf, flags=["-S"]) as talk:
        talk.ask(f"record {WRITE}")
        kind, text = talk.ask(f"close {int(time.time() + 60) * 1000} true")
        assert (kind, text) == ("token", "0 127.0.0.1")
        while kind == "token":
            kind, text = talk.ask(f"token {text.split()[0]} denied Client not found")
    assert json.loads(text.split("\t")[0])["pending"] == 1
    (warning,) = talk.warnings
    assert "Client not found" in warning
    assert "--keytab" in warning
    assert "daily_sales" in str(talk.undelivered)
    assert fake_atlas.requests == []
