"""A real Apache Atlas on loopback, for tests and for `make atlas`.

It is the makers' web application on BerkeleyDB and Lucene, so it is one process with one port.
The type models are in no published artifact: SAB_ATLAS_MODELS names the `addons/models` folder of
Atlas's source release.
"""

import argparse
import contextlib
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import requests

from tests.support import atlas_users, jdk, loopback, maven
from tests.support.cache import cached

VERSION = "2.1.0"
USER = atlas_users.ADMIN
PASSWORD = "loopback-only"
_START_SECONDS = 600

_PROPERTIES = """
atlas.server.bind.address=127.0.0.1
atlas.enableTLS=false
atlas.rest.address={url}
atlas.server.ha.zookeeper.connect=127.0.0.1:{closed_port}
atlas.graph.storage.backend=berkeleyje
atlas.graph.storage.directory={home}/data/graph
atlas.graph.storage.berkeleyje.cache-percentage=25
atlas.graph.index.search.backend=lucene
atlas.graph.index.search.directory={home}/data/index
atlas.search.freetext.enable=false
atlas.EntityAuditRepository.impl=org.apache.atlas.repository.audit.NoopEntityAuditRepository
atlas.notification.embedded=false
atlas.authentication.method.file=true
atlas.authentication.method.file.filename={home}/conf/users-credentials.properties
atlas.authorizer.impl=simple
atlas.authorizer.simple.authz.policy.file={home}/conf/policy.json
"""
# With no broker's address, the notifications that Atlas cannot turn off fail at once.
_WITHOUT_KAFKA = "atlas.notification.consumer.disabled=true\n"
_WITH_KAFKA = "atlas.kafka.bootstrap.servers={}\natlas.kafka.hook.group.id=atlas\n"
# On HBase, Atlas locks a new name until it is committed. BerkeleyDB ignores that lock, and keeps
# names unique only like this.
_WITH_UNIQUE_NAMES = """
atlas.graph.storage.berkeleyje.isolation-level=SERIALIZABLE
atlas.graph.cache.db-cache=false
"""
_WITH_KERBEROS = """
atlas.authentication.method.kerberos=true
atlas.authentication.method.kerberos.principal=HTTP/localhost
atlas.authentication.method.kerberos.keytab={0}
atlas.authentication.method.kerberos.name.rules=DEFAULT
atlas.authentication.principal=HTTP/localhost
atlas.authentication.keytab={0}
"""
_LOGGING = """
log4j.rootLogger=WARN, out
log4j.logger.org.apache.zookeeper=OFF
log4j.logger.org.apache.curator=OFF
log4j.logger.org.apache.atlas.GraphTransactionInterceptor=FATAL
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


class ModelsMissingError(RuntimeError):
    def __init__(self):
        super().__init__(
            "A real Atlas needs its type models: set SAB_ATLAS_MODELS to the addons/models folder "
            "of Atlas's source release, or SAB_ATLAS_URL to the address that `make atlas` printed."
        )


@contextlib.contextmanager
def shared_or_started():
    """The address of the server at SAB_ATLAS_URL, else of a new one that is stopped afterwards."""
    if url := os.environ.get("SAB_ATLAS_URL"):
        yield url
    else:
        with started() as (url, _):
            yield url


@contextlib.contextmanager
def started(port=0, kafka="", kerberos=None, unique_names=False):
    """A new, empty server's address and process.

    Given a broker, it consumes ATLAS_HOOK there. Given a KDC's variables, it takes its tickets.
    """
    if port:
        _require_free(port)
    with tempfile.TemporaryDirectory(prefix="atlas-") as folder:
        home = Path(folder, "home")
        shutil.copytree(initialised_home(), home)
        properties = _WITH_KAFKA.format(kafka) if kafka else _WITHOUT_KAFKA
        properties += _WITH_KERBEROS.format(kerberos["KRB5_KTNAME"]) if kerberos else ""
        properties += _WITH_UNIQUE_NAMES if unique_names else ""
        options = [f"-Djava.security.krb5.conf={kerberos['KRB5_CONFIG']}"] if kerberos else []
        with _running(home, port, properties, options) as server:
            yield server


def _require_free(port):
    """Or whatever listens there would be asked whether it is our Atlas."""
    try:
        socket.create_server((loopback.HOST, port)).close()
    except OSError as error:
        raise RuntimeError(f"Cannot use port {port}: {error.strerror}. Pass --port.") from None


def _models():
    folder = os.environ.get("SAB_ATLAS_MODELS")
    if not folder or not list(Path(folder).glob("0000-*/*.json")):
        raise ModelsMissingError
    return Path(folder)


def initialised_home():
    """The first start builds indexes for every type, which takes long, so its result is kept."""
    models = _models()

    def build(home):
        for model in models.rglob("*.json"):
            copy = home / "models" / model.relative_to(models)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model, copy)
        with _running(home):
            pass
        shutil.rmtree(home / "models")  # the types are in the graph now

    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(models.rglob("*.json")))))
    return cached(f"atlas-{VERSION}-home-{digest.hexdigest()[:8]}", build)


def _application():
    def unpack(folder):
        with zipfile.ZipFile(maven.artifact(f"org.apache.atlas:atlas-webapp:{VERSION}:war")) as war:
            war.extractall(folder / "webapp")
        # Left in the web application, the jars would all be scanned for annotations at each start.
        (folder / "webapp/WEB-INF/lib").rename(folder / "lib")
        _allow_underscores_in_index_names(folder)

    return cached(f"atlas-{VERSION}", unpack)


def _allow_underscores_in_index_names(folder):
    """JanusGraph's Lucene backend takes only alphanumeric names, and Atlas has `vertex_index`.

    Atlas's embedded Solr needs no such change, but its ZooKeeper listens on every interface.
    """
    name = "org/janusgraph/diskstorage/lucene/LuceneIndex.class"
    with zipfile.ZipFile(next(folder.glob("lib/janusgraph-lucene-*.jar"))) as jar:
        relaxed = Path(jar.extract(name, folder / "classes"))
    relaxed.write_bytes(relaxed.read_bytes().replace(b"\x0eisAlphanumeric", b"\x0aisNotBlank"))


@contextlib.contextmanager
def _running(home, port=0, properties=_WITHOUT_KAFKA, java_options=()):
    port = port or loopback.free_ports(1)[0]
    url, log = f"http://127.0.0.1:{port}", home / "atlas.log"
    # Atlas dials ZooKeeper even without HA, so it is given a port that is ours and never answers.
    with loopback.closed_port() as closed_port, log.open("w") as output:
        _configure(
            home, _PROPERTIES.format(url=url, home=home, closed_port=closed_port) + properties
        )
        command = _command(home, port, java_options)
        process = subprocess.Popen(
            command, cwd=home, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        try:
            _await_active(url, process, log)
            yield url, process
        finally:
            process.terminate()  # an orderly stop, as the first start's data is kept
            try:
                process.wait(60)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def _configure(home, properties):
    conf = home / "conf"
    conf.mkdir(exist_ok=True)
    (conf / "atlas-application.properties").write_text(properties)
    password = hashlib.sha256(PASSWORD.encode()).hexdigest()
    logins = "".join(f"{user}=USERS::{password}\n" for user in atlas_users.USERS)
    (conf / "users-credentials.properties").write_text(logins)
    (conf / "policy.json").write_text(json.dumps(atlas_users.policy()))
    (conf / "log4j.properties").write_text(_LOGGING)


def _command(home, port, java_options):
    application = _application()
    jars = sorted(
        application.glob("lib/*.jar"), key=lambda jar: (not jar.name.startswith("atlas-"), jar.name)
    )
    return [
        jdk.java8_home() / "bin/java",
        *java_options,
        "-Xmx2g",
        "-Xverify:none",
        "-XX:TieredStopAtLevel=1",
        "-Djava.net.preferIPv4Stack=true",
        f"-Datlas.home={home}",
        f"-Datlas.conf={home}/conf",
        f"-Dlog4j.configuration=file:{home}/conf/log4j.properties",
        *("-cp", os.pathsep.join(map(str, [home / "conf", application / "classes", *jars]))),
        "org.apache.atlas.Atlas",
        *("-app", application / "webapp", "-port", str(port)),
    ]


def _await_active(url, process, log):
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            reply = requests.get(f"{url}/api/atlas/admin/status", timeout=_START_SECONDS)
        except requests.ConnectionError:
            time.sleep(0.2)
            continue
        if reply.ok and reply.json()["Status"] == "ACTIVE":
            return
        break  # Jetty answers only once the application has started or failed
    raise RuntimeError(f"Atlas did not start. Its log ends:\n{log.read_text()[-6000:]}")


def main():
    parser = argparse.ArgumentParser(description="Run an empty Apache Atlas on loopback.")
    parser.add_argument("--port", type=int, default=21000)
    port = parser.parse_args().port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"Starting Atlas {VERSION}; the first start takes a few minutes.", flush=True)
    try:
        with started(port) as (url, process):
            print(f"Atlas is at {url} (user {USER}, password {PASSWORD}).")
            print("Ctrl-C stops it and discards its data.", flush=True)
            process.wait()
    except KeyboardInterrupt:
        pass
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
