"""Jobs whose records the tests look into, beyond the lineage that they give."""

from tests.support.recording import Job

MARKER = "zq9marker"

URLS = {
    f"jdbc:mysql://db/shop?user=a&password={MARKER}": "jdbc:mysql://db/shop",
    f"jdbc:mysql://a:x/{MARKER}@{MARKER}@db/shop": "jdbc:mysql://db/shop",
    f"jdbc:mysql://(host=db,password={MARKER})/shop": "jdbc:mysql://db/shop",
    f"jdbc:oracle:thin:a/{MARKER}=@db:1521:x": "jdbc:oracle://db:1521/x",
    f"jdbc:sqlserver://db;password={{a;{MARKER}}};databaseName=s": "jdbc:sqlserver://db/s",
    f"jdbc:db2://db:50000/shop:password={MARKER};": "jdbc:db2://db:50000/shop",
    f"jdbc:teradata://db/USER=a,PASSWORD={MARKER}": "jdbc:teradata://db/",
    f"s3a://key:{MARKER}@lake/x": "s3a://lake/x",
    f"https://{MARKER}@host/x": "https://host/x",
    f"abfss://box@account/x?sig={MARKER}": "abfss://box@account/x",
}

# Options that a file source ignores are recorded like any connector's, and nothing is contacted.
_SECRETS = f"""
for url in {list(URLS)}:
    secrets = {{"url": url, "password": "{MARKER}", "kafka.sasl.jaas.config": "{MARKER}"}}
    spark.table("fx").write.options(**secrets).mode("ignore").save("conf")
sql("CREATE TABLE dw.keyed (a STRING) USING csv OPTIONS (password '{MARKER}')")
sql("ALTER TABLE dw.keyed SET TBLPROPERTIES (key '{MARKER}')")
sql("CREATE OR REPLACE TEMP VIEW src AS SELECT concat(name, '{MARKER}'), city FROM dim.shops")
sql("INSERT INTO dw.kv /* {MARKER} */ SELECT * FROM src WHERE city LIKE '%{MARKER}'")
sql("INSERT INTO dw.shop_daily PARTITION (dt = '{MARKER}') SELECT 1, 2, length('{MARKER}')")
sql("INSERT INTO dw.kv SELECT TRANSFORM (name) USING 'cat # {MARKER}' AS k, v FROM dim.shops")
sql("CREATE VIEW dw.v_secret (a) AS SELECT name || '{MARKER}' AS b FROM dim.shops")
sql("SET token={MARKER}")
spark.sparkContext.setJobDescription("load for {MARKER}@example.org")
spark.table("dw.v_secret").select(F.lit("{MARKER}")).write.format("noop").mode("append").save()
spark.table("dw.v_secret").select("a", F.lit("{MARKER}")).write.insertInto("dw.kv")
spark.sparkContext.setJobDescription(None)
spark.table("ods.users").selectExpr(
    "named_struct('{MARKER}@x.org', name).`{MARKER}@x.org` AS a",
    "to_json(CAST(struct(name) AS STRUCT<`{MARKER}@x.org`: STRING>)) AS b",
    "to_json(from_json(name, '`{MARKER}@x.org` INT', map('dateFormat', '{MARKER}'))) AS c",
    "get_json_object(name, '$.a.{MARKER}@x') || get_json_object(name, '{MARKER}') AS d",
    "attrs['{MARKER}'] || attrs.{MARKER} || element_at(map('{MARKER}', name), '{MARKER}') AS e",
    "json_tuple(name, '{MARKER}@x.org') AS f",
    "address",
).withColumn(
    "address", F.to_json(F.col("address").withField("`{MARKER}@x.org`", F.lit("{MARKER}")))
).write.save("fields/secrets")
sql("SELECT * FROM VALUES ('{MARKER}')").toDF("a").write.saveAsTable("dw.rows")
for failing in ("string(raise_error('{MARKER}'))", "`{MARKER}`"):
    try:
        sql("CREATE TABLE dw.failed USING json AS SELECT " + failing)
    except Exception:
        pass
"""

_WIDE = """
names = [f"c{i}" for i in range(2000)]
wide = spark.table("fx").selectExpr(*[f"rate + {i} AS {name}" for i, name in enumerate(names)])
wide.write.save("wide")
"""

_CHAIN = """
chain = spark.table("fx").select(F.col("rate").alias("x"), "currency")
for i in range(300):
    chain = chain.withColumn("x", F.col("x").cast("double"))
chain.write.save("chain")
"""

