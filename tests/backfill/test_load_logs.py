import gzip
import json
import tracemalloc
from pathlib import Path

import pytest
import zstandard

import spark_atlas_bridge as bridge
from spark_atlas_bridge.backfill import event_log, log_files
from tests.support.spark import Spark

ROOT = Path(__file__).parents[2]
LOGS = ROOT / "tests/fixtures/event_logs"
VERSIONS = ("3.3", "3.5", "4.3")
CLI_EDGES = {
    "raw.c.id <- raw.o.id",
    "raw.c.x <- raw.o.amount",
    "raw.pv.id <- raw.c.id",
    "raw.pv.x <- raw.c.x",
    "file:/jobs/out.id <- raw.c.id",
}


def lines(name):
    return (LOGS / name).read_bytes().splitlines(keepends=True)


def saved(path, parts):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(parts))
    return path


def frames(parts):
    return [zstandard.compress(each) for each in parts]


def rolled(folder, parts, size=10):
    for number, start in enumerate(range(0, len(parts), size), 1):
        saved(folder / f"events_{number}_app-1.zstd", frames(parts[start : start + size]))
    saved(folder / "appstatus_app-1", [])
    saved(folder / ".events_1_app-1.zstd.crc", [b"crc"])
    return folder


def edited(parts, old, new):
    assert any(old in each for each in parts)
    return [each.replace(old, new) for each in parts]


