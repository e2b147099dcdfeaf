"""A real S3 server on loopback: SeaweedFS from conda-forge, with one bucket and one key."""

import json
from contextlib import contextmanager
from typing import NamedTuple

import requests

from tests.support import conda, loopback, maven
from tests.support.loopback import HOST
from tests.support.spark import wait_for

SPARK_VERSION = "3.5"  # whose Hadoop the connector below is of
BUCKET = "lineage"
_KEY, _SECRET = "loopback-only", "loopback-only-secret"
_CONNECTOR = ("org.apache.hadoop:hadoop-aws:3.3.4", "com.amazonaws:aws-java-sdk-bundle:1.12.262")
_PORTS = [
    f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
]


class S3(NamedTuple):
    endpoint: str
    filer: str

    @property
    def conf(self):
        """For Spark. The key and the region are given, so that the SDK looks for neither."""
        s3a = {
            "endpoint": self.endpoint,
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
            "access.key": _KEY,
            "secret.key": _SECRET,
        }
        return {
            "spark.driver.extraClassPath": ":".join(map(str, map(maven.artifact, _CONNECTOR))),
            **{f"spark.hadoop.fs.s3a.{key}": value for key, value in s3a.items()},
        }

    def names(self, folder):
        """The objects under a prefix, as the server's own listing has them."""
        url = f"{self.filer}/buckets/{BUCKET}/{folder}/?limit=100000"
        reply = requests.get(url, headers={"Accept": "application/json"}, timeout=60)
        assert reply.status_code in (200, 404), reply.text
        entries = reply.json()["Entries"] if reply.ok else []
        return [each["FullPath"].rpartition("/")[2] for each in entries or []]


@contextmanager
def running(folder):
    (folder / "data").mkdir(parents=True)
    ports = dict(zip(_PORTS, loopback.free_ports(len(_PORTS)), strict=True))
    login = {"accessKey": _KEY, "secretKey": _SECRET}
    users = {"identities": [{"name": "test", "credentials": [login], "actions": ["Admin"]}]}
    (folder / "users.json").write_text(json.dumps(users))
    options = {
        **ports,
        "ip": HOST,
        "ip.bind": HOST,
        "dir": "data",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 64,
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "users.json",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    program = conda.installed("seaweedfs", "seaweedfs") / "bin/weed"
    command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
    with loopback.serving(command, folder, ports["s3.port"]):
        server = S3(*(f"http://{HOST}:{ports[name]}" for name in ("s3.port", "filer.port")))
        # A first object makes the bucket, and shows that a volume can be written.
        first = f"{server.filer}/buckets/{BUCKET}/ready"
        wait_for(lambda: requests.put(first, data=b"ready", timeout=60).ok)
        yield server
