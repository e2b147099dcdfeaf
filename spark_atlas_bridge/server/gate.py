"""Who may do what: tokens, the browser's session, and requests that another site's page made."""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import re
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.server.logs import log
from spark_atlas_bridge.server.refusal import Refusal
from spark_atlas_bridge.settings import secret

_COOKIE = "spark_atlas_bridge_session"
_SESSION_SECONDS = 12 * 3600
_SHORTEST_ON_A_NETWORK = 16
_MAKE_ONE = "Make one with `openssl rand -hex 32`."


class Role(Enum):
    READ = "read"
    WRITE = "write"


class _Tokens:
    """One a line, so that an old one can outlive a rotation. The file is reread as it changes."""

    def __init__(self, file: str, shortest: int) -> None:
        self._file = file
        self._shortest = shortest
        self._version = self._stat()
        self._digests = self._read()

    def digests(self) -> list[bytes]:
        if (version := self._stat()) != self._version:
            self._version = version
            try:
                self._digests = self._read()
            except UsageError as error:
                self._digests = []
                log.warning("%s Until then, none of its tokens is accepted.", error)
        return self._digests

    def has(self, token: str) -> bool:
        """Digests have one length, so the time taken tells nothing of a token."""
        digest = _digest(token)
        return sum(hmac.compare_digest(digest, each) for each in self.digests()) > 0

    def _stat(self) -> object:
        try:
            found = Path(self._file).expanduser().stat()
        except (OSError, RuntimeError):
            return None
        return found.st_ino, found.st_ctime_ns, found.st_size

    def _read(self) -> list[bytes]:
        tokens = [line.strip() for line in secret("", self._file).split("\n")]
        if not all(re.fullmatch("[!-~]+", each) for each in tokens):
            raise UsageError(
                f"{self._file} must hold a token of printable ASCII with no space. {_MAKE_ONE}"
            )
        if min(map(len, tokens)) < self._shortest:
            raise UsageError(
                f"A token in {self._file} has under {self._shortest} characters, and could be "
                f"guessed. {_MAKE_ONE}"
            )
        return list(map(_digest, tokens))


class Gate:
    """With no token files, which only loopback allows, whoever reaches it may read and write."""

    def __init__(self, host: str, write_file: str, read_file: str, names: Iterable[str]) -> None:
        self._tokens: dict[Role, _Tokens] = {}
        self._allowed = {_host_of(f"//{each}") for each in names}
        if "" in self._allowed or any("/" in each for each in names):
            raise UsageError("--allow-host takes a host's name, such as lineage.example.com.")
        self._names = {"localhost", host.lower(), *self._allowed}
        is_local = is_loopback(host)
        if not (write_file or read_file) and is_local and not self._allowed:
            return
        if not (write_file and read_file):
            raise UsageError(
                "Give both --write-token-file and --read-token-file. Only a collector that "
                f"nothing but this machine can reach may have neither. {_MAKE_ONE}"
            )
        shortest = 1 if is_local and not self._allowed else _SHORTEST_ON_A_NETWORK
        self._tokens = {
            Role.WRITE: _Tokens(write_file, shortest),
            Role.READ: _Tokens(read_file, shortest),
        }
        if {*self._tokens[Role.WRITE].digests()} & {*self._tokens[Role.READ].digests()}:
            raise UsageError(f"The read token must not be the one that jobs have. {_MAKE_ONE}")
        if not is_local:
            self._names |= {socket.gethostname().lower(), socket.getfqdn().lower()}

    @property
    def needs_tokens(self) -> bool:
        return bool(self._tokens)

    def screen(self, request: Request) -> None:
        """Refuses what a page of another site may have sent through a user's browser."""
        headers = request.headers
        address = headers.get("host", "")
        name = _host_of(f"//{address}")
        # Such a page can point its own name at us, but has no token and cannot pose as an IP.
        if not (name in self._names or _is_ip(name) or self._bearer_role(request)):
            raise Refusal(
                421, "The collector is not known by this name. Add it with `serve --allow-host`."
            )
        site, origin = headers.get("sec-fetch-site"), headers.get("origin")
        is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = site in ("cross-site", "same-site") and not is_link
        if origin is not None and site != "same-origin":
            is_ours = origin.partition("://")[2].lower() == address.lower()
            is_foreign |= not (is_ours or _host_of(origin, any_port=False) in self._allowed)
        if is_foreign:
            raise Refusal(403, "A page of another site may not use the collector.")

    def admit(self, request: Request, role: Role) -> None:
        if not self._tokens:
            return
        held = self._bearer_role(request)
        if "authorization" not in request.headers and self._has_session(request):
            held = Role.READ
        if held is None:
            raise Refusal(401, f"The collector needs its {role.value} token, and did not get it.")
        if held is not role:
            raise Refusal(
                403, f"This needs the collector's {role.value} token, not its {held.value} token."
            )

    def sign_in(self, request: Request, response: Response) -> None:
        """The cookie holds no token, and ends when the one that made it is taken away."""
        self.admit(request, Role.READ)
        if self._tokens:
            if not (token := _bearer(request)):
                raise Refusal(401, "Signing in needs the collector's read token.")
            until = str(int(time.time()) + _SESSION_SECONDS)
            schemes = (request.scope["scheme"], request.headers.get("origin", "").partition(":")[0])
            response.set_cookie(
                _COOKIE,
                f"{until}.{_signature(_digest(token), until)}",
                max_age=_SESSION_SECONDS,
                secure="https" in schemes,
                httponly=True,
                samesite="strict",
            )

    def sign_out(self, response: Response) -> None:
        response.delete_cookie(_COOKIE, httponly=True, samesite="strict")

    def _bearer_role(self, request: Request) -> Role | None:
        token = _bearer(request)
        return next(iter([role for role, each in self._tokens.items() if each.has(token)]), None)

    def _has_session(self, request: Request) -> bool:
        found = re.fullmatch(r"([0-9]{1,12})\.([0-9a-f]+)", request.cookies.get(_COOKIE, ""))
        if not found or int(found[1]) < time.time():
            return False
        keys = {*self._tokens[Role.READ].digests()} - {*self._tokens[Role.WRITE].digests()}
        return any(hmac.compare_digest(found[2], _signature(key, found[1])) for key in keys)


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_ip(host) and ipaddress.ip_address(host).is_loopback)


def _is_ip(name: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


def _host_of(url: str, any_port: bool = True) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if any_port or parts.port is None:
            return (parts.hostname or "").rstrip(".")
    return ""


def _bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _signature(key: bytes, until: str) -> str:
    return hmac.new(key, until.encode(), hashlib.sha256).hexdigest()
