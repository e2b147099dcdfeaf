"""Spark with the real Iceberg, Delta, Kafka, JDBC, Doris and HBase jars from Maven Central."""

from tests.support import mariadb, maven
from tests.support.spark import spark_home

# The Sparks that both Iceberg and Delta publish a runtime for.
_LAKEHOUSE = {
    "3.5": (
        "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.1",
        "io.delta:delta-spark_2.12:3.3.3",
        "io.delta:delta-storage:3.3.3",
    ),
    "4.1": (
        "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
        "io.delta:delta-spark_4.1_2.13:4.4.1",
        "io.delta:delta-storage:4.4.1",
        "io.delta:delta-kernel-api:4.4.1",
        "io.delta:delta-kernel-defaults:4.4.1",
        "io.delta:delta-kernel-unitycatalog:4.4.1",
    ),
}
SPARK_VERSIONS = tuple(_LAKEHOUSE)
_KAFKA_CLIENT = ("org.apache.kafka:kafka-clients:3.9.1", "org.apache.commons:commons-pool2:2.12.0")
WITH_DORIS_AND_HBASE = ("3.5",)
_DORIS_AND_HBASE = (
    "org.apache.doris:spark-doris-connector-spark-3.5:25.1.0",
    "org.apache.hbase.connectors.spark:hbase-spark:1.0.1",
    "org.apache.hbase:hbase-shaded-mapreduce:2.5.4",
    "org.slf4j:slf4j-nop:1.7.36",  # the HBase connector loads a class that SLF4J 2 has dropped
)
_EXTENSIONS = (
    "io.delta.sql.DeltaSparkSessionExtension",
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
)


def jars(version):
    core = next((spark_home(version) / "jars").glob("spark-core_*.jar"))
    release = core.stem.partition("_")[2].replace("-", ":", 1)  # such as 2.12:3.5.10
    coordinates = [
        *_LAKEHOUSE[version],
        f"org.apache.spark:spark-sql-kafka-0-10_{release}",
        f"org.apache.spark:spark-token-provider-kafka-0-10_{release}",
        *_KAFKA_CLIENT,
        *(_DORIS_AND_HBASE if version in WITH_DORIS_AND_HBASE else ()),
    ]
    return list(map(maven.artifact, coordinates))


def conf(folder, version):
    """Delta is the session's catalog. Iceberg has `lake` in a folder and `hms` on the metastore."""
    return {
        "spark.sql.extensions": ",".join(_EXTENSIONS),
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "hadoop",
        "spark.sql.catalog.lake.warehouse": f"{folder}/iceberg",
        "spark.sql.catalog.hms": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.hms.type": "hive",
        # The embedded metastore has no tables for locks.
        "spark.hadoop.iceberg.engine.hive.lock-enabled": "false",
        "spark.submit.pyFiles": maven.artifact(_LAKEHOUSE[version][1]),  # for DeltaTable
        "spark.driver.extraClassPath": mariadb.jdbc_jar(),  # where DriverManager looks
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
        "spark.databricks.delta.snapshotPartitions": "1",
        # Hadoop's other way to rename a local file starts several processes for each.
        "spark.delta.logStore.class": "org.apache.spark.sql.delta.storage.LocalLogStore",
        # Compiling takes longer than interpreting a few rows.
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