def identities(processes):
    return {
        (
            tuple(each["outputs"]),
            tuple(each["inputs"]),
            tuple((column["target"], tuple(column["sources"])) for column in each["columns"]),
        )
        for each in processes
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_a_spark_sql_log_gives_what_ran_and_succeeded(cli, version):
    (report,) = cli.json("load", LOGS / f"cli-{version}")
    assert cli.edges() == CLI_EDGES
    assert (report["writes"], report["failed"], report["without_text"]) == (8, 1, 0)
    assert {each["job"] for each in cli.json("export")} == {"SparkSQL"}
    assert [each["state"] for each in cli.json("why", "raw.h")][-1] == "failed"
    assert "IF NOT EXISTS" in cli("why", "raw.c").stdout


@pytest.mark.parametrize("version", VERSIONS)
def test_thrift_sessions_have_their_own_database_and_user(cli, version):
    result = cli("load", LOGS / f"thrift-{version}")
    assert {(p["user"], *p["outputs"], *p["inputs"]) for p in cli.json("export")} == {
        ("ua", "raw.t1", "raw.o"),
        ("ub", "default.t1", "raw.o"),
        ("ua", "raw.t1", "raw.c"),
    }
    assert "2 failed and skipped" in result.stdout
    assert "3 statements had no SQL text" in result.stderr


def test_sessions_that_open_at_once_in_different_databases_are_not_guessed(cli, tmp_path):
    parts = lines("thrift-3.5")
    first, second = (n for n, each in enumerate(parts) if b"SessionCreated" in each)
    parts.insert(first, parts.pop(second))
    result = cli("load", saved(tmp_path / "log", parts), status=1)
    assert result.stderr.count("does not show which database") == 3
    assert cli.json("export") == []


@pytest.mark.parametrize(
    "shape",
    [
        lambda folder, parts: saved(folder / "app-1.zstd", frames(parts)),
        lambda folder, parts: saved(folder / "app-1.zstd.inprogress", frames(parts)),
        lambda folder, parts: saved(folder / "saved.json.gz", [gzip.compress(b"".join(parts))]),
        lambda folder, parts: rolled(folder / "eventlog_v2_app-1", parts),
        lambda folder, parts: rolled(folder / "renamed copy", parts),
        lambda folder, parts: saved(
            folder / "log.txt", [b"\xef\xbb\xbf", *(each[:-1] + b"\r\n\r\n" for each in parts)]
        ),
        lambda folder, parts: saved(
            folder / "log",
            [json.dumps(json.loads(e), sort_keys=True).encode() + b"\n" for e in parts],
        ),
    ],
    ids=["zstd", "in progress", "gzip", "rolling", "renamed", "windows", "reformatted"],
)
@pytest.mark.parametrize("named", [True, False])
def test_every_layout_reads_alike(cli, tmp_path, shape, named):
    folder = tmp_path / "logs"
    saved(folder / "README", [b"not a log"])
    path = shape(folder, lines("cli-4.3"))
    (report,) = cli.json("load", path if named else folder)
    assert (report["logs"], report["unfinished_logs"], cli.edges()) == (1, 0, CLI_EDGES)


def test_a_rolling_log_is_one_log_from_within_its_folder_too(cli, tmp_path, monkeypatch):
    folder = rolled(tmp_path / "eventlog_v2_app-1", lines("cli-4.3"))
    monkeypatch.chdir(folder)
    (report,) = cli.json("load", ".", folder)
    assert (report["logs"], cli.edges()) == (1, CLI_EDGES)


def test_the_history_servers_download_must_be_unpacked(cli, tmp_path):
    archive = saved(tmp_path / "eventLogs-app-1.zip", [b"PK\3\4"])
    assert "Unpack it" in cli("load", archive, status=2).stderr


@pytest.mark.parametrize("suffix", ["", ".zstd", ".gz"])
def test_a_log_cut_anywhere_gives_what_it_has(tmp_path, suffix):
    parts = lines("cli-3.5")
    whole = b"".join({"": parts, ".zstd": frames(parts), ".gz": map(gzip.compress, parts)}[suffix])
    writes = []
    for end in range(len(whole) // 10, len(whole) - 100, len(whole) // 10 + 1):
        log = saved(tmp_path / f"app-1{suffix}", [whole[:end]])
        report = bridge.load(log, store=tmp_path / "store.db")
        assert (report.problems, report.unfinished_logs) == ([], 1)
        writes.append(report.writes)
    assert writes == sorted(writes)
    assert writes[-1] >= 6


def test_damage_is_reported_with_its_place_and_the_rest_counts(cli, tmp_path):
    parts = lines("cli-3.5")
    parts[3:3] = [b"\0\0 garbage\n", b'{"Event":"SparkListenerSQLExecutionStart"}\n']
    log = saved(tmp_path / "log", parts)
    result = cli("load", log, status=1)
    assert [line.partition(" ")[0] for line in result.stderr.splitlines()] == [
        f"{log}:4:",
        f"{log}:5:",
    ]
    assert cli.edges() == CLI_EDGES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("app-1.lz4", b"LZ4Block", "compression.codec=zstd"),
        ("app-1.zstd", b"not zstd at all", "the rest of the log cannot be read"),
        ("old", b'{"Event":"SparkListenerLogStart","Spark Version":"2.4.8"}', "before 3.2"),
    ],
)
def test_a_log_that_cannot_be_read_says_why(cli, tmp_path, name, content, message):
    assert message in cli("load", saved(tmp_path / name, [content]), status=1).stderr


def test_a_rolling_log_is_not_read_past_a_missing_part(cli, tmp_path):
    folder = rolled(tmp_path / "eventlog_v2_app-1", lines("cli-4.3"))
    (folder / "events_2_app-1.zstd").unlink()
    assert "part 2 of the log is missing" in cli("load", folder, status=1).stderr
    assert cli.edges() == set()


def test_a_compacted_log_names_no_table_by_a_use_that_it_lost(cli, tmp_path):
    folder = rolled(tmp_path / "eventlog_v2_app-1", lines("cli-4.3"))
    saved(folder / "events_3_app-1.zstd.compact", frames(lines("cli-4.3")[:3]))
    assert "does not show which database" in cli("load", folder, status=1).stderr
    assert cli.json("export") == []


