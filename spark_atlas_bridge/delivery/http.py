"""HTTP for every destination: verified TLS, timeouts, and failures sorted by what to do next."""

from __future__ import annotations

import ssl
import time
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter

from spark_atlas_bridge.delivery.logins import Login
from spark_atlas_bridge.errors import (
    Denied,
    Forbidden,
    LoginLapsed,
    ServerError,
    Unavailable,
    Unreachable,
    UsageError,
)
from spark_atlas_bridge.settings import PREFIX, Settings

_CONNECT_TIMEOUT = 2.0
_BUSY = frozenset({408, 429, 502, 503, 504})
_LONGEST_RETRY_AFTER = 600.0
_LONGEST_REASON = 500


class _Trust(HTTPAdapter):
    """Trusts the system's CAs and a private one together, as one job may need both."""

    def __init__(self, ca_file: str) -> None:
        super().__init__()
        self._ca_file = ca_file

    @cached_property
    def _context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if self._ca_file:
            try:
                context.load_verify_locations(self._ca_file)
            except OSError:
                raise Denied(
                    f"{self._ca_file} is not a readable PEM file. Check {PREFIX}caFile."
                ) from None
        return context

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, "ssl_context": self._context}


class _Session(requests.Session):
    """Reads the proxy variables once for each server: that is a third of a small request's cost."""

    def __init__(self) -> None:
        super().__init__()
        self._merged: dict[str, Any] = {}

    def merge_environment_settings(self, url: Any, *arguments: Any) -> Any:
        if (server := urlsplit(url)._replace(path="", query="").geturl()) not in self._merged:
            self._merged[server] = super().merge_environment_settings(url, *arguments)
        return self._merged[server]


def session(ca_file: str) -> requests.Session:
    found = _Session()
    found.mount("https://", _Trust(ca_file))
    # Atlas applies its CSRF check to agents that look like a browser.
    found.headers.update({"User-Agent": "spark-atlas-bridge", "Accept": "application/json"})
    return found


class HttpClient:
    """A session with one service, called `name` in messages.

    `signature` is text that marks a 403 as the service's own, and not a proxy's.
    """

    def __init__(self, name: str, settings: Settings, login: Login, signature: str = "") -> None:
        self._name = name
        self._signature = signature
        self._accepted: object = None  # the last Authorization that got past the login
        self._probed = False
        self._settings = settings
        self._login = login
        self._refusals: dict[object, str] = {}  # the last Authorization that was refused, and why
        self._session = session(settings.ca_file)

    def request(
        self, method: str, url: str, probe: str = "", **arguments: Any
    ) -> requests.Response:
        """Return a 2xx or 4xx reply (but 401, 403, 408 and 429); raise `DeliveryError` otherwise.

        `probe` is a URL that any login may GET, which tells a 403 for this request alone from one
        for all. `arguments` are those of `requests.request`, such as `params` and `json`.
        """
        parts = urlsplit(url)
        where = f"{self._name} at {parts.scheme}://{parts.netloc}"
        reply = self._send(where, method, url, arguments)
        if reply.status_code == 401 and self._login.renew():
            self._session.cookies.clear()
            reply = self._send(where, method, url, arguments)
        status = reply.status_code
        if status == 401:
            refusal = f"{where} did not accept the login. {self._login.advice}"
            self._refusals = {reply.request.headers.get("Authorization"): refusal}
            raise LoginLapsed(refusal)
        if status == 403:
            error = Forbidden if probe and self._may_go_on(reply, probe) else Denied
            raise error(f"{where} denied permission: {reason(reply)}. Ask its administrator.")
        if status in _BUSY:
            raise Unavailable(f"{where} is not ready (HTTP {status}).", _retry_after(reply))
        if 300 <= status < 400:
            # Following it would drop the login, or hand it to another host.
            raise Unavailable(f"{where} redirects (HTTP {status}): it is not the active server.")
        if status >= 500:
            raise ServerError(f"{where} failed: {reason(reply)}.")
        self._accepted = reply.request.headers.get("Authorization")
        return reply

    def _may_go_on(self, refusal: requests.Response, probe: str) -> bool:
        """Whether a 403 concerns only that request. Raises `Denied` if the probe gets one too."""
        login = str(refusal.request.headers.get("Authorization", ""))
        if self._signature and self._signature in refusal.text:
            if self._probed:
                return True
        elif login.startswith("Basic ") and login != self._accepted:
            return False  # a gateway may answer a wrong password so, and must not see it again
        self.request("GET", probe)
        self._probed = True
        return True

    def _log_in(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if refusal := self._refusals.get(self._login(request).headers.get("Authorization")):
            raise LoginLapsed(refusal)
        return request

    def _send(
        self, where: str, method: str, url: str, arguments: dict[str, Any]
    ) -> requests.Response:
        settings = self._settings
        try:
            return self._session.request(
                method,
                url,
                auth=self._log_in,
                cert=(settings.cert_file, settings.key_file)
                if settings.key_file
                else settings.cert_file or None,
                timeout=(_CONNECT_TIMEOUT, settings.request_timeout),
                allow_redirects=False,
                **arguments,
            )
        except requests.exceptions.SSLError as error:
            raise _tls_failure(where, str(error)) from None
        except requests.ReadTimeout:
            raise Unavailable(f"{where} did not answer in time.") from None
        except requests.ConnectionError as error:
            # urllib3 gives a `reason` only where no connection was made.
            if hasattr(error.args[0], "reason"):
                raise Unreachable(f"{where} cannot be reached. Check the address.") from None
            raise Unavailable(f"{where} closed the connection.") from None
        except requests.RequestException as error:
            raise Unavailable(f"{where} sent a broken reply ({type(error).__name__}).") from None
        except (OSError, UsageError) as error:  # a certificate's or a secret's file
            raise LoginLapsed(f"{where} cannot be used. {error}") from None


def reason(reply: requests.Response) -> str:
    """Returns a reply's status and text on one short line."""
    return f"HTTP {reply.status_code} {' '.join(reply.text[:_LONGEST_REASON].split())}".rstrip(" .")


def _tls_failure(where: str, text: str) -> Denied | Unavailable:
    if "CERTIFICATE_VERIFY_FAILED" in text or "Hostname mismatch" in text:
        return Denied(
            f"{where} has a certificate that is not trusted, has expired or names another host. "
            f"Set {PREFIX}caFile to your CA's PEM file, and use the host's certified name."
        )
    if "EOF" in text:
        return Unavailable(f"{where} closed the TLS connection. It may want {PREFIX}certFile.")
    return Denied(
        f"{where} failed the TLS handshake. Check that it speaks https, and {PREFIX}caFile, "
        f"{PREFIX}certFile and {PREFIX}keyFile."
    )


def _retry_after(reply: requests.Response) -> float:
    text = reply.headers.get("Retry-After", "0").strip()
    try:
        wait = (
            int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
        )
    except ValueError:
        return 0
    return min(max(wait, 0), _LONGEST_RETRY_AFTER)
