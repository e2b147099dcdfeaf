"""The whole corpus, from a driver with no Python through `flush` to Atlas."""

import json

import pytest
from click.testing import CliRunner

from spark_atlas_bridge.cli import main
from tests.plan import live

pytestmark = pytest.mark.spark


def test_flush_delivers_exactly_the_labelled_edges(recorded, fake_atlas, tmp_path):
    cases = live.corpus(live.CORPUS / "etl.jsonl")
    cases = [case for case in cases if not live.is_refused(recorded[case["id"]])]
    for number, case in enumerate(cases):
        lines = [json.dumps(each["spool"]) for each in recorded[case["id"]].records]
        application = {"id": case["id"], "name": "job", "user": "etl", "conf": {}}
        header = {"format": 1, "kind": "records", "lines": len(lines), "end": len(lines)}
        header["application"] = {**application, "environment": {}}
        (tmp_path / f"{number:03}.jsonl").write_text("\n".join([json.dumps(header), *lines]))

    arguments = ["flush", "--spool", tmp_path, "--store", tmp_path / "gateway.db"]
    result = CliRunner().invoke(main, list(map(str, arguments)), env=fake_atlas.environ)

    assert result.exit_code == 0, result.output
    assert list(tmp_path.glob("*.jsonl")) == []
    assert fake_atlas.column_edges(*fake_atlas.names("hive_table")) == {
        (source, target)
        for case in cases
        for target, sources in case["columns"].items()
        for source in sources
        if ":" not in source + target  # Atlas has no columns for a path
    }
