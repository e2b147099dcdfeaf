"""An HTTP server on loopback that logs each request and can be made to misbehave."""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import requests

HANG = "hang"  # never answer
RESET = "reset"  # close the connection, having done nothing
CUT = "cut"  # do what was asked, then break off in the middle of the reply


@dataclass
class Reply:
    status: int = 200
    body: object = b""  # bytes, or anything else as JSON
    headers: dict = field(default_factory=dict)

    @property
    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


@dataclass
class Request:
    method: str
    target: str  # path and query, as sent
    headers: object
    body: bytes
    reply: Reply | None = None

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body) if self.body else None


class FakeServer:
    """Answers with `handler(Request) -> Reply` while its `with` block runs."""

    def __init__(self, handler, tls=None):
        self.requests = []
        self._handler = handler
        self._tls = tls  # an ssl.SSLContext
        self._faults = []
        self._lock = threading.Lock()
        self._port = 0

    def __enter__(self):
        self._listen()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._port}"
        return self

    def __exit__(self, *_):
        self._close()

    def inject(self, fault, times=1, when=lambda request: True):
        """Meet the next `times` requests (None: all) for which `when` holds with a fault.

        A fault is a `Reply`, a status, `HANG`, `RESET` or `CUT`.
        """
        self._faults.append([Reply(fault) if isinstance(fault, int) else fault, times, when])

    def heal(self):
        self._faults.clear()

    @contextlib.contextmanager
    def down(self):
        """Refuse connections. The port stays ours."""
        self._close()
        with socket.socket() as holder:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", self._port))
            try:
                yield
            finally:
                holder.close()
                self._listen()

    def _listen(self):
        self._server = server = _Server(("127.0.0.1", self._port), _Connection)
        server.answer, server.closing, server.connections = self._answer, threading.Event(), set()
        if self._tls:
            server.socket = self._tls.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        self._port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def _close(self):
        self._server.closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _answer(self, request):
        fault = self._take_fault(request)
        if fault in (None, CUT):
            request.reply = self._handler(request)
        elif isinstance(fault, Reply):
            request.reply = fault
        return fault

    def _take_fault(self, request):
        with self._lock:
            self.requests.append(request)
            for entry in self._faults:
                fault, times, when = entry
                if times != 0 and when(request):
                    entry[1] = times and times - 1
                    return fault
        return None


def forwarding_to(url):
    """A handler that makes a `FakeServer` a proxy for a real server."""

    def forward(request):
        headers = {key: value for key, value in request.headers.items() if key.lower() != "host"}
        reply = requests.request(
            request.method,
            url + request.target,
            headers=headers,
            data=request.body,
            allow_redirects=False,
            timeout=300,
        )
        kept = {key: reply.headers[key] for key in ("Set-Cookie",) if key in reply.headers}
        return Reply(reply.status_code, reply.content, kept)

    return forward


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def shutdown_request(self, request):
        self.connections.discard(request)
        super().shutdown_request(request)


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(OSError):  # a client that gave up, or failed the handshake
            super().handle()

    def _serve(self):
        length = int(self.headers.get("Content-Length", 0))
        request = Request(self.command, self.path, self.headers, self.rfile.read(length))
        fault = self.server.answer(request) if len(request.body) == length else RESET
        if fault == HANG:
            self.server.closing.wait()
        if fault in (HANG, RESET, CUT):
            self.close_connection = True
        if request.reply is None:
            return
        content = request.reply.content
        self.send_response(request.reply.status)
        for key, value in {"Content-Type": "application/json", **request.reply.headers}.items():
            self.send_header(key, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == CUT else content)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
