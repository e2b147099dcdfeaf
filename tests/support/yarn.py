"""A real HDFS and YARN of one node on loopback, from Hadoop's own jars."""

from contextlib import ExitStack, contextmanager
from xml.etree import ElementTree

from tests.support import loopback, maven
from tests.support.loopback import HOST
from tests.support.spark import spark_home

_LISTENERS = (
    "dfs.namenode.rpc-address",
    "dfs.namenode.http-address",
    "dfs.datanode.address",
    "dfs.datanode.ipc.address",
    "dfs.datanode.http.address",
    "yarn.resourcemanager.address",
    "yarn.resourcemanager.scheduler.address",
    "yarn.resourcemanager.resource-tracker.address",
    "yarn.resourcemanager.admin.address",
    "yarn.resourcemanager.webapp.address",
    "yarn.nodemanager.address",
    "yarn.nodemanager.localizer.address",
    "yarn.nodemanager.webapp.address",
)
_BOUNCY_CASTLE = [
    f"org.bouncycastle:{name}-jdk18on:1.78.1" for name in ("bcprov", "bcpkix", "bcutil")
]
_NAME_NODE = "hdfs.server.namenode.NameNode"
# Each with the address that it opens last.
_DAEMONS = {
    _NAME_NODE: "dfs.namenode.rpc-address",
    "hdfs.server.datanode.DataNode": "dfs.datanode.ipc.address",
    "yarn.server.resourcemanager.ResourceManager": "yarn.resourcemanager.address",
    "yarn.server.nodemanager.NodeManager": "yarn.nodemanager.webapp.address",
}


@contextmanager
def running(folder):
    """Yields the folder for HADOOP_CONF_DIR. Containers' logs are under `folder`/logs."""
    ports = dict(zip(_LISTENERS, loopback.free_ports(len(_LISTENERS)), strict=True))
    conf = folder / "conf"
    conf.mkdir(parents=True)
    _write_site(conf / "core-site.xml", _settings(folder, ports))
    for name in "hdfs-site.xml", "yarn-site.xml":  # or their defaults would outrank the first file
        (conf / name).symlink_to(conf / "core-site.xml")

    jars = spark_home() / "jars"
    version = next(jars.glob("hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    servers = [f"org.apache.hadoop:hadoop-client-minicluster:{version}", *_BOUNCY_CASTLE]
    class_path = ":".join(map(str, [conf, *map(maven.artifact, servers), jars / "*"]))
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"]
    java += ["--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", class_path]
    loopback.prepare([*java, f"org.apache.hadoop.{_NAME_NODE}", "-format"])
    with ExitStack() as stack:
        for main, address in _DAEMONS.items():
            (home := folder / main).mkdir()
            command = [*java, f"org.apache.hadoop.{main}"]
            stack.enter_context(loopback.serving(command, home, ports[address]))
        yield conf


def _settings(folder, ports):
    return {
        **{key: f"{HOST}:{port}" for key, port in ports.items()},
        "fs.defaultFS": f"hdfs://{HOST}:{ports['dfs.namenode.rpc-address']}",
        "hadoop.tmp.dir": folder / "data",
        "dfs.replication": 1,
        "dfs.datanode.hostname": HOST,
        "yarn.resourcemanager.hostname": HOST,
        "yarn.nodemanager.hostname": HOST,
        "yarn.nodemanager.bind-host": HOST,
        "yarn.nodemanager.log-dirs": folder / "logs",
        "yarn.nodemanager.user-home-dir": folder / "home",
        "yarn.nodemanager.vmem-check-enabled": "false",
        "yarn.nodemanager.disk-health-checker.enable": "false",
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
        "yarn.resourcemanager.scheduler.class": (
            "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler"
        ),
    }


def _write_site(path, settings):
    root = ElementTree.Element("configuration")
    for key, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = key
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.ElementTree(root).write(path)
