"""Where SPNEGO tokens come from: a driver's JVM, or the ticket cache through gssapi."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable

from spark_atlas_bridge.errors import Denied, LoginLapsed

# Takes a host, and returns a new token in base 64 or raises `Denied`.
TokenSource = Callable[[str], str]


def _from_ticket_cache(host: str) -> str:
    try:
        import gssapi
    except ImportError:
        raise Denied(
            "Python needs the gssapi package to read a ticket cache: see the `kerberos` extra."
        ) from None
    service = gssapi.Name(f"HTTP@{host}", gssapi.NameType.hostbased_service)
    spnego = gssapi.OID.from_int_seq("1.3.6.1.5.5.2")
    try:
        token = gssapi.SecurityContext(name=service, mech=spnego, usage="initiate").step()
    except gssapi.raw.misc.GSSError as error:
        raise LoginLapsed(f"The ticket cache has none ({error}). Run kinit.") from None
    return b64encode(token or b"").decode()


_sources: list[TokenSource] = [_from_ticket_cache]


def ask_first(source: TokenSource) -> None:
    """Sets the source for the whole process, since a worker serves only one driver."""
    _sources.insert(0, source)


class Tokens:
    """Tries each source in turn, since Java reads no ticket cache but a file: no KCM or keyring."""

    def __init__(self) -> None:
        self._sources = list(_sources)

    def make(self, host: str) -> str:
        failures = []
        for source in self._sources:
            try:
                token = source(host)
            except Denied as failure:
                failures.append(failure)
            else:
                # One that fails may be slow to do so, and there is a token for each request.
                self._sources.sort(key=lambda each: each is not source)
                return token
        kind = LoginLapsed if any(isinstance(each, LoginLapsed) for each in failures) else Denied
        raise kind(" ".join([f"No Kerberos ticket for HTTP@{host}.", *map(str, failures)]))
