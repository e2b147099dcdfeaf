package sparkatlasbridge;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * For "import hive": a metastore's tables as a record has them, many in one call. So an import and
 * a job describe a table alike, and {@link Secrets} decides for both what text leaves the JVM.
 */
public final class Tables {
    private Tables() {}

    /** A JSON array, for a Scala sequence of CatalogTable. */
    public static String describe(Object tables) {
        List<Object> described = new ArrayList<>();
        for (Object table : Reflect.list(tables)) {
            Map<String, Object> fields = viewFacts(table);
            fields.put("table", PlanWalk.of("", table, null, PlanWalk.Detail.TARGET, Integer.MAX_VALUE, new Origins()));
            described.add(fields);
        }
        return Json.of(described, true);
    }

    /** Where the names in a view's text are looked up, and its query's names for its columns. */
    static Map<String, Object> viewFacts(Object table) {
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("viewHome", Reflect.list(Reflect.get(table, "viewCatalogAndNamespace")));
        facts.put("viewOutputs", Json.confidential(Reflect.list(Reflect.get(table, "viewQueryColumnNames"))));
        return facts;
    }

    /** A JSON object with the columns of a StructType. */
    public static String columns(Object schema) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("columns", Columns.stored(schema));
        return Json.of(fields, true);
    }
}
