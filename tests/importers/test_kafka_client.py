"""What `import kafka` and the hook destination say when the real client does not start."""

import javaproperties
import pytest

from spark_atlas_bridge.destinations.hook import Hook
from spark_atlas_bridge.settings import load
from tests.support import loopback
from tests.support.importing import Importer

SASL = {"security.protocol": "SASL_PLAINTEXT"}
NO_KERBEROS = "has no Kerberos (GSSAPI)"


@pytest.fixture
def address():
    with loopback.closed_port() as port:
        yield f"kafka://{loopback.HOST}:{port}"


@pytest.mark.parametrize(
    ("properties", "said"),
    [
        (SASL | {"sasl.mechanism": "GSSAPI", "sasl.kerberos.keytab": "hunter2"}, NO_KERBEROS),
        (SASL | {"sasl.username": "etl", "sasl.password": "hunter2"}, "whose default is GSSAPI"),
        ({"builtin.features": "sasl_gssapi"}, NO_KERBEROS),
        (SASL | {"sasl.mechanism": "hunter2"}, "Set sasl.mechanism to one of PLAIN"),
        (SASL | {"sasl.mechanism": "PLAIN"}, "needs a user and a password"),
        ({"sasl.jaas.config": 'Module required password="hunter2";'}, "not know sasl.jaas.config"),
        ({"ssl.truststore.location": "hunter2"}, "not know ssl.truststore.location"),
        ({"key.serializer": "hunter2"}, "not know key.serializer"),
        ({"hunter2": ""}, "not know one of the properties"),
        ({"security.protocol": "my.hunter2"}, "value of security.protocol"),
        ({"security.protocol": "SSL", "ssl.key.pem": "hunter2"}, "value of ssl.key.pem"),
    ],
)
def test_the_hook_names_the_cause_and_no_value(address, tmp_path, properties, said):
    (tmp_path / "client").write_text(javaproperties.dumps(properties))
    settings = load({"hook.url": address, "hook.clientFile": tmp_path / "client"}, {})
    (finding,) = Hook(settings).check()
    assert not finding.ok
    assert said in finding.detail
    assert "hunter2" not in finding.detail


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--source-kerberos"], "conda-forge's python-confluent-kafka"),
        (["--conf", "security.protocol=SASL_SSL", "--conf", "sasl.mechanism=GSSAPI"], NO_KERBEROS),
        (["--conf", "security.protocol=hunter2"], "value of security.protocol"),
    ],
)
def test_an_import_names_the_cause_and_no_value(address, tmp_path, options, said):
    done = Importer(tmp_path / "store.db", "hunter2")("kafka", address, *options, status=2)
    assert said in done.stderr
