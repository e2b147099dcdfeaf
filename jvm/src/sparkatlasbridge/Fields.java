package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Adds to a plan's nodes the names of the fields that they take or make. A name that is not plain
 * is "?", for the worker as for the spool, and where one is missing every part takes every source.
 *
 * <p>"names" lists fields, "jsonPath" is a path of them, "outline" is a type that it needs,
 * and "paired" has the two types of a user's cast. It also has those of any values whose fields
 * Spark pairs by position, if they differ.
 */
final class Fields {
    private static final String UNKNOWN = "?";
    /** Each withField repeats its struct's names, and each struct(s, s) doubles a type. */
    private static final int MOST_NAMES = 100_000;
    private static final int DEEPEST = 100;
    private static final Set<String> SET_OPERATORS = Secrets.words("Union UnionLoop Intersect");
    private static final Set<String> NESTED = Secrets.words("ArrayType MapType StructType");
    private static final Pattern STEP = Pattern.compile(
            "\\.([^.\\[]+)|\\['([^']*)'\\]|\\[\"([^\"]*)\"\\]|\\[(?:[0-9]+|\\*)\\]");

    private int namesLeft = MOST_NAMES;

    void describeExpression(Object expression, List<Object> children, Map<String, Object> node) {
        switch (Reflect.name(expression)) {
            case "GetStructField": // its own name is the user's spelling, or none
                Object[] fields = (Object[]) Reflect.get(expression, "childSchema", "fields");
                Object field = fields == null ? null : fields[(Integer) Reflect.field(expression, "ordinal")];
                node.put("names", Collections.singletonList(name(field)));
                break;
            case "GetArrayStructFields":
                node.put("names", Collections.singletonList(name(Reflect.field(expression, "field"))));
                break;
            case "WithField":
                node.put("names", Collections.singletonList(name(expression)));
                break;
            case "CreateNamedStruct":
            case "UpdateFields":
                node.put("names", names(Reflect.get(expression, "dataType")));
                break;
            case "ArraysZip":
                node.put("names", names(Reflect.get(expression, "dataType", "elementType")));
                break;
            case "Inline":
            case "MapFromEntries":
                node.put("outline", outline(Reflect.get(children.get(0), "dataType")));
                break;
            case "JsonTuple":
                List<Object> keys = new ArrayList<>(children.subList(1, children.size()));
                keys.replaceAll(key -> Masks.field(literal(key)));
                node.put("names", keys);
                break;
            case "GetJsonObject":
                node.put("jsonPath", path(literal(children.get(1))));
                break;
            case "VariantGet":
                node.put("jsonPath", path(literal(children.get(1))));
                node.put("outline", outline(Reflect.get(expression, "dataType")));
                break;
            case "JsonToStructs":
                node.put("outline", outline(Reflect.get(expression, "dataType")));
                node.put("names", wholeDocumentFields(expression));
                break;
            case "AnsiCast":
            case "Cast":
            case "TryCast":
            case "UpCast":
                node.put("paired", node.containsKey("explicit")
                        ? outlines(types(children.get(0), expression)) : paired(children.get(0), expression));
                break;
            case "Assignment":
                node.put("paired", paired(children.get(1), children.get(0)));
                break;
            case "ArrayAggregate": // what its function gives, and the value that it starts from
                node.put("paired", paired(children.get(2), children.get(1)));
                break;
            case "Concat":
            case "ElementAt":
            case "Reverse":
                Object type = children.isEmpty() ? null : Reflect.get(children.get(0), "dataType");
                node.put("outline", Reflect.is(type, "ArrayType") ? "array<?>" : Reflect.is(type, "MapType") ? "map<?,?>" : null);
                break;
            default:
        }
    }

    /** A set operator has one "paired" for each column. */
    void describePlan(Object plan, List<Object> children, Map<String, Object> node) {
        if (!Reflect.isAny(plan, SET_OPERATORS)) {
            return;
        }
        List<List<Object>> outputs = new ArrayList<>();
        children.forEach(child -> outputs.add(Reflect.list(Reflect.get(child, "output"))));
        List<Object> columns = new ArrayList<>();
        for (int i = 0; i < outputs.get(0).size(); i++) {
            List<Object> branches = new ArrayList<>();
            for (List<Object> output : outputs) {
                branches.add(i < output.size() ? output.get(i) : null);
            }
            columns.add(paired(branches.toArray()));
        }
        node.put("paired", columns.stream().anyMatch(each -> each != null) ? columns : null);
    }

