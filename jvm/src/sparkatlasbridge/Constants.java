package sparkatlasbridge;

import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;

/**
 * Finds the columns that Spark named after a bare literal, as in SELECT 'hunter2'. Such a name may
 * be a plain word, so only the plan that made it can tell it from one that somebody chose.
 */
final class Constants {
    /** DataFrames do not show whether lit("x") was given the alias x, and short ones often are. */
    private static final int SHORTEST = 6;
    private static final int MOST_STEPS_DOWN = 8;
    /** By all of a dataset's names, for the statement's inner commands and for later statements. */
    private static final Map<Set<String>, Set<String>> FOUND = Collections.synchronizedMap(new Recent<>(256));

    private Constants() {}

    /** Notes those among the names that a query gives to its target. */
    static void note(Object query, Collection<String> names) {
        Set<String> found = new TreeSet<>();
        for (Object item : selectList(query)) {
            if (Reflect.is(item, "Alias") && isNamedAfterLiteral(item) && names.contains(Reflect.text(item, "name"))) {
                found.add(Reflect.text(item, "name"));
            }
        }
        if (!found.isEmpty()) {
            FOUND.put(new HashSet<>(names), found);
        }
    }

    /** In order, those of a dataset's names that are known to be literals. */
    static Set<String> among(Collection<String> names) {
        Set<String> found = FOUND.isEmpty() ? null : FOUND.get(new HashSet<>(names));
        return found == null ? Collections.emptySet() : found;
    }

    private static List<Object> selectList(Object query) {
        Object plan = query;
        for (int step = 0; step < MOST_STEPS_DOWN; step++) {
            if (Reflect.is(plan, "Project") || Reflect.is(plan, "Aggregate")) {
                return Reflect.list(Reflect.field(plan, Reflect.is(plan, "Project") ? "projectList" : "aggregateExpressions"));
            }
            plan = Reflect.field(plan, Reflect.is(plan, "WithCTE") ? "plan" : "child");
        }
        return Collections.emptyList();
    }

    /** Also upper('hunter2'), which reads like upper(name). Other names have a mask already. */
    private static boolean isNamedAfterLiteral(Object alias) {
        Object leaf = Reflect.field(alias, "child");
        for (int step = 0; step < MOST_STEPS_DOWN && leaf != null && !Reflect.is(leaf, "Literal"); step++) {
            leaf = Reflect.field(leaf, "child");
        }
        String value = Reflect.is(leaf, "Literal") ? Reflect.text(leaf, "value") : "";
        if (value.length() < SHORTEST) {
            return false;
        }
        String name = Reflect.text(alias, "name");
        return (name.equals(value) && !isAliasedInText(leaf, name) || name.contains("(" + value + ")")) && Words.isPlainName(name);
    }

    /** As in 'active' AS active. */
    private static boolean isAliasedInText(Object literal, String name) {
        String text = Reflect.text(literal, "origin", "sqlText");
        Object stop = Reflect.get(literal, "origin", "stopIndex");
        return stop instanceof Integer && (Integer) stop < text.length()
                && Addresses.pattern("\\s*(?:as\\s+)?`?" + Pattern.quote(name))
                        .matcher(text).region((Integer) stop + 1, text.length()).lookingAt();
    }
}
