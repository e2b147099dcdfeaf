package sparkatlasbridge;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Two facts about a connector that the reader has no rules for: the name that users give its
 * format, and whether its "path" names files. Spark passes any text in load(...) or save(...) as
 * the option "path", so that may just as well be a table, an index or a URL.
 */
final class Connectors {
    private static final List<String> HOLDING_FIELDS = Arrays.asList("relation", "dataSource", "sink", "table");
    private static final Set<String> KINDS = Secrets.words(
            "BaseRelation CreatableRelationProvider DataSource org.apache.spark.sql.connector.catalog.Table");
    /** Spark's own connectors, Python's apart, and those of plan/sources. */
    private static final Pattern KNOWN = Pattern.compile("(?!.*\\.python\\.)(io\\.delta|org\\.apache\\."
            + "(spark\\.sql\\.(execution|delta|hudi|kafka010)|iceberg|hudi|paimon|doris|hadoop\\.hbase))\\..*");
    private static final Pattern KNOWN_PROVIDER =
            Pattern.compile("(?i)(.*\\.)?(|avro|binaryFile|csv|delta|hive|hudi|iceberg|jdbc|json|kafka|orc|paimon|parquet|text|xml)");
    private static final String REGISTER = "META-INF/services/org.apache.spark.sql.sources.DataSourceRegister";
    private static final List<String> PATH_FIELDS = Arrays.asList("path", "paths", "location", "filePath");
    private static final Set<String> NOT_SEARCHED =
            Secrets.words("SparkSession SQLContext SparkContext Configuration DataType RDD scala.collection.Iterable");
    private static final int MAX_SEARCHED = 200;
    private static final Pattern FIRST_OF_JSON_LIST = Pattern.compile("\\[\"([^\"]+)");

    private static final ClassValue<String> FORMATS = new ClassValue<String>() {
        @Override
        protected String computeValue(Class<?> type) {
            return registeredName(type);
        }
    };

    private Connectors() {}

    /** Adds "format", and "files" if there are any, to an operator that holds such a connector. */
    static void describe(Object plan, Object session, Map<String, Object> node) {
        for (String field : HOLDING_FIELDS) {
            Object connector = node.containsKey(field) ? Reflect.field(plan, field) : null;
            if (isUnknown(connector) && node.get("catalog") == null && node.get("catalogTable") == null) {
                Object options = Reflect.field(plan, node.containsKey("options") ? "options" : "extraOptions");
                node.put("format", format(connector));
                node.put("files", files(connector, options, session));
            }
        }
    }

    /** The first path that such a connector was given, if that names files; else null. */
    static String files(Object connector, Object options, Object session) {
        String path = !isUnknown(connector) ? null : options != null ? pathOption(options) : pathWithin(connector);
        return path != null && namesFiles(path, session, false) ? Addresses.scrub(path) : null;
    }

    /** The metastore makes a location of any table's option "path", whatever the connector means by it. */
    static boolean hasFalseLocation(Object table, Object session) {
        Object location = Reflect.get(table, "storage", "locationUri");
        return session != null && location != null && !KNOWN_PROVIDER.matcher(Reflect.text(table, "provider")).matches()
                && !namesFiles(Addresses.decode((URI) location), session, true);
    }

    private static boolean isUnknown(Object connector) {
        if (connector == null || !Reflect.isAny(connector, KINDS) || Reflect.is(connector, "FileTable")) {
            return false;
        }
        Object provider = Reflect.field(connector, "providingClass"); // of a stream's DataSource
        return !KNOWN.matcher((provider instanceof Class ? (Class<?>) provider : connector.getClass()).getName()).matches();
    }

    private static String format(Object connector) {
        for (Object name : Arrays.asList(
                Reflect.get(connector, "shortName"), Reflect.field(connector, "shortName"), Reflect.field(connector, "className"))) {
            if (name instanceof String) {
                return (String) name;
            }
        }
        return FORMATS.get(connector.getClass());
    }

