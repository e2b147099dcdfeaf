"""Fills the cache with what takes the tests longest to fetch, so that CI can do that meanwhile."""

from tests.support import atlas_server, connectors

if __name__ == "__main__":
    connectors.jars(connectors.SPARK_VERSIONS[0])  # and that Spark
    atlas_server.initialised_home()
