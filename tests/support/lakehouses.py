"""Spark 3.5 with the real Hudi, Paimon and Excel jars from Maven Central."""

from tests.support import maven

SPARK_VERSION = "3.5"
_HUDI = "org.apache.hudi:hudi-spark3.5-bundle_2.12:1.0.2"
_PAIMON = "org.apache.paimon:paimon-spark-3.5:0.9.0"
_EXCEL = "com.crealytics:spark-excel_2.12:3.5.0_0.20.2"
_IN_SPARK_ALREADY = ("log4j", "scala-library", "slf4j")

HUDI_DEFAULTS = {
    "hoodie.embed.timeline.server": "false",  # it would listen on every interface
    "hoodie.metadata.enable": "false",  # a second table behind each, which doubles a write's time
    # Hive sync then uses Spark's embedded metastore, and no server.
    "hoodie.datasource.hive_sync.mode": "hms",
    "hoodie.datasource.hive_sync.metastore.uris": "",
}
HUDI_CONF = {
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


def hudi_jars():
    return [maven.artifact(_HUDI)]


def paimon_jars():
    return [maven.artifact(_PAIMON)]


def excel_jars():
    return [jar for jar in maven.classpath(_EXCEL) if not jar.name.startswith(_IN_SPARK_ALREADY)]


def paimon_conf(folder):
    return {
        "spark.sql.extensions": "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions",
        "spark.sql.catalog.pm": "org.apache.paimon.spark.SparkCatalog",
        "spark.sql.catalog.pm.warehouse": f"file:{folder}/paimon",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
