"""Fills the cache with what takes the tests longest to fetch, so that CI can do that meanwhile."""

from tests.support import atlas_server, connectors, lakehouses

if __name__ == "__main__":
    connectors.jars(connectors.SPARK_VERSIONS[0])  # and that Spark
    lakehouses.hudi_jars()
    lakehouses.paimon_jars()
    lakehouses.excel_jars()
    atlas_server.initialised_home()
