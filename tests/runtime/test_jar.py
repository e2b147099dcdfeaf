import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from spark_atlas_bridge.cli import main
from spark_atlas_bridge.runtime import jar


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three builds at once: two that race for one cache, and one with a cache of its own."""
    shared, own = tmp_path_factory.mktemp("shared"), tmp_path_factory.mktemp("own")
    builds = [
        subprocess.Popen(
            [sys.executable, "-m", "spark_atlas_bridge", "jar"],
            env={**os.environ, "XDG_CACHE_HOME": str(cache)},
            stdout=subprocess.PIPE,
            text=True,
        )
        for cache in (shared, shared, own)
    ]
    return [Path(build.communicate()[0].strip()) for build in builds]


def test_builds_that_race_leave_one_whole_jar(built):
    assert built[0] == built[1]
    assert list(built[0].parent.iterdir()) == [built[0]]
    assert zipfile.ZipFile(built[0]).testzip() is None


@pytest.mark.skipif(sys.version_info < (3, 11), reason="its bytecode varies from run to run")
def test_builds_are_reproducible(built):
    assert built[0].read_bytes() == built[2].read_bytes()


def test_it_holds_nothing_that_could_clash_with_a_jobs_own_jars(built):
    names = zipfile.ZipFile(built[0]).namelist()
    assert {name.split("/")[0] for name in names} == {"META-INF", "python", "sparkatlasbridge"}
    assert [name for name in names if name.endswith((".so", ".pyd"))] == []


def test_the_classes_use_no_library_that_a_job_could_bring_an_old_version_of(built):
    archive = zipfile.ZipFile(built[0])
    classes = b"".join(archive.read(name) for name in archive.namelist() if name.endswith(".class"))
    packages = set(re.findall(rb"(?<!/)(?<!java/n)(?:com|org|io|net)/\w+/\w+", classes))
    of_the_jdk = {b"org/ietf/jgss"}
    assert packages - of_the_jdk == {b"org/apache/spark", b"org/apache/hadoop"}


def test_each_library_comes_with_its_licence(built):
    paths = [name.split("/") for name in zipfile.ZipFile(built[0]).namelist()]
    packages = {path[1] for path in paths if path[0] == "python" and len(path) > 2}
    licensed = {path[2].replace("-", "_") for path in paths if path[0] == "META-INF"}
    assert packages - {"spark_atlas_bridge"} == licensed >= {"sqlglot", "requests"}


def test_the_classes_run_on_java_8(built):
    listener = zipfile.ZipFile(built[0]).read("sparkatlasbridge/AtlasListener.class")
    assert int.from_bytes(listener[6:8], "big") == 52


def test_an_unwritable_cache_gives_way_to_a_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert jar.build_jar().is_relative_to(tmp_path)


def test_the_command_copies_it_for_all_users_to_read(tmp_path):
    done = CliRunner().invoke(main, ["jar", "-o", str(tmp_path / "jars"), "--format", "json"])
    (copy,) = (tmp_path / "jars").iterdir()
    assert json.loads(done.output) == {"jar": str(copy)}
    assert copy.stat().st_mode & 0o777 == 0o644
    assert "sparkatlasbridge/AtlasListener.class" in zipfile.ZipFile(copy).namelist()
