package sparkatlasbridge;

import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Copies a plan into a flat list of nodes, breadth first, each shared object once.
 *
 * <p>A node is {"_": class, field: value, ...}, where an integer is the position of another node;
 * the root is first. All mentions of a column lead to one nameless node, and all literals to one
 * empty node, or to another if null. The walk knows no meaning of any node: it copies the shape,
 * the text that {@link Secrets} allows, and the names of {@link Fields}.
 */
final class PlanWalk {
    enum Detail {
        /** Everything. */
        COLUMNS,
        /** No expressions, for a plan that is over budget. */
        TABLES,
        /** As TABLES, for a statement that failed and so stored none of its column names. */
        FAILED,
        /** A command without its query. */
        TARGET
    }

    /** Fields that hold rows, code, statistics, or what is recorded in another way. */
    private static final Set<String> SKIPPED_FIELDS = Secrets.words(
            "child children columns data rows rdd func function f fileIndex prunedPartitions"
            + " ignoredProperties outputPartitioning outputOrdering originConstraints ioschema analyzedQuery");
    private static final Set<String> SKIPPED_TYPES = Secrets.words(
            "DataType Encoder AliasIdentifier SparkPlan JoinHint Metadata Row InternalRow ExprId Class"
            + " SparkSession SQLContext Statistics CatalogStatistics org.apache.spark.Partition");
    /** Where connectors that are not case classes keep what names their dataset. */
    private static final Set<String> CONNECTOR_FIELDS = Secrets.words(
            "fieldNames newComment newName name namespace table tableName path paths rootPaths location dataPath options parameters"
            + " jdbcOptions catalogTable identifier ident topic icebergTable deltaLog config"
            + " sourceOptions configOptions sourceTable"
            + " metaClient basePath originTable wrapped dataTable tableSchema");
    private static final List<String> EXPRESSION_FIELDS = Arrays.asList("plan", "e", "targetColNameParts");
    private static final List<String> CATALOG_OPTIONS = Arrays.asList("type", "uri", "catalog-impl", "url", "warehouse");
    private static final Pattern CATALOG_SETTING = Pattern.compile("spark\\.sql\\.catalog\\.([^.]+)");
    private static final Set<String> PARTITION_SPECS = Secrets.words("staticPartitions partition partitionSpec");
    private static final Set<String> PATH_TYPES =
            Secrets.words("org.apache.hadoop.fs.Path org.apache.hudi.storage.StoragePath org.apache.paimon.fs.Path");
    private static final Set<String> ADDED_COLUMNS = Secrets.words("QualifiedColType AddColumn");
    private static final Pattern CAST_FUNCTION = Pattern.compile(
            "(?i)(boolean|tinyint|smallint|int|bigint|float|double|decimal|date|time|timestamp|binary|string)\\s*\\(");
    /** Expressions by their type only. */
    private static final Set<String> PARTS_OF_DDL =
            Secrets.words("AlterColumnSpec QualifiedColType ResolvedFieldName ResolvedPartitionSpec");
    /** A lambda's parameters, and the shared parts of what Spark puts in place of a function. */
    private static final Set<String> VARIABLES = Secrets.words("NamedLambdaVariable CommonExpressionDef CommonExpressionRef");
    private static final Set<String> NAMED_BY_USERS =
            Secrets.words("ApplyFunctionExpression PythonFuncExpression PythonUDF UserDefinedExpression");
    private static final int MAX_LITERALS = 100;
    private static final String GROUPING_ID = "spark_grouping_id";
    private static final Map<String, Object> COLUMN = Collections.singletonMap("_", "Attribute");
    private static final Map<String, Object> LITERAL = Collections.singletonMap("_", "Literal");
    private static final Map<String, Object> NULL = nullLiteral();

    private final List<Object> objects = new ArrayList<>();
    private final List<Map<String, Object>> nodes = new ArrayList<>();
    private final Map<Object, Integer> positions = new IdentityHashMap<>();
    private final Map<Object, Integer> columns = new HashMap<>();
    private final Fields fields = new Fields();
    private final Object session;
    private final Detail detail;
    private int budget;
    private boolean listsSubqueries;

