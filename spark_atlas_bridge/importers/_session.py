"""A connection over MySQL's protocol, whose failures become messages for users."""

from __future__ import annotations

import re
import ssl
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import pymysql
from pymysql.constants import CR, ER

from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.importers.catalog import Unreadable
from spark_atlas_bridge.importers.source import (
    PASSWORD_ADVICE,
    Address,
    ImportSource,
    Tls,
    untrusted,
)

Row = tuple[Any, ...]

DORIS = "Doris"
_LONGEST_CONNECT = 10.0
_CLIENT_ERRORS = range(2000, 3000)
_DENIED = frozenset(
    {
        ER.DBACCESS_DENIED_ERROR,
        ER.TABLEACCESS_DENIED_ERROR,
        ER.COLUMNACCESS_DENIED_ERROR,
        ER.SPECIFIC_ACCESS_DENIED_ERROR,
    }
)
_ABSENT = frozenset({ER.BAD_DB_ERROR, ER.BAD_TABLE_ERROR, ER.UNKNOWN_TABLE, ER.NO_SUCH_TABLE})
_WRONG_LOGIN = frozenset({ER.ACCESS_DENIED_ERROR, 1698})  # the second is for socket-only accounts
# Newer Doris gives every failed command one code. The text is that of the code it stands for.
_DORIS_PREFIX = re.compile(r"^(errCode = \d+, detailMessage = )+")
_CODES_BY_TEXT = {
    "Unknown table '": ER.BAD_TABLE_ERROR,
    "Unknown database '": ER.BAD_DB_ERROR,
    "Access denied|[A-Z ]+ command denied to user '": ER.SPECIFIC_ACCESS_DENIED_ERROR,
}


class Absent(Unreadable):
    """The database or table does not exist. The server says so only to a user with access."""


class _NoClearText:
    """Replaces the login methods (LDAP, PAM) in which the server asks for the plain password."""

    def __init__(self, _connection: object) -> None:
        pass

    def authenticate(self, _packet: object) -> NoReturn:
        raise BridgeError(
            "The server asked for the password in clear text, which is sent only over verified "
            "TLS. Use --source-tls verify."
        )


class Session:
    def __init__(self, name: str, address: Address, source: ImportSource, grants: str) -> None:
        """`grants` are the privileges that an import needs, for messages."""
        if not address.user:
            raise UsageError(f"Put the user in the address: {address.scheme}://user@host/db.")
        (node,) = address.nodes
        self._where = f"{name} at {node}"
        self._user = address.user
        self._has_password = bool(source.password)
        self.advice = f"Grant {grants} on it."
        self._timeout = source.timeout
        self._turn = threading.Lock()
        connect = partial(
            pymysql.Connection,
            host=node.host.strip("[]"),
            port=node.port,
            user=address.user,
            password=source.password.encode(),  # PyMySQL would take text as Latin-1
            autocommit=None,
            connect_timeout=min(source.timeout, _LONGEST_CONNECT),
            read_timeout=source.timeout,
            write_timeout=source.timeout,
        )
        try:
            self._connection = _secured(connect, source, source.tls_for(address))
        except pymysql.MySQLError as error:
            raise BridgeError(self._login_failure(error)) from None

    def close(self) -> None:
        self._connection.close()

    def rows(self, statement: str, *parameters: object) -> tuple[Row, ...]:
        try:
            with self._turn, self._connection.cursor() as cursor:
                cursor.execute(statement, parameters or None)
                return tuple(cursor.fetchall())
        except pymysql.MySQLError as error:
            raise self._failure(error) from None

    def version(self) -> str:
        """Returns the server's version, or `DORIS` for Doris, which reports an old MySQL's."""
        ((version, maker),) = self.rows("SELECT VERSION(), @@version_comment")
        return DORIS if "doris" in maker.lower() or version == "5.7.99" else str(version)

    def _login_failure(self, error: pymysql.MySQLError) -> str:
        code, text = _parts(error)
        cause = getattr(error, "original_exception", None)
        if code in _WRONG_LOGIN and not self._has_password:
            return f"{self._where} wants a password for {self._user}. Use {PASSWORD_ADVICE}."
        if code in _WRONG_LOGIN:
            return (
                f"{self._where} did not accept the login of {self._user}. Check the user, the "
                f"password in {PASSWORD_ADVICE}, and whether the account demands TLS or a "
                "certificate."
            )
        if isinstance(cause, ssl.SSLCertVerificationError):
            return untrusted(self._where)
        if code == CR.CR_SSL_CONNECTION_ERROR:
            return (
                f"{self._where} does not offer TLS. Turn it on there or, on a network that you "
                "trust, use --source-tls off."
            )
        if isinstance(cause, ssl.SSLError):
            return f"{self._where} failed the TLS handshake. It may want --source-cert-file."
        if code == CR.CR_CONN_HOST_ERROR:
            return f"{self._where} cannot be reached. Check the host, the port and the firewall."
        if code in _CLIENT_ERRORS or not code:
            return f"{self._where} does not answer in MySQL's protocol. Check the port."
        return f"{self._where} refused the connection: {text}. Ask its administrator."

    def _failure(self, error: pymysql.MySQLError) -> BridgeError:
        code, text = _parts(error)
        if code in _CLIENT_ERRORS or not code:
            return BridgeError(
                f"{self._where} closed the connection, or was silent for {self._timeout:g} s. "
                "Try again, or raise --request-timeout."
            )
        if code == ER.UNKNOWN_ERROR:
            code = next((n for start, n in _CODES_BY_TEXT.items() if re.match(start, text)), code)
        if code in _DENIED:
            return Unreadable(f"{self._user} has no access to it. {self.advice}")
        kind = Absent if code in _ABSENT else Unreadable
        return kind(f"{self._where} answered: {text}.")


def _secured(connect: Callable[..., Any], source: ImportSource, tls: Tls | None) -> Any:
    if tls is Tls.OFF:
        refused = dict.fromkeys(("mysql_clear_password", "dialog"), _NoClearText)
        return connect(ssl_disabled=True, auth_plugin_map=refused)
    if tls:
        return connect(ssl=source.tls_context())
    # An account may demand TLS even locally. PyMySQL's own way to try it loads every public CA.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    try:
        return connect(ssl=unverified)
    except pymysql.OperationalError as error:
        if error.args[0] != CR.CR_SSL_CONNECTION_ERROR:
            raise
    return connect(ssl_disabled=True)


def _parts(error: pymysql.MySQLError) -> tuple[int, str]:
    code, text = error.args if len(error.args) == 2 else (0, "")
    return code, _DORIS_PREFIX.sub("", " ".join(str(text).split())).rstrip(".")
