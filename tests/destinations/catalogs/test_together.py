"""Atlas, Purview and OpenMetadata at once, through the pipeline that a worker runs."""

import contextlib
import logging
import time

import pytest

from spark_atlas_bridge import settings
from spark_atlas_bridge.runtime.pipeline import Pipeline
from tests.support import fake_openmetadata, fake_purview
from tests.support.fake_http import HANG
from tests.support.values import write

KINDS = ["atlas", "purview", "openmetadata"]
WRITES = [write(f"dw.t{n}", {"x": "ods.a.x"}) for n in range(3)]
SECRETS = fake_openmetadata.TOKEN, fake_purview.SECRET


@pytest.fixture
def servers(fake_atlas, purview, openmetadata):
    return dict(zip(KINDS, (fake_atlas.front, purview.server, openmetadata.server), strict=True))


@pytest.fixture
def start(fake_atlas, purview, openmetadata, tmp_path):
    conf = fake_atlas.conf | purview.fake.conf | openmetadata.fake.conf
    with contextlib.ExitStack() as stack:

        def start_pipeline(**changed):
            loaded = settings.load(conf | {"store": tmp_path / "store.db"} | changed, environ={})
            pipeline = Pipeline(loaded, "app")
            stack.callback(pipeline.store.close)
            stack.callback(pipeline.close, 0)
            return pipeline

        yield start_pipeline


def await_pending(pipeline, expected):
    deadline = time.monotonic() + 30
    while True:
        pending = {b.target.kind: b.pending for b in pipeline.store.outbox.backlogs() if b.pending}
        if pending == expected or time.monotonic() > deadline:
            return pending
        time.sleep(0.01)


@pytest.mark.parametrize("silent", KINDS)
def test_a_silent_destination_delays_no_other(start, servers, silent):
    servers[silent].inject(HANG, times=None)
    pipeline = start(requestTimeout="10m")
    for change in WRITES:
        pipeline.accept([change])
    assert await_pending(pipeline, {silent: 3}) == {silent: 3}
    assert pipeline.summary().pending == 3


@pytest.mark.parametrize("down", KINDS)
def test_each_keeps_its_own_progress(start, servers, down, fake_atlas, purview, openmetadata):
    pipeline = start()
    with servers[down].down():
        pipeline.accept(WRITES)
        assert await_pending(pipeline, {down: 3}) == {down: 3}
        assert len(pipeline.undelivered(exact=True).lines) == 3
    for server in servers.values():
        server.requests.clear()
    assert pipeline.flush(30)
    assert [kind for kind, server in servers.items() if server.requests] == [down]
    assert pipeline.summary().delivered == 3
    assert fake_atlas.table_edges("ods.a") == {("ods.a", f"dw.t{n}") for n in range(3)}
    assert len(purview.columns()) == len(openmetadata.columns()) == 3


def test_a_refused_change_is_set_aside_only_where_it_was_refused(start, purview, openmetadata):
    purview.server.inject(400, times=None, when=lambda request: b"dw.t1" in request.body)
    pipeline = start()
    pipeline.accept(WRITES)
    pipeline.flush(30)
    assert (len(purview.tables()), len(openmetadata.tables())) == (2, 3)
    assert [(r.target.kind, r.dataset) for r in pipeline.store.outbox.refusals()] == [
        ("purview", "dw.t1")
    ]


@pytest.mark.parametrize("fault", [None, 400, 401, 403, 500, 302])
def test_no_secret_is_echoed_or_sent_elsewhere(start, servers, purview, fault, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    for kind in KINDS[1:] if fault else ():
        servers[kind].inject(fault, times=None)
    pipeline = start()
    pipeline.accept(WRITES)
    pipeline.flush(1 if fault else 30)
    shown = [caplog.text, str(pipeline.summary()), *pipeline.undelivered(exact=True).lines]
    shown += [file.read_bytes().decode("latin-1") for file in tmp_path.glob("store.db*")]
    assert bool(fault) == any(record.levelno == logging.WARNING for record in caplog.records)
    tokens = purview.fake.entra.tokens
    assert tokens
    assert [secret for secret in (*SECRETS, *tokens) if secret in "".join(shown)] == []

    logins = {
        kind: {request.headers["Authorization"].split()[1] for request in server.requests}
        for kind, server in servers.items()
    }
    assert logins["openmetadata"] == {fake_openmetadata.TOKEN}
    assert logins["purview"] <= set(tokens)
    assert logins["atlas"].isdisjoint({*SECRETS, *tokens})
