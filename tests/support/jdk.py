"""Java 8 from conda-forge, which Atlas needs and Spark 3 supports."""

from tests.support import conda


def java8_home():
    return conda.installed("openjdk-8", "openjdk=8")
