"""The package as users install it, far from the checkout."""

import os
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

import pytest

from hatch_build import ROOT

pytestmark = pytest.mark.servers


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """A source archive of the working tree, and the wheel built from that archive."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return folder


@pytest.fixture
def wheel(dist):
    return next(dist.glob("*.whl"))


@pytest.fixture
def git_url(dist, tmp_path):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "clone", filter="data")
    (repository,) = (tmp_path / "clone").iterdir()
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *step)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_the_demo_runs_and_ignores_ambient_settings(source, request, tmp_path, fake_atlas):
    home = tmp_path / "a folder"
    venv.create(tmp_path / "venv", symlinks=True)
    (site,) = tmp_path.glob("venv/lib/python*/site-packages")
    # Spark is half a gigabyte, so it is lent. pip fetches every other dependency.
    for lent in Path(sysconfig.get_path("purelib")).glob("pyspark*"):
        (site / lent.name).symlink_to(lent)
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    run(*pip, "install", "--no-compile", request.getfixturevalue(source))

    home.mkdir()
    ambient = {**fake_atlas.environ, "SPARK_ATLAS_ENABLED": "false", "SPARK_HOME": "/absent"}
    environment = {**os.environ, **ambient, "XDG_CACHE_HOME": str(home / "cache")}
    environment.pop("PYTHONPATH", None)
    done = run(tmp_path / "venv/bin/spark-atlas-bridge", "demo", cwd=home, env=environment)

    for name in ("ods.orders.price", "dw.order_lines", "dw.daily_sales", "mart.customer_value"):
        assert name in done.stdout
    assert "WARN" not in done.stderr
    assert "customer_value" in (home / "lineage-demo/lineage.html").read_text()
    assert sorted(each.name for each in home.iterdir()) == ["cache", "lineage-demo"]
    assert fake_atlas.requests == []
