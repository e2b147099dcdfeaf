"""What a listener sees of a collector, as docs/records.md has it, for making posts fail."""

import gzip
import json

from tests.support.fake_http import Reply

TOKEN = "write-MARKER-0123456789"


def lines_of(request):
    """A post's header, then its records."""
    packed = request.headers.get("Content-Encoding") == "gzip"
    body = gzip.decompress(request.body) if packed else request.body
    return list(map(json.loads, body.splitlines()))


class FakeCollector:
    """A handler for a `FakeServer`."""

    def __init__(self):
        self.token = TOKEN
        self.headers = []
        self.records = {}  # by sender and number

    def __call__(self, request):
        if (request.method, request.path) != ("POST", "/api/v1/records"):
            return Reply(404, {"error": "There is nothing here."})
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return Reply(401, {"error": "The token is wrong."}, {"WWW-Authenticate": "Bearer"})
        header, *records = lines_of(request)
        assert header["lines"] == len(records)
        self.headers.append(header)
        for record in records:
            self.records.setdefault((header["sender"], record["seq"]), record)
        return Reply(200, {"taken": len(records), "repeated": 0, "unreadable": 0, "warnings": []})

    @property
    def texts(self):
        """The SQL of each record, or None for one without."""
        return [(each.get("sql") or {}).get("text") for each in self.records.values()]
