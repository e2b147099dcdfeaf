"""A Doris frontend's catalog on loopback, over MySQL's wire protocol.

Its rows follow Doris's manual and source; no Doris has been run against them. Any statement,
table or column that it does not know is an error.
"""

import re
import socketserver
import sqlite3
import struct
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

from pymysql._auth import scramble_native_password
from pymysql.constants import CLIENT, COMMAND, FIELD_TYPE

USER = "etl"
PASSWORD = "loopback-only-doris"

_SALT = b"0123456789abcdefghij"
_OK = b"\0\0\0\x02\0\0\0"
_END = b"\xfe\0\0\x02\0"
_INFORMATION_SCHEMA = {
    "SCHEMATA": "SCHEMA_NAME",
    "TABLES": "TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_COMMENT",
    "COLUMNS": "TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE,"
    " COLUMN_COMMENT, IS_NULLABLE, CHARACTER_MAXIMUM_LENGTH, COLUMN_KEY",
    "VIEWS": "TABLE_SCHEMA, TABLE_NAME, VIEW_DEFINITION",
    "PARTITIONS": "TABLE_SCHEMA, TABLE_NAME, PARTITION_METHOD, PARTITION_EXPRESSION",
}


@dataclass
class Table:
    columns: dict  # name: COLUMN_TYPE, or (that, the Type of SHOW FULL COLUMNS)
    key: tuple = ("",)  # UNI, AGG or DUP, then the columns
    comment: str = ""
    partitions: tuple = ("UNPARTITIONED", "NULL", 1)  # method, expression, count
    indexes: list = field(default_factory=list)  # (name, "a,b", type)
    constraints: list = field(default_factory=list)  # (name, type, definition)
    view: str = ""
    materialized: str = ""
    granted: bool = True


class _Error(Exception):
    """(MySQL's code, message)."""


class FakeDoris:
    def __init__(self, tables):
        self.tables = tables  # by "db.table"
        self.statements = []
        self.unknown = ()  # statements that fail, by their start, as on an older version
        self.hangs_up_at = None  # the start of a statement
        self.clear_text_login = False  # as with LDAP
        self.one_code = False  # as newer versions fail every command
        self.received = b""
        self.port = 0

    def url(self, database="", scheme="doris"):
        return f"{scheme}://{USER}@127.0.0.1:{self.port}/{database}"

    def answer(self, statement):
        """Rows, or None for a statement that has no result."""
        if statement.startswith(self.unknown):
            raise _Error(1105, "errCode = 2, detailMessage = Syntax error in line 1")
        if statement == "SET NAMES utf8mb4":
            return None
        if statement == "SELECT VERSION(), @@version_comment":
            return [("5.7.99", "Doris version doris-2.1.7-rc03-443e87e203")]
        if used := re.fullmatch(r"USE `(.+)`", statement):
            if any(name.startswith(f"{used[1]}.") for name in self.tables):
                raise _Error(1044, f"Access denied for user '{USER}' to database '{used[1]}'")
            raise _Error(1049, f"errCode = 2, detailMessage = Unknown database '{used[1]}'")
        if shown := re.fullmatch(r"SHOW (.+) FROM `(.+)`\.`(.+)`", statement):
            return self._show(*shown.groups())
        listing = r"""SELECT Name, QuerySql FROM mv_infos\("database" = '(.+)'\)"""
        if asked := re.fullmatch(listing, statement):
            found = self._visible()
            return [(n, t.materialized) for db, n, t in found if db == asked[1] and t.materialized]
        try:
            return self._information_schema().execute(statement).fetchall()
        except sqlite3.Error as error:
            raise _Error(1105, f"errCode = 2, detailMessage = {error}") from None

    def _visible(self):
        return [(*name.split("."), table) for name, table in self.tables.items() if table.granted]

    def _show(self, what, database, name):
        table = self.tables.get(f"{database}.{name}")
        if table and not table.granted:
            raise _Error(1142, f"SHOW {what} command denied to user '{USER}' for table '{name}'")
        if not any(each.startswith(f"{database}.") for each in self.tables):
            raise _Error(1049, f"errCode = 2, detailMessage = Unknown database '{database}'")
        if not table:
            raise _Error(1051, f"errCode = 2, detailMessage = Unknown table '{name}'")
        if what == "INDEX":
            return [
                (name, "", index, "", columns, "", "", "", "", "", kind, "", "")
                for index, columns, kind in table.indexes
            ]
        if what == "CONSTRAINTS":
            return table.constraints
        if what == "FULL COLUMNS":
            return [
                (column, kind[1] if isinstance(kind, tuple) else kind, "", "YES", "NO", *[""] * 4)
                for column, kind in table.columns.items()
            ]
        raise _Error(1105, "errCode = 2, detailMessage = Syntax error in line 1")

    def _information_schema(self):
        rows = {listing: [] for listing in _INFORMATION_SCHEMA}
        databases = {"information_schema", "mysql", "__internal_schema"}
        own = ("__internal_schema", "audit_log", Table({"query_id": "varchar(48)"}))
        for database, name, table in [*self._visible(), own]:
            databases.add(database)
            type_name = "VIEW" if table.view else "BASE TABLE"
            rows["TABLES"].append((database, name, type_name, table.comment))
            rows["COLUMNS"] += [(database, name, *row) for row in _column_rows(table)]
            if table.view:
                rows["VIEWS"].append((database, name, table.view))
            else:
                method, expression, count = table.partitions
                rows["PARTITIONS"] += [(database, name, method, expression)] * count
        rows["SCHEMATA"] = [(name,) for name in databases]
        connection = sqlite3.connect(":memory:")
        connection.execute("ATTACH ':memory:' AS information_schema")
        for listing, columns in _INFORMATION_SCHEMA.items():
            connection.execute(f"CREATE TABLE information_schema.{listing} ({columns})")
            marks = ",".join("?" * len(columns.split(",")))
            connection.executemany(f"INSERT INTO {listing} VALUES ({marks})", rows[listing][::-1])
        return connection


