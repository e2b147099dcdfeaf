"""Fills the cache with what takes the tests longest to fetch, so that CI can do that meanwhile."""

from tests.support import atlas_server, connectors

if __name__ == "__main__":
    for version in connectors.SPARK_VERSIONS:
        connectors.jars(version)  # and that Spark
    atlas_server.initialised_home()