def test_a_multi_insert_counts_only_if_all_of_it_succeeded(cli, tmp_path):
    parts = lines("cli-3.5")
    ends = [n for n, each in enumerate(parts) if b'End","executionId":13,' in each]
    parts[ends[0]] = parts[ends[0]].replace(b'"errorMessage":""', b'"errorMessage":"boom"')
    cli("load", saved(tmp_path / "log", [each for each in parts if b"h2" not in each]))
    assert cli.edges() == CLI_EDGES | {"raw.h.id <- raw.c.id"}


def test_spark_3_3_has_its_starting_database_only_in_the_command(cli, tmp_path):
    parts = [each for each in lines("cli-3.3") if b"USE raw" not in each]
    cli("load", saved(tmp_path / "log", edited(parts, b"--database default", b"--database raw")))
    assert cli.edges() == CLI_EDGES


def test_a_description_is_no_sql_outside_spark_sql_and_thrift(cli, tmp_path):
    parts = edited(lines("cli-3.5"), b"SparkSQLCLIDriver.", b"DataFrameWriter.")
    (report,) = cli.json("load", saved(tmp_path / "log", parts))
    assert (report["writes"], report["without_text"]) == (0, 19)


def test_logs_are_read_oldest_first_and_again_without_duplicates(cli, tmp_path):
    saved(tmp_path / "logs/a", edited(lines("thrift-4.3"), b"select id from o", b"select * from o"))
    job = b'"spark.atlas.job":"nightly","spark.app.name"'
    saved(tmp_path / "logs/b", edited(lines("cli-4.3"), b'"spark.app.name"', job))
    cli("load", tmp_path / "logs")
    assert "raw.t1.email <- raw.o.email" in cli.edges()
    before = cli.json("export"), cli.json("status")[0]["captured"], cli.json("why", "raw.c")
    assert before[0][0]["job"] == "nightly"
    assert cli.json("load", tmp_path / "logs")[0]["new_processes"] == 0
    assert (
        cli.json("export"),
        cli.json("status")[0]["captured"],
        cli.json("why", "raw.c"),
    ) == before


def test_an_overlong_line_is_passed_over_without_being_held(tmp_path, monkeypatch):
    for module in (log_files, event_log):
        monkeypatch.setattr(module, "LONGEST_LINE", 2**16)
    parts = lines("cli-3.5")
    parts.insert(3, b'{"Event":"SparkListenerSQLExecutionStart","x":"' + b"x" * 2**25 + b'"}\n')
    log = log_files.LogFiles((saved(tmp_path / "app-1.zstd", frames(parts)),))
    tracemalloc.start()
    items = list(event_log.EventLog().read(log.lines(lambda size: None)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "longer than the limit" in items[0].cause
    assert items[-1].text == "DROP TABLE h2"
    assert peak < 2**22


@pytest.mark.spark
def test_a_script_its_event_log_and_its_live_run_give_the_same_processes(cli, tmp_path):
    script = ROOT / "jobs/daily_sales.sql"
    (tmp_path / "logs").mkdir()
    conf = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": tmp_path / "logs"}
    spark = Spark(tmp_path / "spark", conf)
    spark.sql("--hivevar", "day=2031-03-04", "-f", script)
    live = spark.export()
    assert len(live) == 4

    for source in (script, tmp_path / "logs"):
        cli.store.unlink(missing_ok=True)
        cli("load", source, "--var", "day=2031-03-04")
        assert identities(cli.json("export")) == identities(live)
        assert "0 new processes" in spark.cli("load", source, "--var", "day=1").stdout
    assert [each["job"] for each in spark.export()] == [each["job"] for each in live]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_queries_of_a_log_are_usage_and_count_once(cli, version):
    for _ in range(2):
        cli("load", LOGS / f"cli-{version}", LOGS / f"thrift-{version}")
    assert [(e["job"], e["reads"]) for e in cli.json("usage", "raw.c.x")] == [("SparkSQL", 1)]
    assert [(e["user"], e["reads"]) for e in cli.json("usage", "raw.t1.id")] == [("ua", 1)]
    assert "may have read anything" in cli("usage", "raw.o").stderr  # those without text