    private PlanWalk(Object session, Detail detail, int budget) {
        this.session = session;
        this.detail = detail;
        this.budget = budget;
        listsSubqueries = detail != Detail.COLUMNS; // where no expression is walked
    }

    /** Walks a plan of at most {@code budget} values in full, and a larger one for its tables. */
    static Snapshot of(String id, Object plan, Object session, Detail detail, int budget, Origins origins) {
        PlanWalk walk = new PlanWalk(session, detail, budget);
        boolean finished = walk.run(plan);
        if (!finished && detail == Detail.COLUMNS) {
            return of(id, plan, session, Detail.TABLES, budget, origins);
        }
        Collection<Snapshot> read = origins.link(walk.objects, walk.nodes, session);
        Map<String, Object> result = new LinkedHashMap<>();
        result.put("nodes", walk.nodes);
        result.put("showsFields", true);
        result.put("partial", detail == Detail.TABLES || detail == Detail.FAILED ? true : null);
        return new Snapshot(id, result, read);
    }

    private boolean run(Object plan) {
        position(plan);
        for (int i = 0; i < objects.size(); i++) {
            Object object = objects.get(i);
            if (nodes.get(i) == null) {
                nodes.set(i, budget > 0 ? describe(object) : Collections.singletonMap("_", "OverBudget"));
            }
        }
        return budget > 0;
    }

    private Map<String, Object> describe(Object object) {
        Map<String, Object> node = new LinkedHashMap<>(4);
        node.put("_", Reflect.name(object));
        budget -= 4; // a node costs the reader several times what a reference does
        if (Reflect.is(object, "LogicalPlan")) {
            describePlan(object, node);
        } else if (Reflect.is(object, "TreeNode") && !Reflect.isAny(object, PARTS_OF_DDL)) {
            describeExpression(object, node);
        } else if (Reflect.is(object, "CatalogPlugin")) {
            node.put("name", Reflect.text(object, "name"));
            node.put("options", catalogOptions(session, Reflect.text(object, "name")));
        } else {
            copyFields(object, node);
            if (Reflect.is(object, "org.apache.spark.sql.connector.catalog.Table")) {
                String name = Addresses.scrub(Reflect.text(object, "name"));
                node.put("name", name);
                node.put("catalogOptions", catalogOptions(session, name.split("\\.", 2)[0]));
            } else if (Reflect.is(object, "RowLevelOperation")) {
                node.put("command", Reflect.text(object, "command"));
            } else if (Reflect.is(object, "CatalogTable")) {
                node.put("falseLocation", Connectors.hasFalseLocation(object, session) ? true : null);
            } else if (Reflect.is(object, "org.apache.iceberg.BaseTable")) { // its own accessor may do I/O
                Object metadata = Reflect.field(Reflect.field(object, "ops"), "currentMetadata");
                node.put("location", value("location", Reflect.field(metadata, "location")));
            } else if (Reflect.is(object, "HadoopFsRelation")) {
                node.put("partitionCount", count(Reflect.get(object, "partitionSchema", "fields")));
            } else if (Reflect.is(object, "org.apache.spark.sql.execution.datasources.DataSource")) {
                // A lazy value, which only a stream has worked out. Its accessor would list files.
                node.put("partitionCount", count(Reflect.get(Reflect.field(object, "sourceInfo"), "partitionColumns")));
            } else if (Reflect.isAny(object, ADDED_COLUMNS)) {
                node.put("columns", addedColumn(object));
            }
            if (Reflect.is(object, "DataSourceRegister")) {
                node.put("shortName", Reflect.text(object, "shortName"));
            }
        }
        return node;
    }

    /** As text, since a number is the position of a node. */
    private static String count(Object items) {
        return items == null ? null : Integer.toString(Reflect.list(items).size());
    }

