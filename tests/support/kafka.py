"""One real Kafka broker on loopback, in a temporary folder, from its jars in Maven Central."""

import contextlib
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import javaproperties
import pytest
from confluent_kafka.admin import AclBinding, AclBindingFilter, AdminClient, NewTopic

from tests.support import loopback, maven

# Kafka 4 no longer talks to the 2.0 client inside Atlas 2.1.
VERSION = "3.9.1"
USER = "etl"
PASSWORD = "loopback-only-broker"
_CLUSTER_ID = "c3BhcmstYXRsYXMtdGVzdA"
_QUICK_JVM = ("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none")


@dataclass(frozen=True)
class Broker:
    address: str  # plain text, no login
    secure_address: str  # SASL_SSL with the mechanism PLAIN, for USER and PASSWORD
    certificates: loopback.Certificates

    def admin(self):
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0})

    def create_topics(self, *names, partitions=1, config=None):
        admin = self.admin()
        topics = [NewTopic(name, partitions, 1, config=config or {}) for name in names]
        for created in admin.create_topics(topics, operation_timeout=60).values():
            created.result()
        _until(lambda: set(names) <= self.topics())

    def create_internal_topic(self):
        """Kafka makes __consumer_offsets when it is first asked about a group."""
        admin = self.admin()
        admin.describe_consumer_groups(["any"])["any"].exception()

    def delete_topic(self, name):
        admin = self.admin()
        admin.delete_topics([name])[name].result()
        _until(lambda: name not in self.topics())

    def topics(self):
        return set(self.admin().list_topics(timeout=60).topics)

    def deny(self, topic):
        """Hide a topic from USER. Whoever comes without a login may still do anything."""
        rule = AclBinding("TOPIC", topic, "LITERAL", f"User:{USER}", "*", "ALL", "DENY")
        admin = self.admin()
        admin.create_acls([rule])[rule].result()
        same = AclBindingFilter("TOPIC", topic, "LITERAL", None, None, "ANY", "ANY")
        _until(lambda: admin.describe_acls(same).result())


def _until(condition):
    """The controller answers before the broker has heard of a change."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def started(version=VERSION, overrides=lambda broker: {}, java_options=()):
    jars = os.pathsep.join(map(str, maven.classpath(f"org.apache.kafka:kafka_2.13:{version}")))
    java = ["java", *_QUICK_JVM, "-Djava.net.preferIPv4Stack=true", *java_options, "-cp", jars]
    with tempfile.TemporaryDirectory(prefix="kafka-") as name:
        folder = Path(name)
        ports = loopback.free_ports(3)
        plain, secure, controller = (f"{loopback.HOST}:{port}" for port in ports)
        broker = Broker(plain, secure, loopback.certificates(folder))
        file = folder / "server.properties"
        properties = _properties(broker, controller, folder) | overrides(broker)
        file.write_text(javaproperties.dumps(properties))
        loopback.prepare(
            [*java, "kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", file]
        )
        with loopback.serving([*java, "kafka.Kafka", file], folder, ports[0]):
            broker.admin().list_topics(timeout=60)
            yield broker


def _properties(broker, controller, folder):
    listeners = f"PLAINTEXT://{broker.address},SASL_SSL://{broker.secure_address}"
    return {
        "process.roles": "broker,controller",
        "node.id": "1",
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
        ),
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            "org.apache.kafka.common.security.plain.PlainLoginModule required"
            f' user_{USER}="{PASSWORD}";'
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.certificate.chain": Path(broker.certificates.certificate).read_text(),
        "ssl.keystore.key": Path(broker.certificates.key).read_text(),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
        "super.users": "User:ANONYMOUS",
        "log.dirs": str(folder / "data"),
        "log.cleaner.enable": "false",  # it would take 128 MB
        "offsets.topic.replication.factor": "1",
        "offsets.topic.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        "group.initial.rebalance.delay.ms": "0",
        "controller.quorum.election.timeout.ms": "100",
        "broker.heartbeat.interval.ms": "200",
    }


@pytest.fixture(scope="session")
def kafka():
    with started() as broker:
        yield broker
