"""Changes Atlas as its Hive hook and a steward would."""

from tests.support.atlas_view import AtlasView


def create_table(atlas: AtlasView, name, columns, **attributes):
    """Like the hook, this sends the whole list of columns, and so deletes any other."""
    database, _, table = name.partition(".")

    def entity(type_name, own, links, **more):
        qualified = {"qualifiedName": f"{own}@{atlas.cluster}"}
        return {
            "typeName": type_name,
            "guid": f"-{own}",
            "attributes": qualified | more,
            "relationshipAttributes": links,
        }

    parent = {"typeName": "hive_table", "guid": f"-{name}"}
    parent["relationshipType"] = "hive_table_columns"
    links = {
        "db": {"typeName": "hive_db", "guid": f"-{database}"},
        "columns": [{"typeName": "hive_column", "guid": f"-{name}.{each}"} for each in columns],
    }
    atlas.save(
        entity("hive_db", database, {}, name=database, clusterName=atlas.cluster),
        entity("hive_table", name, links, name=table, **attributes),
        *(
            entity("hive_column", f"{name}.{each}", {"table": parent}, name=each, type="varchar(9)")
            for each in columns
        ),
    )


def rename_table(atlas: AtlasView, old, new):
    table = atlas.get(old, "hive_table")
    parent = {"typeName": "hive_table", "guid": table["guid"]}
    parent["relationshipType"] = "hive_table_columns"
    for column in atlas.columns(old):
        name = f"{new}.{column['attributes']['name']}@{atlas.cluster}"
        edit(atlas, column, {"table": parent}, qualifiedName=name)
    edit(atlas, table, qualifiedName=f"{new}@{atlas.cluster}", name=new.partition(".")[2])


def edit(atlas: AtlasView, entity, links=None, custom=None, **attributes):
    kept = {key: entity["attributes"].get(key) for key in ("qualifiedName", "name", "type")}
    atlas.save(
        {
            "typeName": entity["typeName"],
            "guid": entity["guid"],
            "attributes": {key: value for key, value in kept.items() if value} | attributes,
            "relationshipAttributes": links or {},
            "customAttributes": entity.get("customAttributes", {}) | (custom or {}),
        }
    )


def run_query(atlas: AtlasView, text, inputs, output, columns, tool="hive", at=1_900_000_000_000):
    """`columns` gives each column's sources, and its expression unless it is a copy."""
    name = f"QUERY:{':'.join(f'{each}@{atlas.cluster}:1' for each in inputs)}->:{output}"

    def process(type_name, own, kind, ends, links, **attributes):
        sides = {
            side: [{"typeName": kind, "guid": atlas.get(each, kind)["guid"]} for each in names]
            for side, names in zip(("inputs", "outputs"), ends, strict=True)
        }
        return {
            "typeName": f"{tool}_{type_name}",
            "guid": f"-{own}",
            "attributes": {"qualifiedName": own, "name": own, **attributes},
            "relationshipAttributes": sides | links,
        }

    def described(expression):
        if tool == "impala":
            return {"dependencyType": "PROJECTION"}
        kind = "EXPRESSION" if expression else "SIMPLE"
        return {"depenendencyType": kind, "expression": expression}

    query = {"startTime": at, "endTime": at, "operationType": "QUERY", "recentQueries": [text]}
    query |= {"userName": "", "queryText": "", "queryId": "", "queryPlan": "Not Supported"}
    parent = {"query": {"typeName": f"{tool}_process", "guid": f"-{name}"}}
    atlas.save(
        process("process", name, "hive_table", (inputs, [output]), {}, **query),
        *(
            process(
                *("column_lineage", f"{name}:{own}", "hive_column"),
                *((sources, [f"{output}.{own}"]), parent),
                **described(expression),
            )
            for own, (sources, expression) in columns.items()
        ),
    )
