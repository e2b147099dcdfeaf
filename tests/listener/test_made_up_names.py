"""Markers with every awkward character in all that Spark makes names of, in a live job."""

import random

import pytest

from tests.support import markers
from tests.support.spark import cli

pytestmark = pytest.mark.spark

JOB = """
import os
from urllib.parse import quote
from pyspark.sql import functions as F

# lake://bucket is a local folder, whatever login the address has.
spark.conf.set("fs.lake.impl", "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme")
spark.conf.set("fs.lake.impl.disable.cache", "true")
for each in passwords:
    spark.conf.set(f"fs.viewfs.mounttable.ID:{each}@bucket.linkFallback", f"file://{root}")

orders = spark.table("raw.orders")
salted = [F.concat("email", F.lit(each)) for each in secrets]
orders.select(F.hex(F.concat("id", F.lit(secrets[0]))), *salted).write.json(f"{root}/salted")
read = spark.read.json(f"{root}/salted")  # which sorts the columns
read.toDF(*[f"c{n}" for n in range(len(read.columns))]).write.saveAsTable("names.from_json")
hashed = F.sha2(F.concat("email", F.lit("Zq3333xJ")), 256)
orders.select("id", hashed).write.csv(f"{root}/headed", header=True)
spark.read.csv(f"{root}/headed", header=True).toDF("a", "b").write.saveAsTable("names.from_csv")

wide = orders.groupBy("id").pivot("email", values).count()
wide.write.saveAsTable("names.wide")
spark.sql("CREATE TABLE names.copied USING parquet AS SELECT * FROM names.wide")
spark.sql("CREATE TABLE names.packed USING parquet AS SELECT struct(*) AS row FROM names.wide")
spark.sql("CREATE VIEW names.seen AS " + view)
spark.sql("CREATE TABLE names.bare USING parquet AS SELECT 'Zq1111xJ', upper('Zq2222xJ'), "
          "'active' AS active, id FROM raw.orders")
spark.table("names.bare").write.parquet(f"{root}/ssn={quote(secrets[1], safe='')}/out")

folders = [f"{root}/id={quote(each, safe='')}/in" for each in secrets[:20]]
for folder in folders:
    os.makedirs(folder)
logins = [f"lake://ID:{each}@bucket/salted" for each in passwords]
reader = spark.read.schema("id INT").option("fs.s3a.secret.key", secrets[2])
reader.json(folders + logins).write.saveAsTable("names.from_paths")
spark.sql(f"CREATE TABLE names.quoted USING parquet AS SELECT 1 AS n FROM json.`{logins[0]}`")

url = f"jdbc:derby:memory:names;create=true;user=app;password={passwords[1]}"
orders.select("id").write.jdbc(url, "sent", mode="overwrite")
try:
    wide.selectExpr(f"CAST(raise_error('no') AS INT) AS {made_up}").write.json(f"{root}/failed")
except Exception:
    pass
"""


@pytest.mark.parametrize(("seed", "python"), [(1, None), (2, "absent")])
def test_nothing_planted_leaves(job, fake_atlas, seed, python):
    rng = random.Random(seed)
    secrets = markers.secrets(rng, more=5)
    rng.shuffle(secrets)
    values = markers.unlike_names(secrets)
    # Hadoop, SQL or Derby gives these a meaning, so that the job itself would fail.
    passwords = [each for each in secrets if not set(each) & set("/*?[]{}\\%`;")][:12]
    made_up = markers.backquoted(values[0])
    job.driver.sql("DROP DATABASE IF EXISTS names CASCADE", "CREATE DATABASE names")
    with fake_atlas.front.down():
        job.attach(fake_atlas.conf, python=python and job.folder / python)
        job.driver.run(
            JOB,
            root=job.folder / "lake",
            secrets=secrets,
            values=values,
            passwords=passwords,
            made_up=made_up,
            view=f"SELECT {made_up} + 1 AS n FROM names.wide",
        )
        job.call("detach")
    said = job.driver.said()
    seen = {path.name: path.read_text() for path in job.spool.iterdir()}
    assert seen
    seen["log"] = "\n".join(said.warnings + said.closing_lines)
    seen["flush"] = str(job.flush_on_gateway(fake_atlas.environ))
    page = job.folder / "page.html"
    cli("graph", "-o", page, environment={"SPARK_ATLAS_STORE": job.folder / "gateway.db"})
    seen |= {"requests": markers.requested(fake_atlas), "page": page.read_text()}
    assert not (found := markers.leaks({**seen, **markers.stored(job.folder)})), str(found)

    masks = [f"masked_{n}_of_{len(values)}" for n in range(1, len(values) + 1)]
    assert fake_atlas.column_edges("names.copied") == {
        (f"names.wide.{name}", f"names.copied.{name}") for name in ("id", *masks)
    }
    assert fake_atlas.column_edges("names.from_json") == {
        (f"raw.orders.{'id' if n == len(secrets) else 'email'}", f"names.from_json.c{n}")
        for n in range(len(secrets) + 1)
    }
    assert ("raw.orders.email", "names.from_csv.b") in fake_atlas.column_edges("names.from_csv")
    position = sorted(each.lower().encode("utf-16-be") for each in values).index(
        values[0].lower().encode("utf-16-be")
    )
    assert fake_atlas.column_edges("names.seen") == {
        (f"names.wide.{masks[position]}", "names.seen.n")
    }
    edges = job.edges(job.folder / "gateway.db")
    assert {edge for edge in edges if edge.startswith("names.from_paths")} == {
        "names.from_paths.id <- lake://bucket/salted.id",
        f"names.from_paths.id <- file:{job.folder}/lake/id=masked/in.id",
    }
    assert f"file:{job.folder}/lake/ssn=masked/out.active <- names.bare.active" in edges
