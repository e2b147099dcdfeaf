"""Why Kafka's client does not start, or cannot talk to a cluster."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection
from enum import Enum, auto
from typing import Any

from confluent_kafka import KafkaError, KafkaException

_NO_CONNECTION = re.compile("Failed to (resolve|connect)|in state CONNECT")
_PROPERTY = re.compile(r"[a-z]+(?:[._][a-z0-9]+)+")
_MECHANISMS = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512"
_NO_KERBEROS = (
    "This build of confluent-kafka has no Kerberos (GSSAPI), as its Linux wheels on PyPI have "
    "none. Install conda-forge's python-confluent-kafka in its place, or build it on a librdkafka "
    "that has Cyrus SASL. If the brokers take a password, set sasl.mechanism, whose default is "
    f"GSSAPI, to one of {_MECHANISMS}."
)


def why_not_started(error: KafkaException, properties: Collection[str]) -> str:
    """Explains the error in our own words, because the client's can quote a password."""
    said = error.args[0].str()
    if re.search("No provider for SASL mechanism GSSAPI|cyrus-sasl", said):
        return _NO_KERBEROS
    if "Unsupported SASL mechanism" in said:
        return f"Set sasl.mechanism to one of {_MECHANISMS}, OAUTHBEARER or GSSAPI, in capitals."
    if "sasl.username and sasl.password must be set" in said:
        return "This sasl.mechanism needs a user and a password. Give both."
    # A line that holds only a password reads as a name, so only what looks like one is shown.
    named = [each for each in _PROPERTY.findall(said) if each in properties][-1:]
    if said.startswith(("No such configuration property", "Java ")):
        java = [each for each in properties if each.startswith(("sasl.jaas.", "ssl.truststore."))]
        name = next(iter(named or java), "one of the properties")
        return f"It does not know {name}. Use librdkafka's properties, not the Java client's."
    return f"Check the value of {named[0] if named else 'each property'}, and any file it names."


class Fault(Enum):
    LOGIN = auto()
    UNTRUSTED = auto()  # the broker's certificate
    HUNG_UP = auto()  # as a port does that wants TLS, a login or a client certificate
    UNREACHABLE = auto()


class Faults:
    """Collects the errors that a client reports only to its `error_cb`, while it retries.

    Give `hooks` to it among its properties; its `poll` then reports here.
    """

    def __init__(self) -> None:
        self._errors: dict[int, str] = {}
        silent = logging.Logger(__name__, logging.CRITICAL + 1)
        self.hooks: dict[str, Any] = {"error_cb": self._note, "logger": silent}

    @property
    def hopeless(self) -> bool:
        """Whether the login was refused, or every broker has been tried."""
        return bool({KafkaError._AUTHENTICATION, KafkaError._ALL_BROKERS_DOWN} & set(self._errors))

    @property
    def cause(self) -> Fault:
        said = " ".join(self._errors.values())
        if "certificate verify failed" in said:
            return Fault.UNTRUSTED
        if KafkaError._AUTHENTICATION in self._errors:
            return Fault.LOGIN
        # The client keeps quiet about a broker that takes the connection and then closes it.
        return Fault.UNREACHABLE if _NO_CONNECTION.search(said) else Fault.HUNG_UP

    def clear(self) -> None:
        self._errors.clear()

    def _note(self, error: KafkaError) -> None:
        self._errors[error.code()] = error.str()
