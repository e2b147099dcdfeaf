"""What the fake knows of Atlas's stock types. The contract suite holds it against the real ones."""

from typing import NamedTuple


class Type(NamedTuple):
    supertype: str
    mandatory: tuple = ()


_OF_A_QUERY = (
    *("startTime", "endTime", "userName", "operationType"),
    *("queryText", "queryPlan", "queryId"),
)
TYPES = {
    "Referenceable": Type("", ("qualifiedName",)),
    "Asset": Type("Referenceable", ("name",)),
    "DataSet": Type("Asset"),
    "Process": Type("Asset"),
    "spark_process": Type("Process"),
    "spark_column_lineage": Type("Process"),
    "hive_process": Type("Process", _OF_A_QUERY),
    "hive_column_lineage": Type("Process", ("depenendencyType",)),
    "impala_process": Type("Process", _OF_A_QUERY),
    "impala_column_lineage": Type("Process", ("dependencyType",)),
    "hive_db": Type("Asset", ("clusterName",)),
    "hive_table": Type("DataSet"),
    "hive_column": Type("DataSet", ("type",)),
    "hive_storagedesc": Type("Referenceable", ("compressed",)),
    "ddl": Type("Referenceable", ("queryText", "execTime", "userName", "serviceType")),
    "hdfs_path": Type("DataSet", ("path",)),
    "kafka_topic": Type("DataSet", ("topic", "uri")),
    "hbase_namespace": Type("Asset", ("clusterName",)),
    "hbase_table": Type("DataSet", ("uri",)),
    "hbase_column_family": Type("DataSet"),
    "rdbms_instance": Type("DataSet", ("rdbms_type",)),
    "rdbms_db": Type("DataSet"),
    "rdbms_table": Type("DataSet"),
    "rdbms_column": Type("DataSet"),
    "rdbms_index": Type("DataSet"),
    "rdbms_foreign_key": Type("DataSet"),
    "aws_s3_bucket": Type("DataSet"),
    "aws_s3_pseudo_dir": Type("DataSet", ("objectPrefix",)),
    "aws_s3_v2_bucket": Type("DataSet"),
    "aws_s3_v2_directory": Type("DataSet", ("objectPrefix",)),
    "adls_gen2_account": Type("Asset"),
    "adls_gen2_container": Type("DataSet"),
    "adls_gen2_directory": Type("DataSet"),
    "gcp_storage_bucket": Type("DataSet"),
    "gcp_storage_virtual_directory": Type("DataSet"),
}


class End(NamedTuple):
    types: tuple
    attribute: str
    many: bool


class Relationship(NamedTuple):
    """In a composition, `second` cannot exist without `first`, and is deleted with it."""

    name: str
    first: End
    second: End
    composition: bool


def _end(text):
    types, attribute = text.split(".")
    return End(tuple(types.split("|")), attribute.rstrip("*"), attribute.endswith("*"))


_COMPOSITIONS = """
hive_table_columns hive_table.columns* hive_column.table
hive_table_partitionkeys hive_table.partitionKeys* hive_column.table
hive_table_ddl_queries hive_table.ddlQueries* hive_table_ddl.table
hive_process_column_lineage hive_process.columnLineages* hive_column_lineage.query
impala_process_column_lineage impala_process.columnLineages* impala_column_lineage.query
hive_table_storagedesc hive_table.sd hive_storagedesc.table
hbase_table_namespace hbase_namespace.tables* hbase_table.namespace
hbase_table_column_families hbase_table.column_families* hbase_column_family.table
rdbms_instance_databases rdbms_instance.databases* rdbms_db.instance
rdbms_db_tables rdbms_db.tables* rdbms_table.db
rdbms_table_columns rdbms_table.columns* rdbms_column.table
rdbms_table_indexes rdbms_table.indexes* rdbms_index.table
rdbms_table_foreign_key rdbms_table.foreign_keys* rdbms_foreign_key.table
aws_s3_bucket_aws_s3_pseudo_dirs aws_s3_bucket.pseudoDirectories* aws_s3_pseudo_dir.bucket
aws_s3_v2_container_contained
    aws_s3_v2_bucket|aws_s3_v2_directory.contained* aws_s3_v2_directory.container
adls_gen2_account_containers adls_gen2_account.containers* adls_gen2_container.account
adls_gen2_parent_children
    adls_gen2_container|adls_gen2_directory.children* adls_gen2_directory.parent
gcp_storage_parent_children
    gcp_storage_bucket|gcp_storage_virtual_directory.children* gcp_storage_virtual_directory.parent
"""
_OTHERS = """
dataset_process_inputs Process.inputs* DataSet.inputToProcesses*
process_dataset_outputs Process.outputs* DataSet.outputFromProcesses*
spark_process_column_lineages spark_process.columnLineages* spark_column_lineage.process
hive_table_db hive_db.tables* hive_table.db
rdbms_index_columns rdbms_index.columns* rdbms_column.indexes*
rdbms_foreign_key_key_columns rdbms_foreign_key.key_columns* rdbms_column.key_column_references*
rdbms_foreign_key_table_references
    rdbms_foreign_key.references_table rdbms_table.foreign_key_references*
rdbms_foreign_key_column_references
    rdbms_foreign_key.references_columns* rdbms_column.foreign_key_references*
"""


def _relationships(table, composition):
    words = iter(table.split())
    return [Relationship(name, _end(next(words)), _end(next(words)), composition) for name in words]


RELATIONSHIPS = _relationships(_COMPOSITIONS, True) + _relationships(_OTHERS, False)


def ancestry(type_name, types=TYPES):
    """The type and its supertypes."""
    return [type_name, *ancestry(types[type_name].supertype, types)] if type_name else []


def mandatory(type_name, types=TYPES):
    return {key for each in ancestry(type_name, types) for key in types[each].mandatory}