    private void describePlan(Object plan, Map<String, Object> node) {
        copyFields(plan, node);
        if (detail == Detail.TARGET) {
            return;
        }
        Connectors.describe(plan, session, node);
        if (Reflect.is(plan, "V2CreateTablePlan") && !node.containsKey("query")) {
            node.put("columns", Columns.stored(Reflect.get(plan, "tableSchema")));
        }
        if (Reflect.is(plan, "ResolvedTable")) {
            node.put("columns", Columns.stored(Reflect.field(plan, "outputAttributes")));
        } else if (Reflect.is(plan, "Command") && choosesEveryRow(plan)) {
            node.put("everyRow", true);
        } else if (node.containsKey("v2Table")) { // Paimon's TRUNCATE, which has lost its catalog
            node.put("catalogs", allCatalogs());
        }
        List<Object> children = Reflect.list(Reflect.get(plan, "children"));
        node.put("children", value("children", children));
        for (String field : Arrays.asList("query", "plan", "inputQuery")) {
            if (node.get(field) != null && !Reflect.is(plan, "WithCTE")) {
                node.put("columns", Columns.written(plan, Reflect.field(plan, field), detail == Detail.FAILED));
            }
        }
        if (listsSubqueries || Reflect.is(plan, "Command")) {
            listSubqueries(plan, node);
        }
        if (detail == Detail.COLUMNS && !node.containsKey("projectList") && !node.containsKey("aggregateExpressions")) {
            describeOutput(plan, children, node);
            fields.describePlan(plan, children, node);
        }
    }

    /** A record's literals have no value, so it could not tell WHERE true from WHERE false. */
    private static boolean choosesEveryRow(Object command) {
        String field = Reflect.fieldNames(command).contains("deleteExpr") ? "deleteExpr" : "condition";
        Object condition = Reflect.field(command, field);
        return condition == null ? Reflect.fieldNames(command).contains(field)
                : Reflect.is(condition, "Literal") && Boolean.TRUE.equals(Reflect.get(condition, "value"));
    }

    private void listSubqueries(Object plan, Map<String, Object> node) {
        node.put("subqueries", value("subqueries", Reflect.get(plan, "subqueries")));
    }

    /** Asking each operator is a fifth of a walk's cost, so that waits until one is met. */
    private void startListingSubqueries() {
        listsSubqueries = true;
        for (int i = 0; i < nodes.size(); i++) {
            if (nodes.get(i) != null && Reflect.is(objects.get(i), "LogicalPlan")) {
                listSubqueries(objects.get(i), nodes.get(i));
            }
        }
    }

    private void describeOutput(Object plan, List<Object> children, Map<String, Object> node) {
        Object output = Reflect.get(plan, "output");
        Object ids = value("output", output);
        boolean inherited = children.size() == 1 && ids != null && !Reflect.is(plan, "View")
                && ids.equals(value("output", Reflect.get(children.get(0), "output")));
        node.put("output", inherited ? null : ids);
        String type = Reflect.name(plan);
        if (children.isEmpty() && type.matches(".*Relation(V2)?") && !type.equals("LocalRelation")) {
            node.put("columns", Columns.stored(output));
        }
    }

    private void describeExpression(Object expression, Map<String, Object> node) {
        if (!listsSubqueries && Reflect.is(expression, "PlanExpression")) {
            startListingSubqueries();
        }
        // Not the constructor's fields: those that are not children can hold stale column ids.
        List<Object> children = Reflect.list(Reflect.get(expression, "children"));
        if (children.size() > MAX_LITERALS && Reflect.is(expression, "In")) {
            children.removeIf(child -> Reflect.is(child, "Literal"));
        }
        node.put("children", value("children", children));
        if (Reflect.is(expression, "Alias")) {
            node.put("column", column(expression));
            return;
        }
        if (Reflect.isAny(expression, VARIABLES)) {
            Object id = Reflect.is(expression, "NamedExpression") ? Reflect.get(expression, "exprId") : Reflect.field(expression, "id");
            node.put("variable", columns.computeIfAbsent(id, key -> add(null, COLUMN)));
        }
        for (String field : EXPRESSION_FIELDS) {
            Object value = Reflect.field(expression, field);
            if (value != null) {
                node.put(field, value(field, value));
            }
        }
        boolean operator = Reflect.is(expression, "BinaryOperator");
        node.put("function", Reflect.text(expression, operator ? "sqlOperator" : "prettyName"));
        if (operator) {
            node.put("infix", true);
        } else if (Reflect.is(expression, "InheritAnalysisRules")) {
            node.put("replaced", true);
        } else if (Reflect.isAny(expression, NAMED_BY_USERS)) {
            node.put("function", Reflect.text(expression, "name"));
        } else if (Reflect.is(expression, "StaticInvoke")) {
            node.put("function", Reflect.text(expression, "functionName"));
        } else if (node.get("_").toString().endsWith("Cast") && (Reflect.is(expression, "TryCast") || isUsersCast(expression))) {
            node.put("explicit", true);
        } else if (Reflect.is(expression, "ShiftRight") && isGroupingId(children.get(0))) {
            // grouping(c) has become a bit of the grouping id; the number is Spark's, not the user's.
            node.put("bit", Reflect.text(children.get(1), "value"));
        }
        if (Reflect.isAny(expression, NAMED_BY_USERS) || !expression.getClass().getName().startsWith("org.apache.spark.")) {
            node.put("foreign", true);
        }
        fields.describeExpression(expression, children, node);
    }