def _column_rows(table):
    for position, (name, kind) in enumerate(table.columns.items(), 1):
        kind = kind[0] if isinstance(kind, tuple) else kind
        length = re.fullmatch(r"(?:var)?char\((\d+)\)", kind)
        key = table.key[0] if name in table.key[1:] else ""
        yield position, name, kind, "", "NO" if key else "YES", length and int(length[1]), key


@contextmanager
def serving(tables):
    doris = FakeDoris(tables)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Connection) as server:
        server.doris, server.daemon_threads, doris.port = doris, True, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield doris
        finally:
            server.shutdown()


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    sequence = 0

    def handle(self):
        doris = self.server.doris
        if not self._log_in(doris):
            return self._fail(1045, f"Access denied for user '{USER}' (using password: YES)")
        self._send(_OK)
        while (packet := self._receive())[:1] == bytes([COMMAND.COM_QUERY]):
            doris.statements.append(statement := packet[1:].decode())
            if doris.hangs_up_at and statement.startswith(doris.hangs_up_at):
                break
            try:
                self._send_rows(doris.answer(statement))
            except _Error as error:
                code, message = error.args
                if doris.one_code:
                    code, message = 1105, f"errCode = 2, detailMessage = {message}"
                self._fail(code, message)
        return None

    def _log_in(self, doris):
        flags = CLIENT.PROTOCOL_41 | CLIENT.SECURE_CONNECTION | CLIENT.PLUGIN_AUTH
        abilities = struct.pack("<HBHHB10x", flags & 0xFFFF, 33, 2, flags >> 16, len(_SALT) + 1)
        greeting = b"\x0a5.7.99\0\1\0\0\0" + _SALT[:8] + b"\0" + abilities + _SALT[8:]
        self._send(greeting + b"\0mysql_native_password\0")
        proof = scramble_native_password(PASSWORD.encode(), _SALT)
        login = self._receive()[32:]
        if doris.clear_text_login and login:
            self._send(b"\xfemysql_clear_password\0")
            return self._receive() == f"{PASSWORD}\0".encode()
        return login.startswith(USER.encode() + b"\0\x14" + proof)

    def _send_rows(self, rows):
        if rows is None:
            return self._send(_OK)
        sample = rows[0] if rows else [""]
        self._send(bytes([len(sample)]))
        for position in range(len(sample)):
            numeric = any(isinstance(row[position], int) for row in rows)
            kind = FIELD_TYPE.LONGLONG if numeric else FIELD_TYPE.VAR_STRING
            names = b"".join(map(_text, ["def", "", "", "", f"c{position}", ""]))
            self._send(names + struct.pack("<BHIBHB2x", 12, 33, 255, kind, 0, 0))
        self._send(_END)
        for row in rows:
            self._send(b"".join(map(_text, row)))
        return self._send(_END)

    def _fail(self, code, message):
        self._send(struct.pack("<BH", 0xFF, code) + b"#HY000" + message.encode())

    def _send(self, payload):
        self.wfile.write(
            len(payload).to_bytes(3, "little") + bytes([self.sequence % 256]) + payload
        )
        self.sequence += 1

    def _receive(self):
        if len(header := self.rfile.read(4)) < 4:
            return b""
        self.sequence = header[3] + 1
        payload = self.rfile.read(int.from_bytes(header[:3], "little"))
        self.server.doris.received += payload
        return payload


def _text(value):
    if value is None:
        return b"\xfb"
    data = str(value).encode()
    return (bytes([len(data)]) if len(data) < 251 else struct.pack("<BH", 0xFC, len(data))) + data
