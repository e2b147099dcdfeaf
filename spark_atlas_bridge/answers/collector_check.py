"""`doctor`'s checks of the collector, as a job's listener would meet it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from spark_atlas_bridge.delivery.destination import Finding
from spark_atlas_bridge.delivery.http import HttpClient, reason
from spark_atlas_bridge.delivery.logins import Bearer, Login
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.settings import PREFIX, Settings, secret

# As the listener's Collector class has it.
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_ADVICE = f"Set {PREFIX}collectorTokenFile to a file with its write token."
_PROBE = {
    "format": 2,
    "kind": "records",
    "lines": 0,
    "probe": True,  # so that it is checked as any post is, and then forgotten
    "application": {"id": "doctor", "name": "doctor", "user": "", "conf": {}, "environment": {}},
}


def check(settings: Settings) -> Iterator[Finding]:
    try:
        yield Finding("Collector", *_probe(settings))
    except BridgeError as error:
        yield Finding("Collector", False, str(error))
    if warning := exposure(settings):
        yield Finding("Collector TLS", True, warning)


def exposure(settings: Settings) -> str:
    """What it costs if posts can be read on their way; empty if they cannot."""
    address = urlsplit(settings.collector)
    if address.scheme != "http" or _LOOPBACK.fullmatch(address.hostname or ""):
        return ""
    return (
        f"{PREFIX}collector is plain http to another host, so jobs leave out their SQL text, and "
        "the write token travels in the clear. Serve it with TLS, and give its https address."
    )


def _probe(settings: Settings) -> tuple[bool, str]:
    token = secret(settings.collector_token, settings.collector_token_file).rpartition("\n")[2]
    login = Bearer(lambda: token, _ADVICE) if token else Login()
    login.advice = _ADVICE
    reply = HttpClient("The collector", settings, login).request(
        "POST",
        f"{settings.collector}/api/v1/records",
        data=json.dumps(_PROBE) + "\n",
        headers={"Content-Type": "application/x-ndjson"},
    )
    if reply.ok and '"taken"' in reply.text:
        return True, f"{settings.collector} takes records. Jobs need no Python and no other login."
    return False, (
        f"{settings.collector} does not take records as a collector does ({reason(reply)}). "
        f"Check {PREFIX}collector."
    )
