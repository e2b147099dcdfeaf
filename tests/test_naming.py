import pytest

from spark_atlas_bridge.lineage import naming


@pytest.mark.parametrize(
    ("parts", "name"),
    [
        (["RAW", "Orders"], "raw.orders"),
        (["Spark_Catalog", "raw", "orders"], "raw.orders"),
        (["ice", "raw", "orders"], "raw.orders"),
        (["prod2", "a", "b", "t"], "prod.a.b.t"),
        (["other", "raw", "orders"], "other.raw.orders"),
        (["ice", "orders"], "ice.orders"),
    ],
)
def test_tables(parts, name):
    assert str(naming.table(parts, {"ice": "spark_catalog", "prod2": "prod"})) == name


@pytest.mark.parametrize(
    ("uri", "name"),
    [
        ("s3://Lake/clicks/", "s3a://lake/clicks"),
        ("s3a://lake//clicks/dt=*/hr=*/*.parquet", "s3a://lake/clicks"),
        ("s3a://lake/clicks/dt=2031-03-04/hr=1/data.parquet", "s3a://lake/clicks"),
        ("s3a://lake/clicks/part-00000-1f.snappy.parquet", "s3a://lake/clicks"),
        ("s3a://lake/env=prod/Orders/dt=1", "s3a://lake/env=prod/Orders"),
        ("s3a://KEY:se/cr+et@lake/in/orders.csv", "s3a://lake/in/orders.csv"),
        (
            "abfss://c@acct.dfs.core.windows.net/x/{a,b}",
            "abfss://c@acct.dfs.core.windows.net/x",
        ),
        ("gs://b/x/20[0-9]/y", "gs://b/x/*/y"),
        ("hdfs://nn1:8020/mail/a@b", "hdfs://prod/mail/a@b"),
        ("hdfs:///a", "hdfs://prod/a"),
        ("/a/./b/../c", "hdfs://prod/a/c"),
        ("out/dt=1", "hdfs://prod/user/etl/out"),
        ("file:///tmp/a b", "file:/tmp/a b"),
    ],
)
def test_paths(uri, name):
    assert str(naming.path(uri, "hdfs://nn1:8020/user/etl", {"nn1": "prod"})) == name


@pytest.mark.parametrize(
    ("url", "parts", "name"),
    [
        ("jdbc:mysql://DB/shop?useSSL=false", ["Parts"], "mysql://db:3306/shop/Parts"),
        ("jdbc:mariadb://db:3306/x", ["shop", "parts"], "mysql://db:3306/shop/parts"),
        ("mysql://etl:s/ecret@db/shop", ["parts"], "mysql://db:3306/shop/parts"),
        ("jdbc:mysql:loadbalance://b:1,a:1/shop", ["t"], "mysql://a:1/shop/t"),
        (
            "jdbc:mysql://address=(host=a)(port=1)(password=x)/shop",
            ["t"],
            "mysql://a:1/shop/t",
        ),
        ("jdbc:mysql://[::1]/shop?password=a@b", ["t"], "mysql://[::1]:3306/shop/t"),
        ("jdbc:mysql://replica/shop", ["t"], "mysql://main/shop/t"),
        ("jdbc:mysql://fe:9030/shop", ["internal", "dw", "t"], "doris://fe/dw/t"),
        ("jdbc:mysql://proxy:6033/dw", ["t"], "doris://fe/dw/t"),
        ("jdbc:postgresql://pg/shop", ["T"], "postgresql://pg:5432/shop/public/t"),
        (
            "jdbc:sqlserver://ms;password=x;databaseName=S",
            ["t"],
            "sqlserver://ms:1433/s/dbo/t",
        ),
        (
            "jdbc:oracle:thin:etl/secret@ora:1521:ORCL",
            ["HR", "T"],
            "oracle://ora:1521/orcl/hr/t",
        ),
        ("jdbc:oracle:thin:@//ora/orcl", ["hr", "t"], "oracle://ora:1521/orcl/hr/t"),
        (
            "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=ora)(PORT=1521))(SERVICE_NAME=orcl))",
            ["hr", "t"],
            "oracle://ora:1521/orcl/hr/t",
        ),
        ("jdbc:db2://d:50000/shop:password=x;", ["s", "t"], "db2://d:50000/shop/s/t"),
        ("jdbc:derby:memory:shop;create=true", ["T"], "derby:/shop/t"),
    ],
)
def test_database_tables(url, parts, name):
    server = naming.jdbc_server(url, {"replica": "main", "proxy:6033": "doris://fe"})
    assert str(naming.database_table(server, parts)) == name


def test_the_doris_connector_and_jdbc_name_one_server():
    assert naming.server("doris", "fe:8030") == naming.jdbc_server("jdbc:mysql://fe:9030")


def test_topics_and_hbase_tables_keep_their_case():
    assert str(naming.kafka_topic(" Orders")) == "kafka:/Orders"
    assert naming.hbase_table("Users") == naming.hbase_table("default:Users")
    assert naming.hbase_table("shop:Users").parts == ("shop", "Users")
