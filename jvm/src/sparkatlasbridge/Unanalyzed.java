package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** What a plan that failed in analysis shows of its target. Its other names may be anything. */
final class Unanalyzed {
    private static final int MAX_DEPTH = 10;
    private static final List<String> TOWARDS_TARGET =
            Arrays.asList("table", "targetTable", "catalogTable", "tableMeta", "identifier", "name", "child");

    private Unanalyzed() {}

    /** The target's name, completed by the session's current database if there is a session; or null. */
    static List<Object> target(Object command, Object session) {
        Object node = command;
        for (int depth = 0; node != null && depth < MAX_DEPTH; depth++) {
            for (String accessor : Arrays.asList("multipartIdentifier", "nameParts")) {
                List<Object> name = Reflect.list(Reflect.get(node, accessor));
                if (!name.isEmpty()) {
                    return qualified(name, session);
                }
            }
            Object from = node;
            node = Reflect.is(from, "SubqueryAlias") ? Reflect.field(from, "child") : TOWARDS_TARGET.stream()
                    .map(field -> Reflect.field(from, field)).filter(Objects::nonNull).findFirst().orElse(null);
        }
        return null;
    }

    private static List<Object> qualified(List<Object> name, Object session) {
        List<Object> parts = new ArrayList<>();
        Object catalogs = Reflect.get(session, "sessionState", "catalogManager");
        if (name.size() == 1 && catalogs != null) {
            parts.add(Reflect.text(catalogs, "currentCatalog", "name"));
            parts.addAll(Reflect.list(Reflect.get(catalogs, "currentNamespace")));
        }
        parts.addAll(name);
        // In parquet.`/a/b` the last part is a path.
        return parts.size() > 1 && parts.stream().allMatch(part -> part.toString().matches("[\\w-]+")) ? parts : null;
    }
}