    /** In the form of {@link Columns}; null for a field that is added to a struct. */
    private static List<Object> addedColumn(Object change) {
        List<Object> name = Reflect.list(Reflect.get(change, Reflect.is(change, "AddColumn") ? "fieldNames" : "name"));
        return name.size() != 1 ? null : Collections.singletonList(Arrays.asList(
                Masks.lone(name.get(0).toString()), Masks.type(Reflect.text(change, "dataType", "catalogString")),
                Json.confidential(Reflect.get(change, "comment"))));
    }

    private Map<String, Object> allCatalogs() {
        Map<String, Object> catalogs = new LinkedHashMap<>();
        for (Object key : Reflect.map(Reflect.get(session, "conf", "getAll")).keySet()) {
            Matcher catalog = CATALOG_SETTING.matcher(key.toString());
            if (catalog.matches()) {
                catalogs.put(catalog.group(1), catalogOptions(session, catalog.group(1)));
            }
        }
        return catalogs;
    }

    /** Null if the session has no catalog of that name. */
    static Map<String, Object> catalogOptions(Object session, String name) {
        Object conf = Reflect.get(session, "conf");
        String prefix = "spark.sql.catalog." + name;
        Map<String, Object> options = new LinkedHashMap<>();
        options.put("class", Reflect.lookUp(conf, "getOption", prefix));
        for (String key : CATALOG_OPTIONS) {
            options.put(key, Reflect.lookUp(conf, "getOption", prefix + "." + key));
        }
        return options.get("class") == null ? null : Secrets.options(options);
    }

    private void copyFields(Object object, Map<String, Object> node) {
        boolean caseClass = Reflect.is(object, "scala.Product");
        for (String field : caseClass ? Reflect.parameters(object) : Reflect.fieldNames(object)) {
            Object value = Reflect.field(object, field);
            if (value == null || SKIPPED_FIELDS.contains(field) || !(caseClass || CONNECTOR_FIELDS.contains(field))) {
                continue;
            }
            if (field.equals("desc") && Boolean.TRUE.equals(Reflect.field(object, "isTempView"))) {
                node.put("viewName", Json.confidential(Arrays.asList(
                        Reflect.get(value, "identifier", "database"), Reflect.get(value, "identifier", "table"))));
                node.put("columns", Json.confidential(Columns.stored(Reflect.get(object, "output"))));
            } else if (field.equals("schema") && Reflect.is(object, "CatalogTable") || field.equals("colsToAdd")) {
                node.put(field, Columns.stored(value));
            } else if (field.equals("newName") && Reflect.is(object, "RenameColumn")
                    || field.equals("name") && Reflect.is(object, "StructField")) {
                node.put(field, Masks.lone(value.toString()));
            } else if (field.equals("newColumn")) {
                node.put("columns", Columns.stored(Collections.singleton(value)));
            } else if (field.equals("partitionSpecsAndLocs")) { // the specs hold values
                List<Object> locations = Reflect.list(value);
                locations.replaceAll(pair -> Reflect.get(pair, "_2"));
                node.put("paths", values("paths", locations));
            } else if (detail != Detail.TARGET || !field.equals("query")) {
                node.put(field, value(field, value));
            }
        }
    }