    private List<String> paired(Object... values) {
        List<Object> types = types(values);
        if (types.stream().noneMatch(type -> type != null && Reflect.isAny(type, NESTED))
                || types.stream().allMatch(type -> type == types.get(0))) {
            return null;
        }
        List<String> outlines = outlines(types);
        return new HashSet<>(outlines).size() > 1 || outlines.contains(UNKNOWN) ? outlines : null;
    }

    private static List<Object> types(Object... values) {
        List<Object> types = new ArrayList<>(Arrays.asList(values));
        types.replaceAll(value -> Reflect.get(value, "dataType"));
        return types;
    }

    private List<String> outlines(List<Object> types) {
        List<String> outlines = new ArrayList<>();
        types.forEach(type -> outlines.add(outline(type)));
        return outlines;
    }

    private String outline(Object type) {
        StringBuilder text = new StringBuilder();
        return appendOutline(type, text, 0) ? text.toString() : UNKNOWN;
    }

    /** False if the type is too large. */
    private boolean appendOutline(Object type, StringBuilder text, int depth) {
        boolean fits = type != null && --namesLeft > 0 && depth < DEEPEST;
        if (fits && Reflect.is(type, "StructType")) {
            String separator = "`";
            text.append("struct<");
            for (Object field : Reflect.list(Reflect.get(type, "fields"))) {
                text.append(separator).append(name(field).toLowerCase(Locale.ROOT).replace("`", "``")).append("`:");
                fits = fits && appendOutline(Reflect.get(field, "dataType"), text, depth + 1);
                separator = ",`";
            }
        } else if (fits && Reflect.is(type, "ArrayType")) {
            fits = appendOutline(Reflect.get(type, "elementType"), text.append("array<"), depth + 1);
        } else if (fits && Reflect.is(type, "MapType")) {
            fits = appendOutline(Reflect.get(type, "keyType"), text.append("map<"), depth + 1)
                    && appendOutline(Reflect.get(type, "valueType"), text.append(','), depth + 1);
        } else {
            text.append(!fits || Reflect.is(type, "UserDefinedType") ? "object" : Reflect.text(type, "simpleString"));
            return fits;
        }
        text.append('>');
        return fits;
    }

    private List<Object> names(Object struct) {
        List<Object> names = new ArrayList<>(Reflect.list(Reflect.get(struct, "fields")));
        if (struct == null || (namesLeft -= names.size()) <= 0) {
            return null;
        }
        names.replaceAll(Fields::name);
        return names;
    }

    /** Those of from_json's fields that get all of a document: a corrupt one, or any as a variant. */
    private static List<Object> wholeDocumentFields(Object fromJson) {
        Set<String> asked = new HashSet<>();
        Object configured = Reflect.field(fromJson, "nameOfCorruptRecord");
        asked.add(configured == null ? "_corrupt_record" : configured.toString());
        Reflect.map(Reflect.field(fromJson, "options")).forEach((key, value) -> {
            if (key.toString().matches("(?i)columnNameOfCorruptRecord|singleVariantColumn")) {
                asked.add(String.valueOf(value));
            }
        });
        List<Object> found = new ArrayList<>(Reflect.list(Reflect.get(fromJson, "dataType", "fields")));
        found.removeIf(field -> !asked.contains(Reflect.text(field, "name")));
        found.replaceAll(Fields::name);
        return found.isEmpty() ? null : found;
    }

    /** With no position and no name that is not plain; null if it is no path. */
    private static String path(String given) {
        if (!given.startsWith("$")) {
            return null;
        }
        StringBuilder path = new StringBuilder("$");
        Matcher step = STEP.matcher(given);
        for (int end = 1; end < given.length(); end = step.end()) {
            if (!step.region(end, given.length()).lookingAt()) {
                return null;
            }
            String name = step.group(step.group(1) != null ? 1 : step.group(2) != null ? 2 : 3);
            if (name == null) {
                path.append(step.group().equals("[*]") ? "[*]" : "[0]");
            } else {
                path.append(name.equals("*") || !Masks.field(name).equals(UNKNOWN) ? step.group() : "." + UNKNOWN);
            }
        }
        return path.toString();
    }

    private static String literal(Object expression) {
        return Reflect.is(expression, "Literal") ? Reflect.text(expression, "value") : "";
    }

    private static String name(Object field) {
        return Masks.field(Reflect.text(field, "name"));
    }
}
