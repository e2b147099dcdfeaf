"""Real Spark, real Atlas: a tag reaches just the columns in whose data the tagged value lies."""

import json

import pytest

import spark_atlas_bridge as bridge
from tests.support import hive_hook
from tests.support.spark import Spark

pytestmark = pytest.mark.servers

DYES = {"email": "dye.address@example.org", "lang": "dyelanguage", "name": "Dyename"}
FIRST = """
CREATE TABLE dw.packed AS SELECT id, to_json(struct(email, lang)) AS payload,
    struct(name, struct(email, md5(email) AS digest) AS contact) AS who FROM crm.people;
CREATE TABLE dw.facts AS SELECT upper(email) AS loud, sha2(email, 256) AS hashed,
    mask(email) AS masked, length(email) AS size, concat(md5(email), name) AS mixed,
    CASE WHEN email IS NULL THEN name ELSE lang END AS chosen,
    row_number() OVER (ORDER BY email) AS place FROM crm.people;
CREATE TABLE dw.totals AS SELECT count(email) AS n, max(email) AS last,
    max(struct(id, email, lang)).lang AS lang FROM crm.people;
INSERT OVERWRITE DIRECTORY 'LAKE' USING parquet
    SELECT to_json(struct(email, lang)) AS payload FROM crm.people
"""
SECOND = """
CREATE TABLE dw.copied AS SELECT who, payload FROM dw.packed;
CREATE TABLE dw.unpacked AS SELECT get_json_object(payload, '$.email') AS address,
    from_json(payload, 'email STRING, lang STRING').lang AS language, who.name,
    who.contact, who.contact.digest FROM dw.copied;
CREATE TABLE dw.from_files AS SELECT get_json_object(payload, '$.email') AS address,
    get_json_object(payload, '$.lang') AS language FROM parquet.`LAKE`;
CREATE TABLE dw.report AS SELECT language, contact.email, contact.digest FROM dw.unpacked
"""
JOB = """
import json, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
dyes, statements = json.loads(sys.argv[1])
spark.sql("CREATE DATABASE crm"), spark.sql("CREATE DATABASE dw")
spark.createDataFrame([{"id": 1, **dyes}]).write.saveAsTable("crm.people")
for statement in statements:
    spark.sql(statement)
cells = {
    f"dw.{table.name}.{column}": str(value).lower()
    for table in spark.catalog.listTables("dw")
    for column, value in spark.table(f"dw.{table.name}").first().asDict().items()
}
print("CELLS", json.dumps(cells))
"""


def test_a_tag_reaches_exactly_the_columns_that_the_dye_reached(real_atlas, tmp_path):
    atlas = real_atlas
    hive_hook.create_table(atlas, "crm.people", ["id", *DYES])
    for column in DYES:
        atlas.tag(f"crm.people.{column}", f"Dyed_{column}")
    spark = Spark(tmp_path, atlas.conf | {"spark.atlas.tagsStopAt": "derived,hash,mask"})
    spark.conf["spark.sql.legacy.createHiveTableByDefault"] = "false"
    spark.conf["spark.atlas.flushTimeout"] = "2m"
    statements = f"{FIRST};{SECOND}".replace("LAKE", str(tmp_path / "lake")).split(";")
    printed = spark.submit(JOB, json.dumps([DYES, statements])).stdout
    cells = json.loads(printed.partition("CELLS")[2].splitlines()[0])

    tags = {column: atlas.tags(column) for column in cells}
    bridge.import_("atlas", store=(gateway := tmp_path / "gateway.db"), **atlas.conf)
    for source, dye in DYES.items():
        dyed = {column for column, text in cells.items() if dye.lower() in text}
        reached = {column for column in cells if f"Dyed_{source}" in tags[column]}
        # No row of the one source takes this branch, though another might.
        untaken = {"dw.facts.chosen"} if source == "name" else set()
        assert len(dyed) > 3
        assert reached == dyed | untaken
        exposed = bridge.exposure(tag=f"Dyed_{source}", store=gateway)
        readable = {f"{e.dataset}.{e.column}" for e in exposed if e.state == "readable"}
        assert readable & cells.keys() == dyed | untaken
