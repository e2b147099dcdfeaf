"""Starts the collector, and stops it cleanly."""

from __future__ import annotations

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from spark_atlas_bridge.api.arguments import settings_without
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.runtime.spool_folders import is_remote
from spark_atlas_bridge.server import logs
from spark_atlas_bridge.server.app import Application
from spark_atlas_bridge.server.collector import Collector
from spark_atlas_bridge.server.gate import Gate, is_loopback
from spark_atlas_bridge.server.logs import log
from spark_atlas_bridge.settings import Settings
from spark_atlas_bridge.settings.routing import targets
from spark_atlas_bridge.store import Store

_LOCAL_SPOOL_SECONDS = 5.0
_REMOTE_SPOOL_SECONDS = 60.0  # each turn starts a JVM
_IDLE_SECONDS = 75  # a driver's connection outlasts the pause between its heartbeats
_HEAD_SECONDS = 20
_LAST_REQUESTS_SECONDS = 10
_LOCK_SECONDS = 2.0  # a collector that was just killed may not have gone yet
_SWITCH_SECONDS = 0.0005  # or a long question would hold up each step of every post


class Options(NamedTuple):
    host: str
    port: int
    write_token_file: str
    read_token_file: str
    tls_cert_file: str
    tls_key_file: str
    allow_host: Sequence[str]
    spool_every: float | None
    rate: int


class _Protocol(H11Protocol):
    """Closes a connection that never finishes its first request's head."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._impatience = self.loop.call_later(
            _HEAD_SECONDS, lambda: self.cycle or transport.close()
        )

    def connection_lost(self, exc: Exception | None) -> None:
        self._impatience.cancel()
        super().connection_lost(exc)


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Uvicorn's own would raise the signal again, before we have delivered."""
        return nullcontext()


def serve(options: Options, given: Mapping[str, object]) -> None:
    """Returns after SIGTERM or SIGINT."""
    settings = settings_without((), given)
    gate = Gate(options.host, options.write_token_file, options.read_token_file, options.allow_host)
    logs.start()
    _allow_many_connections()
    with _listening(options) as listener, _own_store(settings) as path:
        settings = replace(settings, store=path, collector="")
        asyncio.run(_run(options, settings, gate, listener))


async def _run(options: Options, settings: Settings, gate: Gate, listener: socket.socket) -> None:
    usual = _REMOTE_SPOOL_SECONDS if is_remote(settings) else _LOCAL_SPOOL_SECONDS
    collector = Collector(settings, gate, options.rate, options.spool_every or usual)
    server = _Server(_config(options, Application(collector)))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, setattr, server, "should_exit", True)
    async with collector.running():
        gc.freeze()
        sys.setswitchinterval(_SWITCH_SECONDS)
        listener.listen(server.config.backlog)
        _greet(options, settings, listener)
        await server.serve([listener])
    log.info("Stopped.")


def _config(options: Options, application: Application) -> uvicorn.Config:
    if options.tls_key_file and not options.tls_cert_file:
        raise UsageError("A key needs its certificate. Give --tls-cert-file.")
    config = uvicorn.Config(
        application,
        http=_Protocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
        ssl_certfile=options.tls_cert_file or None,
        ssl_keyfile=options.tls_key_file or None,
        ssl_keyfile_password=" ",  # or OpenSSL would wait for one at the terminal
        ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
    )
    try:
        config.load()
    except OSError as error:
        raise UsageError(
            f"Cannot serve TLS: {error.strerror}. --tls-cert-file and --tls-key-file must be "
            "PEM files that belong together, and the key must not be encrypted."
        ) from None
    return config


def _greet(options: Options, settings: Settings, listener: socket.socket) -> None:
    host = f"[{options.host}]" if ":" in options.host else options.host
    scheme = "https" if options.tls_cert_file else "http"
    ours = ", ".join(map(str, targets(settings)))
    log.info(
        "The store is %s. %s",
        settings.store,
        f"Delivering to {ours}." if ours else "No destination is set.",
    )
    if not options.read_token_file:
        log.warning("There are no tokens, so every user of this machine may read and write.")
    if scheme == "http" and not is_loopback(options.host):
        log.warning("Without TLS here or at a proxy, tokens travel in clear, and jobs send no SQL.")
    log.info("Listening on %s://%s:%d", scheme, host, listener.getsockname()[1])


@contextmanager
def _listening(options: Options) -> Iterator[socket.socket]:
    """Bound, but until it listens a driver is turned away at once and does not wait."""
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    # With its protocol named, asyncio turns Nagle's delay off on each connection.
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((options.host, options.port))
        except OSError as error:
            raise BridgeError(
                f"Cannot listen on {options.host}, port {options.port}: {error.strerror}. "
                "Choose another --host or --port."
            ) from None
        yield listener


@contextmanager
def _own_store(settings: Settings) -> Iterator[str]:
    with Store.open(settings) as store, store.database.lock("collector", _LOCK_SECONDS) as is_ours:
        database = store.database
        if not is_ours:
            raise BridgeError(f"Another collector has {database.path}. Stop it, or give --store.")
        with database.logging_ahead() as is_quick:
            if not is_quick:
                log.warning("The store is on a shared disk, so questions and records take turns.")
            with database.transaction():
                store.senders.excuse()
            yield str(database.path)


def _allow_many_connections() -> None:
    import resource

    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