_DEEP = """
def struct(leaves, depth):
    inner = [f"more: {struct(leaves, depth - 1)}"] if depth > 1 else []
    return f"STRUCT<{', '.join([f'f{i}: INT' for i in range(leaves)] + inner)}>"
for leaves in (20, 200):
    old = struct(leaves, 10)
    renamed = f"CAST(from_json(currency, '{old}') AS {old.replace('f', 'g')})"
    sql(f"SELECT {renamed} AS s FROM fx LIMIT 0").write.json(f"deep{leaves}")
"""

_ROWS = """
rows = ", ".join(f"({i})" for i in range(5000))
sql(f"SELECT * FROM VALUES {rows}").coalesce(1).write.save("rows")
"""

_LONG_TEXT = """
listed = ", ".join(f"'value number {i}'" for i in range(20_000))
sql(f"INSERT INTO dw.kv SELECT name, city FROM dim.shops WHERE city IN ({listed})")
"""

_THREADS = """
from concurrent.futures import ThreadPoolExecutor
def copy(i):
    sql(f"CREATE TABLE dw.thread{i} USING parquet AS SELECT q{i % 4 + 1} AS q FROM dim.targets")
with ThreadPoolExecutor(4) as pool:
    list(pool.map(copy, range(8)))
"""

_DESCRIBED = """
sql('''CREATE TABLE dw.described (id BIGINT COMMENT 'the key', code VARCHAR(3), dt STRING)
    USING parquet PARTITIONED BY (dt) CLUSTERED BY (id) INTO 4 BUCKETS COMMENT 'a table' ''')
sql("INSERT INTO dw.described SELECT id, 'a', 'b' FROM range(3)")
sql("CREATE VIEW dw.v_described AS SELECT id + 1 AS next FROM dw.described")
summed = spark.table("dw.described").groupBy("dt").agg((F.sum("id") * 2).alias("n"))
summed.write.saveAsTable("dw.summed")
"""

_COMMENTED = """
sql("CREATE TABLE dw.noted (id INT, s STRUCT<x: INT>) USING parquet")
sql("COMMENT ON TABLE dw.noted IS 'first'")
sql("ALTER TABLE dw.noted SET TBLPROPERTIES ('comment' = 'second')")
sql("ALTER TABLE dw.noted ALTER COLUMN id COMMENT 'third'")
sql("ALTER TABLE dw.noted CHANGE COLUMN ID id INT COMMENT 'fourth'")
sql("ALTER TABLE dw.noted SET TBLPROPERTIES ('other' = 'fifth')")
"""

_NAMED = """
insert = "INSERT INTO dw.kv SELECT name, city FROM dim.shops"
comment = '/* {"app": "dbt", "dbt_version": "1.10.0", "node_id": "model.shop.a"} */'
sql(insert + comment)
sql("SET spark.atlas.job = nightly")
sql(comment + insert)
spark.table("dim.shops").select("name", "city").write.insertInto("dw.kv")
sql("RESET spark.atlas.job")
sql(insert)
"""

# As a declarative pipeline does it.
_VIEW_WITHOUT_A_STATEMENT = """
text = "CREATE VIEW dw.quiet AS SELECT upper(name) AS loud FROM dim.shops"
state = spark._jsparkSession.sessionState()
state.analyzer().execute(state.sqlParser().parsePlan(text)).run(spark._jsparkSession)
"""

_CSV_IN_ANOTHER_ORDER = """
spark.table("ods.users").select("email", "city").write.csv("contacts")
spark.read.schema("city string, email string").csv("contacts").write.parquet("swapped")
"""

_CACHED_THEN_OVERWRITTEN = """
spark.table("ods.users").select("email").write.parquet("cached_people")
people = spark.read.parquet("cached_people").cache()
people.count()
spark.range(1).selectExpr("'none' AS email").write.mode("overwrite").parquet("cached_people")
people.write.parquet("from_cache")
people.unpersist()
"""

JOBS = [
    Job("csv-in-another-order", _CSV_IN_ANOTHER_ORDER),
    Job("cached-then-overwritten", _CACHED_THEN_OVERWRITTEN),
    Job("commented", _COMMENTED),
    Job("named", _NAMED),
    Job("view-without-a-statement", _VIEW_WITHOUT_A_STATEMENT),
    Job("secrets", _SECRETS),
    Job("wide", _WIDE),
    Job("chain", _CHAIN),
    Job("deep", _DEEP),
    Job("rows", _ROWS),
    Job("long-text", _LONG_TEXT),
    Job("threads", _THREADS),
    Job("described", _DESCRIBED),
]
