"""A Hive metastore, reached by a Spark JVM of our own with the site's settings and jars.

Only the JVM's side of Spark is used, so SPARK_HOME may be another version than the pyspark package.
"""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf
from pyspark.java_gateway import launch_gateway

from spark_atlas_bridge.errors import BridgeError, UsageError
from spark_atlas_bridge.importers._quoting import quoted
from spark_atlas_bridge.importers.catalog import Unreadable
from spark_atlas_bridge.lineage import naming
from spark_atlas_bridge.lineage.model import Column
from spark_atlas_bridge.plan.nodes import Node
from spark_atlas_bridge.runtime import launch
from spark_atlas_bridge.runtime.jar import build_jar

URIS = "hive.metastore.uris"
_CONNECTION = "javax.jdo.option.ConnectionURL"
_OTHER_CLIENT = "hive.metastore.client.factory.class"  # AWS Glue, for one
_EXIT_SECONDS = 20
_LONGEST_REASON = 300
# No job runs, so nothing of a site's cluster, event log or listeners is wanted.
_DRIVER_ONLY = {
    "spark.app.name": "spark-atlas-bridge import",
    "spark.master": "local[1]",
    "spark.submit.deployMode": "client",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.eventLog.enabled": "false",
    "spark.dynamicAllocation.enabled": "false",
    "spark.extraListeners": "",
    "spark.sql.catalogImplementation": "hive",
}
_DENIED = re.compile("AccessControl|AccessDenied|Permission denied|not authorized", re.IGNORECASE)
_WRONG_LOGIN = re.compile("GSS initiate failed|Access denied for user|authentication failed")
_OF_THE_CONNECTION = re.compile(r"Unable to instantiate \S*MetaStoreClient|TTransportException")
_UNKNOWN_CALL = re.compile(r"Invalid method name: '(\w+)'")
# Messages may quote a JDBC URL or a table's options.
_URL_OR_PASSWORD = re.compile(r"jdbc:\S+|\S+://\S*[@?]\S*|(?i:password|secret)\W{0,3}[=:]\s*\S+")


class _WrongClient(BridgeError):
    """This error ends the import, because every table would fail in the same way."""


class Metastore:
    def __init__(self, jvm: Any) -> None:
        self._jvm = jvm
        with _explained():
            loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
            loader.addURL(jvm.java.io.File(str(build_jar())).toURI().toURL())
            self._tables = jvm.sparkatlasbridge.Tables
            self._spark = jvm.org.apache.spark.sql.SparkSession.builder().getOrCreate()
            shared = self._spark.sharedState()
            self._hadoop = self._spark.sparkContext().hadoopConfiguration()
            self.address = self._address()
            self._catalog = shared.externalCatalog()
            self.facts = {  # as in a record's "site"
                "fs.defaultFS": self._setting("fs.defaultFS"),
                "directory": jvm.java.lang.System.getProperty("user.dir"),
                "user": self._spark.sparkContext().sparkUser(),
            }

    def databases(self) -> list[str]:
        with _explained():
            return _names(self._catalog.listDatabases())

    def tables(self, database: str) -> list[str]:
        with _explained():
            return _names(self._catalog.listTables(database))

    def exists(self, database: str, table: str) -> bool:
        with _explained():
            return bool(self._read_tables(lambda: self._catalog.tableExists(database, table)))

    def describe(self, database: str, tables: Sequence[str]) -> list[dict[str, Any]]:
        """Returns the tables that exist, in the form that `Tables.java` gives them."""
        with _explained():
            names = self._jvm.PythonUtils.toSeq(list(tables))
            found = self._read_tables(lambda: self._catalog.getTablesByName(database, names))
            return list(json.loads(self._tables.describe(found)))

    def resolved_columns(self, parts: Sequence[str]) -> list[Column]:
        """Returns the columns that a query sees. This needs the connector, and maybe the files."""
        try:
            with _explained():
                schema = self._read_tables(lambda: self._spark.table(quoted(*parts)).schema())
                return Node(json.loads(self._tables.columns(schema))).columns()
        except _WrongClient as error:  # the connector has one of its own
            raise Unreadable(str(error)) from None

    def _read_tables(self, call: Callable[[], Any]) -> Any:
        """A metastore that is newer than Spark's client shows it only by refusing a call."""
        try:
            return call()
        except Py4JJavaError as error:
            is_newer = _UNKNOWN_CALL.search("\n".join(_causes(error.java_exception)))
            if not (is_newer and self._jvm.sparkatlasbridge.MetastoreCalls.renew(self._catalog)):
                raise
        return call()

    def _setting(self, key: str) -> str:
        return self._hadoop.get(key) or ""

    def _address(self) -> str:
        if uris := self._setting(URIS):
            return ",".join(sorted(each.strip() for each in uris.split(",")))
        if self._setting(_OTHER_CLIENT):
            return self._setting(_OTHER_CLIENT).rpartition(".")[2]
        url = self._setting(_CONNECTION) or "jdbc:derby:metastore_db"
        server = naming.jdbc_server(url)
        if server.authority or server.kind != "derby":
            return f"{server.kind}://{server.authority}/{server.database}"
        # Spark would make an empty one, and the import would seem to have worked.
        home = self._jvm.java.lang.System.getProperty("derby.system.home") or ""
        if not (folder := Path(home, server.database)).is_dir():
            raise UsageError(
                f"No metastore is set, and there is no embedded one at {folder.absolute()}. Give "
                "its address (thrift://host:9083), or set SPARK_CONF_DIR to the folder of "
                "hive-site.xml."
            )
        return str(folder.resolve())


