"""Writes to the hook topic, and sorts Kafka's failures by what the sender should do next."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import javaproperties
from confluent_kafka import KafkaError, KafkaException, Producer

from spark_atlas_bridge.delivery.kafka import Fault, Faults, why_not_started
from spark_atlas_bridge.errors import DeliveryError, Denied, Refused, Unavailable, Unreachable
from spark_atlas_bridge.settings import PREFIX, Settings

_POLL = 0.1
_CLIENT_FILE = f"{PREFIX}hook.clientFile"


class TopicWriter:
    def __init__(self, settings: Settings) -> None:
        brokers, _, topic = settings.hook_url.removeprefix("kafka://").partition("/")
        self._topic = topic or "ATLAS_HOOK"
        self._where = f"Kafka at {brokers}"
        self._timeout = settings.request_timeout
        self._faults = Faults()
        self._reached = False
        ours = {
            "bootstrap.servers": brokers,
            "acks": "all",
            "max.in.flight": 1,  # keeps order across retries, with no need for idempotence's grant
            "allow.auto.create.topics": False,  # Atlas would not read a mistyped topic
        }
        given = _read(settings.hook_client_file)
        try:
            self._producer = Producer(given | ours | self._faults.hooks)
        except KafkaException as error:
            cause = why_not_started(error, given)
            raise Denied(f"Kafka's client does not start with {_CLIENT_FILE}. {cause}") from None

    def reach(self) -> None:
        """Raise unless the brokers take the login and have the topic."""
        self._faults.clear()
        failures: list[KafkaError] = []
        # Faults are heard only between tries, so the first are short.
        waits = (min(_POLL * 2**tries, self._timeout) for tries in count())

        def answered() -> bool:
            try:
                topics = self._producer.list_topics(self._topic, next(waits)).topics
            except KafkaException:
                return False
            failures.extend(filter(None, [topics[self._topic].error]))
            return True

        self._await(answered)
        if failures:
            raise self._error(failures[0])
        self._reached = True

    def write(self, key: bytes, values: Sequence[bytes]) -> None:
        """Returns once the brokers have acknowledged every record."""
        if not self._reached:
            self.reach()
        self._producer.poll(0)
        self._faults.clear()  # a broker closes idle connections
        outcomes: list[KafkaError | None] = []

        def note(error: KafkaError | None, _: object) -> None:
            outcomes.append(error)

        try:
            for value in values:
                self._producer.produce(self._topic, value, key, on_delivery=note)
            self._await(lambda: len(outcomes) == len(values))
        except KafkaException as error:
            outcomes.append(error.args[0])
        finally:
            # What is left will be sent again, in order. A purge can land late, on the next batch.
            if len(self._producer):
                self._producer.purge()
        if failure := next(filter(None, outcomes), None):
            raise self._error(failure)

    def _await(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._timeout
        while not done():
            if self._faults.hopeless or time.monotonic() > deadline:
                raise self._outage()
            self._producer.poll(_POLL)

    def _outage(self) -> DeliveryError:
        self._reached = False
        match self._faults.cause:
            case Fault.LOGIN:
                return Denied(f"{self._where} did not accept the login. Check {_CLIENT_FILE}.")
            case Fault.UNTRUSTED:
                return Denied(
                    f"{self._where} has a certificate that is not trusted. "
                    f"Set ssl.ca.location in {_CLIENT_FILE}."
                )
            case Fault.UNREACHABLE:
                return Unreachable(f"{self._where} cannot be reached. Check the address.")
            case Fault.HUNG_UP:
                return Unavailable(
                    f"{self._where} does not answer. "
                    f"It may want TLS or a login: see {_CLIENT_FILE}."
                )

    def _error(self, error: KafkaError) -> DeliveryError:
        self._reached = False
        said = f"{self._where}, topic {self._topic}: {error.str()}."
        match error.code():
            case KafkaError.MSG_SIZE_TOO_LARGE:
                return Refused(f"{said} Raise the topic's max.message.bytes to 1000000.")
            case KafkaError.UNKNOWN_TOPIC_OR_PART | KafkaError.TOPIC_AUTHORIZATION_FAILED:
                return Denied(f"{said} Check {PREFIX}hook.url, and the grant to write there.")
            case _:
                return Unavailable(said)


def _read(file: str) -> dict[str, str]:
    if not file:
        return {}
    try:
        return dict(javaproperties.loads(Path(file).expanduser().read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise Denied(f"Cannot read {file}: {error.strerror}. Check {_CLIENT_FILE}.") from None
    except ValueError:
        raise Denied(f"{file} is not a properties file in UTF-8. Check {_CLIENT_FILE}.") from None
