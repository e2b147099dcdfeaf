"""Runs inside Spark: each job of jobs.json in turn, with what was recorded into results.jsonl."""

import json
import time
from pathlib import Path

from pyspark.sql import SparkSession, Window, functions

root = SparkSession.builder.getOrCreate()
root.sparkContext.setLogLevel("OFF")
Path("records.jsonl").touch()


def run(code, session):
    if isinstance(code, list):
        for statement in code:
            session.sql(statement)
    else:
        exec(code, {"spark": session, "sql": session.sql, "F": functions, "Window": Window})


def recorded(dump):
    root.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
    return [json.loads(line) for line in dump.readlines()]


def drop_created(records):
    events = [e for each in records for e in each.get("worker", {}).get("catalogEvents", ())]
    likely, other = ("VIEW", "TABLE") if "CreateViewCommand" in str(records) else ("TABLE", "VIEW")
    for name in {f"`{e['database']}`.`{e.get('newName', e['name'])}`" for e in events}:
        try:
            root.sql(f"DROP {likely} IF EXISTS {name}")
        except Exception:
            root.sql(f"DROP {other} {name}")


with Path("records.jsonl").open() as dump, Path("results.jsonl").open("w") as results:
    for job in json.loads(Path("jobs.json").read_text()):
        start, error = time.monotonic(), ""
        has_state = job["isolated"] and len(job["code"]) > 1
        session = root.newSession() if has_state else root
        root._jvm.SparkSession.setActiveSession(session._jsparkSession)
        try:
            run(job["code"], session)
        except Exception as raised:
            error = f"{type(raised).__name__}: {raised}"[:2000]
        records = recorded(dump)
        if job["isolated"]:
            drop_created(records)
            run(job["undo"], root)
            recorded(dump)
        result = {"id": job["id"], "error": error, "seconds": time.monotonic() - start}
        print(json.dumps({**result, "records": records}), file=results, flush=True)
