"""One real Hive metastore on loopback, on Derby, from its jars in Maven Central."""

import contextlib
import os

from tests.support import loopback, maven
from tests.support.spark import spark_home

VERSION = "4.0.1"  # the first without the calls by which Spark's built-in client reads tables
_QUICK_JVM = ("-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none")


def java():
    """A command with Hive's classes, and with Spark's Hadoop, as Maven picks too old a one."""
    jars = maven.classpath(f"org.apache.hive:hive-standalone-metastore-server:{VERSION}")
    own = [
        jar for jar in jars if not jar.name.startswith(("hadoop-", "slf4j-log4j12", "log4j-1.2."))
    ]
    path = os.pathsep.join(map(str, [*own, *(spark_home("3.5") / "jars").glob("hadoop-client-*")]))
    return ["java", *_QUICK_JVM, "-Djava.net.preferIPv4Stack=true", "-cp", path]


@contextlib.contextmanager
def started(folder):
    """Gives its address."""
    (port,) = loopback.free_ports(1)
    properties = {
        "metastore.thrift.bind.host": loopback.HOST,
        "metastore.properties.servlet.port": -1,
        "metastore.warehouse.dir": folder / "managed",
        "metastore.warehouse.external.dir": folder / "external",
        "metastore.schema.verification": "false",
        "datanucleus.schema.autoCreateAll": "true",
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hive;create=true",
        # The defaults of these name classes of Hive's query engine.
        "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.RuntimeStatsCleanerTask",
        "metastore.task.threads.remote": "org.apache.hadoop.hive.metastore.RuntimeStatsCleanerTask",
        "metastore.expression.proxy": (
            "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy"
        ),
    }
    command = [
        *java(),
        *(f"-D{key}={value}" for key, value in properties.items()),
        *("org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(port)),
    ]
    with loopback.serving(command, folder, port):
        yield f"thrift://{loopback.HOST}:{port}"