    private Object value(String field, Object value) {
        if (value == null || --budget <= 0) {
            return null;
        }
        Integer known = positions.get(value);
        if (known != null) {
            return known;
        }
        if (value instanceof Collection || value instanceof Object[]) {
            return values(field, Reflect.list(value));
        }
        if (Reflect.is(value, "TreeNode")) {
            return treeNode(value);
        }
        if (value instanceof Boolean) {
            return (Boolean) value ? true : null;
        }
        if (value instanceof String || value instanceof URI || Reflect.isAny(value, PATH_TYPES)) {
            return Secrets.text(field, value);
        }
        if (value instanceof Number) {
            return Secrets.number(field, value);
        }
        if (value instanceof Enum) {
            return ((Enum<?>) value).name();
        }
        if (value instanceof Map || Reflect.is(value, "scala.collection.Map")) {
            return PARTITION_SPECS.contains(field) ? staticKeys(Reflect.map(value)) : Secrets.options(Reflect.map(value));
        }
        if (Reflect.isAny(value, SKIPPED_TYPES)) {
            return null;
        }
        if (Reflect.is(value, "scala.collection.Iterable")) {
            return values(field, Reflect.list(value));
        }
        if (Reflect.is(value, "scala.Tuple2")) {
            Object second = value(field, Reflect.get(value, "_2"));
            boolean comment = second instanceof String; // of a view's column
            return Arrays.asList(value(field, Reflect.get(value, "_1")), comment ? Json.confidential(second) : second);
        }
        return value.getClass().isArray() ? null : position(value);
    }

    private Object values(String field, List<Object> items) {
        List<Object> values = new ArrayList<>(items.size());
        boolean any = false;
        for (Object item : items) {
            Object value = value(field, item);
            any |= value != null;
            values.add(value);
        }
        return any ? values : null;
    }

    private Integer treeNode(Object node) {
        if (Reflect.is(node, "LogicalPlan")) {
            return position(node);
        }
        if (detail != Detail.COLUMNS) {
            budget++;
            return null;
        }
        if (Reflect.is(node, "AttributeReference")) {
            Integer column = column(node);
            positions.put(node, column); // each of a chain of projections holds this same object
            return column;
        }
        if (!Reflect.is(node, "Literal")) {
            return position(node);
        }
        Map<String, Object> literal = Reflect.get(node, "value") == null ? NULL : LITERAL;
        return positions.computeIfAbsent(literal, key -> add(null, literal));
    }

    private static Map<String, Object> nullLiteral() {
        Map<String, Object> node = new HashMap<>(LITERAL);
        node.put("null", true);
        return node;
    }

    private Integer column(Object named) {
        return columns.computeIfAbsent(Reflect.get(named, "exprId", "id"),
                id -> add(null, isGroupingId(named) ? Collections.singletonMap("_", "GroupingId") : COLUMN));
    }

    private Integer position(Object object) {
        return positions.computeIfAbsent(object, key -> add(object, null));
    }

    private Integer add(Object object, Map<String, Object> node) {
        objects.add(object);
        nodes.add(node);
        return nodes.size() - 1;
    }

    private static boolean isGroupingId(Object expression) {
        return Reflect.is(expression, "AttributeReference") && GROUPING_ID.equals(Reflect.get(expression, "name"));
    }

    private static boolean isUsersCast(Object cast) {
        for (String field : Arrays.asList("tags", "_tags")) {
            for (Object tag : Reflect.map(Reflect.field(cast, field)).keySet()) {
                if (Reflect.text(tag, "name").equals("user_specified_cast")) {
                    return true;
                }
            }
        }
        // Functions such as string(x) make a cast without that tag; the text that it came from shows them.
        Object origin = Reflect.get(cast, "origin");
        String text = Reflect.text(origin, "sqlText");
        Object start = Reflect.get(origin, "startIndex");
        return start instanceof Integer && (Integer) start < text.length()
                && CAST_FUNCTION.matcher(text).region((Integer) start, text.length()).lookingAt();
    }

    /** Which partition columns were given a value, and never the values. */
    private static List<Object> staticKeys(Map<?, ?> spec) {
        List<Object> keys = new ArrayList<>();
        spec.forEach((key, value) -> {
            if (value != null) {
                keys.add(Masks.lone(key.toString()));
            }
        });
        return keys;
    }
}
