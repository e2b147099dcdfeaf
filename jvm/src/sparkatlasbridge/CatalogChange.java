package sparkatlasbridge;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** The metastore's word that it created, dropped or renamed a table. It names no execution. */
final class CatalogChange {
    final Map<String, Object> fields = new LinkedHashMap<>();
    /** No later than it happened, since a creation ends the writes before it. */
    final long time;
    /** How many of the executions that ran at the time still run. */
    int awaited;
    /** Whether any of them was a command, which may have made the change. */
    boolean duringCommand;

    CatalogChange(Object event, long time) {
        this.time = time;
        fields.put("event", Reflect.name(event));
        for (String field : Arrays.asList("database", "name", "newName")) {
            fields.put(field, Reflect.get(event, field));
        }
    }

    /** Declarative pipelines, for one, make their views without an execution. */
    boolean createdWithoutStatement() {
        return awaited == 0 && !duringCommand && fields.get("event").equals("CreateTableEvent");
    }

    Object table(Object session) {
        return table(session, fields.get("database"), fields.get("name"));
    }

    /** The CatalogTable, or null. This is our only call to the metastore, and it lists no file. */
    static Object table(Object session, Object database, Object name) {
        Object catalog = Reflect.get(session, "sharedState", "externalCatalog");
        try {
            return catalog == null ? null : catalog.getClass().getMethod("getTable", String.class, String.class)
                    .invoke(catalog, database, name);
        } catch (ReflectiveOperationException gone) {
            return null;
        }
    }
}