    /** The short name registered in the nearest package, or else the package, which format() takes too. */
    private static String registeredName(Class<?> type) {
        String name = packageOf(type.getName());
        try {
            List<String> providers = new ArrayList<>();
            for (URL list : Collections.list(type.getClassLoader().getResources(REGISTER))) {
                try (BufferedReader lines = new BufferedReader(new InputStreamReader(list.openStream(), StandardCharsets.UTF_8))) {
                    lines.lines().map(String::trim).forEach(providers::add);
                }
            }
            for (String home = name; home.contains("."); home = packageOf(home)) {
                String wanted = home;
                String[] found = providers.stream().filter(each -> packageOf(each).equals(wanted)).distinct().toArray(String[]::new);
                if (found.length > 0) {
                    return found.length > 1 ? name
                            : Reflect.text(type.getClassLoader().loadClass(found[0]).getConstructor().newInstance(), "shortName");
                }
            }
        } catch (IOException | ReflectiveOperationException | RuntimeException | LinkageError e) {
            return name;
        }
        return name;
    }

    private static String packageOf(String name) {
        return name.substring(0, Math.max(0, name.lastIndexOf('.')));
    }

    private static String pathOption(Object options) {
        Object path = Reflect.lookUp(options, "get", "path");
        Matcher listed = FIRST_OF_JSON_LIST.matcher(String.valueOf(Reflect.lookUp(options, "get", "paths")));
        return path instanceof String ? (String) path : listed.lookingAt() ? listed.group(1) : null;
    }

    /** A plan keeps no options for a relation of the first API, but the relation or a closure of it does. */
    private static String pathWithin(Object connector) {
        List<Object> found = new ArrayList<>(Collections.singletonList(connector));
        for (int i = 0; i < found.size() && i < MAX_SEARCHED; i++) {
            Object each = found.get(i);
            boolean isMap = each instanceof Map || Reflect.is(each, "scala.collection.Map");
            List<Object> held = isMap || Reflect.isAny(each, NOT_SEARCHED) ? Collections.emptyList() : valuesOf(each);
            String path = isMap ? pathOption(each) : openedBy(each, held);
            if (path != null) {
                return path;
            }
            held.stream().filter(value -> found.stream().noneMatch(seen -> seen == value)).forEach(found::add);
        }
        for (String field : PATH_FIELDS) {
            Object value = Reflect.field(connector, field);
            if (value instanceof String || value instanceof Path) {
                return value.toString();
            }
        }
        return null;
    }

    /** A closure over one text and Hadoop's settings opens that path. */
    private static String openedBy(Object closure, List<Object> held) {
        Object[] texts = held.stream().filter(String.class::isInstance).toArray();
        boolean opens = closure.getClass().isSynthetic() && held.stream().anyMatch(Configuration.class::isInstance);
        return opens && texts.length == 1 ? (String) texts[0] : null;
    }

    private static List<Object> valuesOf(Object object) {
        List<Object> values = new ArrayList<>();
        try {
            Reflect.fieldNames(object).forEach(field -> values.add(Reflect.field(object, field)));
        } catch (RuntimeException | LinkageError closed) { // a class of the JDK, or one with an optional dependency
            return Collections.emptyList();
        }
        values.removeIf(Objects::isNull);
        return values;
    }

    /**
     * A scheme tells without a request, unless Spark may have added it. Hadoop has a file system for
     * HTTP too, but that proves nothing.
     */
    private static boolean namesFiles(String text, Object session, boolean qualified) {
        try {
            Configuration hadoop = (Configuration) Reflect.get(session, "sparkContext", "hadoopConfiguration");
            Path path = new Path(text);
            String scheme = path.toUri().getScheme();
            if (scheme != null && !(qualified && scheme.equals(FileSystem.getDefaultUri(hadoop).getScheme()))) {
                return !scheme.matches("(?i)https?") && FileSystem.getFileSystemClass(scheme, hadoop) != null;
            }
            FileStatus[] matches = path.getFileSystem(hadoop).globStatus(path);
            return matches != null && matches.length > 0;
        } catch (IOException | RuntimeException | LinkageError e) { // not even the form of a path, or no file system's scheme
            return false;
        }
    }
}
