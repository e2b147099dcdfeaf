"""Other projects' lineage listeners: where they come from, and how they are set up.

Each has column lineage on, and otherwise its defaults. Its sink accepts whatever it is sent.
"""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import javaproperties

from benchmarks.peers.contenders import Contender
from tests.support import maven
from tests.support.fake_http import FakeServer, Reply

OPENLINEAGE, SPLINE, KYUUBI = "OpenLineage", "Spline", "Kyuubi"
# What its makers ask to be opened on Java 17, beyond what Spark opens.
_SPLINE_OPENS = ("sun.net.www.protocol.jar", "sun.nio.fs")
_SPLINE_HANDSHAKE = {
    "ABSA-Spline-API-Version": "1.2",
    "ABSA-Spline-Accept-Request-Encoding": "gzip",
}


@contextmanager
def _openlineage(jars):
    """It asks a cloud's metadata service only under Glue, S3 Tables or Dataproc: not here."""
    with FakeServer(lambda _: Reply(201)) as sink:
        conf = {
            "spark.openlineage.transport.type": "http",
            "spark.openlineage.transport.url": sink.url,
            # By default it gives up column lineage beyond 1,000 columns.
            "spark.openlineage.columnLineage.schemaSizeLimit": 1_000_000,
            # The default, which naming the limit would unset: filters and joins are kept apart.
            "spark.openlineage.columnLineage.datasetLineageEnabled": "true",
        }
        listener = "io.openlineage.spark.agent.OpenLineageSparkListener"
        yield Contender(OPENLINEAGE, listener, "openlineage-", jars, conf, sink)


@contextmanager
def _spline(jars):
    """It starts by asking the server what it speaks. Then it posts on the bus's thread."""

    def answer(request):
        return Reply(200, headers=_SPLINE_HANDSHAKE) if request.method == "HEAD" else Reply(201)

    with FakeServer(answer) as sink:
        yield Contender(
            SPLINE,
            "za.co.absa.spline.harvester.listener.SplineQueryExecutionListener",
            jars=jars,
            conf={"spark.spline.lineageDispatcher.http.producer.url": f"{sink.url}/producer"},
            sink=sink,
            java_options=" ".join(f"--add-opens=java.base/{p}=ALL-UNNAMED" for p in _SPLINE_OPENS),
            of_queries=True,
            start_log=("Initializing Spline Agent", "Spline successfully initialized"),
        )


@contextmanager
def _kyuubi(jars):
    """An Atlas would refuse it: it refers to tables that it leaves to Hive's hook to create."""
    with FakeServer(lambda _: Reply(200, {})) as sink, tempfile.TemporaryDirectory() as folder:
        site = {
            "atlas.rest.address": sink.url,
            "atlas.client.username": "kyuubi",
            "atlas.client.password": "kyuubi",
        }
        Path(folder, "atlas-application.properties").write_text(javaproperties.dumps(site))
        yield Contender(
            KYUUBI,
            "org.apache.kyuubi.plugin.lineage.SparkOperationLineageQueryExecutionListener",
            jars=jars,
            conf={"spark.kyuubi.plugin.lineage.dispatchers": "ATLAS"},
            sink=sink,
            java_options=f"-Datlas.conf={folder}",
            of_queries=True,
        )


def _bundle(release):
    return [maven.artifact(release)]


_PEERS = {
    OPENLINEAGE: (_openlineage, _bundle, "io.openlineage:openlineage-spark_2.12:1.53.0"),
    SPLINE: (
        _spline,
        _bundle,
        "za.co.absa.spline.agent.spark:spark-3.5-spline-agent-bundle_2.12:2.2.0",
    ),
    KYUUBI: (_kyuubi, maven.classpath, "org.apache.kyuubi:kyuubi-spark-lineage_2.12:1.12.0"),
}
NAMES = tuple(_PEERS)


def available(names, folders):
    """What makes each peer's contender, from the jars in its folder or else from its release."""
    makers = []
    for name in names:
        make, fetch, release = _PEERS[name]
        try:
            jars = sorted(folders[name].glob("*.jar")) if folders.get(name) else fetch(release)
        except RuntimeError:
            print(f"Skipped {name}: mvn could not fetch {release}.", flush=True)
        else:
            makers.append(partial(make, jars))
    return makers
