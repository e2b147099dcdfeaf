"""What all commands share: how they end when their output or their name is wrong."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from spark_atlas_bridge.cli import main
from tests.support.values import write
from tests.support.warehouse import stored


@pytest.fixture
def downstream(tmp_path):
    store = stored(tmp_path / "store.db", write("d.größe", {"x": "d.a.x"}))

    def run(stdout, **environ):
        arguments = ["-m", "spark_atlas_bridge", "downstream", "d.a", "--store", store]
        return subprocess.run(
            [sys.executable, *arguments],
            stdout=stdout,
            stderr=subprocess.PIPE,
            env=os.environ | environ,
        )

    return run


def test_a_terminal_that_lacks_a_letter_gets_an_escape(downstream):
    done = downstream(subprocess.PIPE, PYTHONIOENCODING="koi8-r")
    assert r"└─ d.gr\xf6\xdfe" in done.stdout.decode("koi8-r")


def test_a_closed_pipe_ends_it_quietly(downstream):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert downstream(pipe).stderr == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_an_error_without_a_traceback(downstream):
    with Path("/dev/full").open("wb") as full:
        done = downstream(full)
    assert done.returncode
    assert done.stderr.startswith(b"Error: [Errno 28] No space left")


def test_an_error_cannot_command_the_terminal(tmp_path):
    store = stored(tmp_path / "store.db", write("d.table\x1b[2j", {"x": "d.a.x"}))
    result = CliRunner().invoke(main, ["upstream", "d.table", "--store", str(store)])
    assert r"Did you mean d.table\x1b[2j?" in result.stderr


def test_a_mistyped_command_gets_a_suggestion():
    assert "'upstream'" in CliRunner().invoke(main, ["upstraem"]).stderr


@pytest.mark.parametrize("name", ["status", "downstream", "impact", "export", "why", "history"])
def test_a_question_starts_without_the_slow_libraries(name):
    code = f"import sys, spark_atlas_bridge.cli.{name}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sqlglot", "requests", "jinja2"} & set(loaded)
