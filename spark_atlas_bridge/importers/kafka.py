"""Kafka's topics, from one metadata request."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from spark_atlas_bridge.delivery.kafka import Fault, Faults, why_not_started
from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.importers.catalog import Catalog, Finding, Problem, Unreadable
from spark_atlas_bridge.importers.source import (
    PASSWORD_ADVICE,
    Address,
    ImportSource,
    Tls,
    parse_address,
    untrusted,
)
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Dataset, DatasetId

_INTERNAL = frozenset({"__consumer_offsets", "__transaction_state", "__share_group_state"})
_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 10


def connect(source: ImportSource) -> AbstractContextManager[Catalog]:
    address = parse_address(source.url, {"kafka": 9092}, "kafka://host:9092,host2", is_cluster=True)
    return nullcontext(_Kafka(address, source))


class _Kafka:
    def __init__(self, address: Address, source: ImportSource) -> None:
        self._source = source
        self._where = f"Kafka at {','.join(map(str, address.nodes))}"
        self._faults = Faults()
        properties = client_properties(address, source)
        self._has_kerberos = properties.get("sasl.mechanism") == "GSSAPI"
        try:
            self._admin = AdminClient(properties | self._faults.hooks)
        except KafkaException as error:
            cause = why_not_started(error, properties)
            raise UsageError(f"Kafka's client does not start with these options. {cause}") from None
        # Brokers come and go, and topics' names hold none, so only the id tells clusters apart.
        self.origin = f"kafka cluster {self._cluster_id()}"

    def read(self) -> Iterator[Finding]:
        try:
            topics = self._admin.list_topics(timeout=self._source.timeout).topics
        except KafkaException:
            raise BridgeError(self._failure()) from None
        for name, topic in sorted(topics.items()):
            dataset = naming.kafka_topic(name)
            if name in _INTERNAL or not self._source.selection.takes(dataset):
                continue
            if not topic.partitions:
                yield Problem(str(dataset), "The topic has no partitions yet. Import it again.")
                continue
            # A partition that is being moved has more replicas for a while.
            replicas = min(len(each.replicas) for each in topic.partitions.values())
            facts = {"partitionCount": len(topic.partitions), "replicationFactor": replicas}
            yield Dataset(dataset, properties=tuple((k, str(v)) for k, v in facts.items()))

    def is_gone(self, dataset: DatasetId) -> bool:
        # Unlike list_topics(topic), this never makes a broker create the topic.
        asked = TopicCollection(list(dataset.parts))
        (reply,) = self._admin.describe_topics(asked, request_timeout=self._source.timeout).values()
        try:
            reply.result()
        except KafkaException as error:
            code = error.args[0].code()
            if code == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return True
            if code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise Unreadable("The user has no access to it. Allow DESCRIBE on it.") from None
            raise BridgeError(self._failure()) from None
        return False

    def _cluster_id(self) -> str:
        """Gives up at the first refusal, where the client would retry and might lock an account."""
        wait = min(self._source.timeout, 2 * _CONNECT_SECONDS)
        reply: Future[Any] = self._admin.describe_cluster(request_timeout=wait)
        while not (reply.done() or self._faults.hopeless):
            self._admin.poll(_POLL_SECONDS)
        if not reply.done() or reply.exception():
            raise BridgeError(self._failure())
        return str(reply.result().cluster_id)

    def _failure(self) -> str:
        self._admin.poll(0)
        match self._faults.cause:
            case Fault.LOGIN if self._has_kerberos:
                return (
                    f"{self._where} did not accept the Kerberos login. Run kinit, and check the "
                    "brokers' host names and --conf sasl.kerberos.service.name."
                )
            case Fault.LOGIN:
                return (
                    f"{self._where} did not accept the login. Check the user, the password in "
                    f"{PASSWORD_ADVICE}, and --conf sasl.mechanism."
                )
            case Fault.UNTRUSTED:
                return untrusted(self._where)
            case Fault.HUNG_UP:
                return (
                    f"{self._where} hung up. Check that the port is a broker's, and whether it "
                    "wants TLS (--source-tls), a login (kafka://user@host or --source-kerberos) "
                    "or --source-cert-file."
                )
        return (
            f"{self._where} cannot be reached. Check the hosts, the ports, the firewall and the "
            "brokers' advertised.listeners."
        )


def client_properties(address: Address, source: ImportSource) -> dict[str, Any]:
    # A port speaks either TLS or plain text, and without a login there is no secret to protect.
    wants_tls = address.user or source.ca_file or source.cert_file or source.tls
    secure = wants_tls and source.tls_for(address) not in (None, Tls.OFF)
    login = "SASL_" if address.user or source.kerberos else ""
    client = {
        "bootstrap.servers": ",".join(map(str, address.nodes)),
        "client.id": "spark-atlas-bridge",
        "socket.connection.setup.timeout.ms": str(_CONNECT_SECONDS * 1000),
        "security.protocol": login + ("SSL" if secure else "PLAINTEXT"),
    }
    if source.kerberos:
        if address.user:
            raise UsageError("With --source-kerberos the ticket names the user. Leave it out.")
        # The client would otherwise run kinit itself, for a principal named kafkaclient.
        client |= {"sasl.mechanism": "GSSAPI", "sasl.kerberos.min.time.before.relogin": "0"}
    elif address.user:
        if not source.password:
            raise UsageError(f"{address.user} has no password. Use {PASSWORD_ADVICE}.")
        client["sasl.mechanism"] = "PLAIN"
        client |= {"sasl.username": address.user, "sasl.password": source.password}
    if secure:
        source.tls_context()  # for its words on a bad file
        client |= {
            "ssl.ca.location": source.ca_file,
            "ssl.certificate.location": source.cert_file,
            "ssl.key.location": source.key_file or source.cert_file,
            "ssl.endpoint.identification.algorithm": (
                "none" if source.tls is Tls.VERIFY_CA else "https"
            ),
        }
    return {key: value for key, value in client.items() if value} | dict(source.conf)