@contextmanager
def jvm_started(conf: Mapping[str, str]) -> Iterator[Any]:
    launch.require_java("Importing from Hive")
    # At its first call into the JVM, pyspark warns about versions of pandas, which is not used.
    warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
    arguments = SparkConf(loadDefaults=False).setAll(list({**_DRIVER_ONLY, **conf}.items()))
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        streams = {"stdout": log, "stderr": log}
        try:
            gateway = launch_gateway(arguments, streams)  # type: ignore[no-untyped-call]
        except (RuntimeError, OSError) as error:
            cause = _first_error(log) or _without_secrets(str(error))
            raise BridgeError(
                f"Spark did not start: {cause}. Check SPARK_HOME and --conf."
            ) from None
        try:
            yield gateway.jvm
        finally:
            _stop(gateway)


def _stop(gateway: Any) -> None:
    """Waits for the JVM, as an embedded metastore stays locked until it has gone."""
    gateway.close()
    if process := gateway.proc:
        process.stdin.close()  # its signal to exit
        with suppress(subprocess.TimeoutExpired):
            process.wait(_EXIT_SECONDS)
        process.kill()


def _names(sequence: Any) -> list[str]:
    return sorted(filter(None, sequence.mkString("\n").split("\n")))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        raise failure(error.java_exception) from None
    except Py4JError:
        raise BridgeError(
            "Spark's JVM ended, or is of a version that we do not know. Check SPARK_HOME, or try "
            "--conf spark.driver.memory=4g."
        ) from None


def _causes(exception: Any) -> list[str]:
    causes: list[str] = []
    while exception is not None and len(causes) < 20:
        causes.append(exception.toString())
        exception = exception.getCause()
    return causes


def failure(exception: Any) -> BridgeError:
    causes = _causes(exception)
    chain = "\n".join(causes)
    # A table's own connector fails in the same words, and that costs only the table.
    if _OF_THE_CONNECTION.search(chain):
        if _WRONG_LOGIN.search(chain):
            return BridgeError(
                "The metastore did not accept the login. Run kinit, or check the user and "
                "password in hive-site.xml."
            )
        if "Another instance of Derby" in chain:
            return BridgeError("Another Spark has the embedded metastore open. Stop it first.")
        return BridgeError(
            f"The metastore cannot be reached: {_without_secrets(causes[-1])}. Check its address."
        )
    if unknown := _UNKNOWN_CALL.search(chain):
        return _WrongClient(
            f"The metastore has no call {unknown[1]}, as it is of another version than the Hive "
            "client. Give --conf spark.sql.hive.metastore.version=VERSION and "
            "--conf 'spark.sql.hive.metastore.jars=HIVE_HOME/lib/*' for a client that it knows."
        )
    if _DENIED.search(chain):
        return Unreadable("The user has no access to it. Ask the metastore's administrator.")
    return Unreadable(f"Spark could not read it: {_without_secrets(causes[-1])}.")


def _first_error(log: IO[str]) -> str:
    log.seek(0)
    return _without_secrets(next((line for line in log if re.search("Exception|Error", line)), ""))


def _without_secrets(message: str) -> str:
    first_line = message.strip().partition("\n")[0]
    return _URL_OR_PASSWORD.sub("?", first_line)[:_LONGEST_REASON].rstrip(". ")
