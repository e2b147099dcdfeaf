"""Artifacts from Maven Central, fetched by `mvn` once and kept in the cache."""

import hashlib
import shutil
import subprocess

from tests.support.cache import cached

_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1"
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tests</groupId><artifactId>classpath</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""
# Old Hadoop asks for jdk.tools, a file that JDKs have not had since 9.
_DEPENDENCY = """<dependency>
  <groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
  <exclusions>
    <exclusion><groupId>jdk.tools</groupId><artifactId>*</artifactId></exclusion>
  </exclusions>
</dependency>"""


def artifact(coordinate):
    """The one file `group:artifact:version[:packaging[:classifier]]`, without its dependencies."""

    def fetch(folder):
        _mvn(folder, "copy", f"-Dartifact={coordinate}")

    return next(cached(_folder_name("file", [coordinate]), fetch).glob("lib/*"))


def classpath(*coordinates):
    """The jars `group:artifact:version` with all that they need at run time, sorted."""

    def fetch(folder):
        folder.mkdir()
        dependencies = "".join(_DEPENDENCY.format(*each.split(":")) for each in coordinates)
        (folder / "pom.xml").write_text(_POM.format(dependencies))
        _mvn(folder, "copy-dependencies", "-DincludeScope=runtime")

    return sorted(cached(_folder_name("classpath", coordinates), fetch).glob("lib/*.jar"))


def _folder_name(kind, coordinates):
    digest = hashlib.sha256(" ".join(coordinates).encode()).hexdigest()[:8]
    return f"maven-{kind}-{coordinates[0].split(':')[1]}-{digest}"


def _mvn(folder, goal, *options):
    if not shutil.which("mvn"):
        raise RuntimeError("Maven is needed to fetch test servers: install it and put mvn on PATH")
    folder.mkdir(exist_ok=True)
    command = ["mvn", "-B", "-q", f"{_PLUGIN}:{goal}", f"-DoutputDirectory={folder}/lib", *options]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stdout[:2000]}{result.stderr}")
