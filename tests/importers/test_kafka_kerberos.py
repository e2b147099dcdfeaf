"""The build of confluent-kafka that our message names, against a real KDC and a real broker."""

import os
import subprocess
import sys
import sysconfig

import pytest

import hatch_build
from tests.support import kafka, kdc, loopback
from tests.support.cache import cached

pytestmark = pytest.mark.servers

_SERVICE = "HTTP"  # the one whose key the test KDC has


@pytest.fixture(scope="module")
def conda_forge():
    """A command for its Python, which finds all but confluent-kafka where ours does."""
    version = sysconfig.get_python_version()

    def install(folder):
        packages = [f"python={version}", "python-confluent-kafka"]
        loopback.prepare(
            ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", *packages]
        )

    home = cached(f"conda-confluent-kafka-{sys.implementation.cache_tag}", install)
    theirs = home / f"lib/python{version}/site-packages"
    path = os.pathsep.join(map(str, [hatch_build.ROOT, theirs, sysconfig.get_path("purelib")]))
    return ["env", f"PYTHONPATH={path}", home / "bin/python", "-m", "spark_atlas_bridge"]


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    with kdc.running(tmp_path_factory.mktemp("kdc"), kafka.USER) as variables:
        yield variables


@pytest.fixture(scope="module")
def address(realm):
    def named(broker):
        return broker.secure_address.replace(loopback.HOST, "localhost")

    def with_kerberos(broker):
        return {
            "advertised.listeners": f"PLAINTEXT://{broker.address},SASL_SSL://{named(broker)}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"
            ),
            "sasl.enabled.mechanisms": "GSSAPI",
            "sasl.kerberos.service.name": _SERVICE,
            "listener.name.sasl_ssl.gssapi.sasl.jaas.config": (
                "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true"
                f' keyTab="{realm["KRB5_KTNAME"]}" principal="{_SERVICE}/localhost@{kdc.REALM}";'
            ),
        }

    options = [f"-Djava.security.krb5.conf={realm['KRB5_CONFIG']}"]
    with kafka.started(overrides=with_kerberos, java_options=options) as broker:
        broker.create_topics("ATLAS_HOOK")
        yield f"kafka://{named(broker)}"


@pytest.fixture
def run(conda_forge, realm, tmp_path):
    def run(*arguments, **environ):
        command = [*conda_forge, *arguments, "--store", tmp_path / "store.db"]
        environ = os.environ | realm | environ
        done = subprocess.run(command, env=environ, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_an_import_logs_in_and_reaches_atlass_topic(run, address, realm, tmp_path):
    (tmp_path / "client").write_text(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=GSSAPI\n"
        f"sasl.kerberos.service.name={_SERVICE}\nsasl.kerberos.min.time.before.relogin=0\n"
    )
    source = ("import", "kafka", address, "--source-kerberos")
    source += ("--conf", f"sasl.kerberos.service.name={_SERVICE}")
    status, said = run(*source, "--hook-url", address, "--hook-client-file", tmp_path / "client")
    assert (status, "Sending 1 dataset to hook" in said) == (0, True), said
    status, said = run(*source, KRB5CCNAME=f"FILE:{tmp_path}/none")
    assert (status, "Run kinit" in said) == (1, True), said
