package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tables and files that an RDD was computed from. It has no plan, so no columns are known. */
final class RddScans {
    private static final int MAX_RDDS = 10_000;
    private static final int MAX_FILES = 1000;
    /** The labels that Spark's UI shows on the RDDs of a scan. */
    private static final Pattern TABLE_SCAN = Pattern.compile("Scan \\w+ (\\w+(?:\\.\\w+){1,2})");
    private static final Pattern CATALOG_SCAN = Pattern.compile("BatchScan ((\\w+)(?:\\.\\w+){2,})");
    /** SparkContext's methods that name their RDD after the paths that they were given. */
    private static final Pattern READS_FILES = Pattern.compile("\\w+(Files?|Records)");
    /** As in Hadoop, a comma between braces belongs to a glob. */
    private static final Pattern BETWEEN_PATHS = Pattern.compile(",(?![^{]*})");

    final Set<Object> ids = new HashSet<>();
    private final Set<String> tables = new TreeSet<>();
    private final Set<String> files = new TreeSet<>();
    private final Set<Object> catalogTables = new LinkedHashSet<>();
    private final Set<Object> databases = new LinkedHashSet<>();

    /**
     * @param rdds RDDs, or the RDDInfo of each, which shows less
     * @param broadcasts what the broadcasts outside any SQL execution read, by the ids of their RDDs
     */
    RddScans(List<Object> rdds, Object session, Map<Object, RddScans> broadcasts) {
        rdds.forEach(rdd -> add(rdd, session));
        for (Object rdd : rdds) {
            if (Reflect.is(rdd, "SQLExecutionRDD")) {
                addBroadcasts((Integer) Reflect.get(rdd, "id"), broadcasts);
            }
        }
    }

    /** An RDD, and all that it depends on. */
    static List<Object> ancestry(Object rdd) {
        List<Object> found = new ArrayList<>(Collections.singleton(rdd));
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        for (int i = 0; i < found.size() && i < MAX_RDDS; i++) {
            // From fields, since the method would set up shuffles for an RDD that never ran.
            Object computed = Reflect.field(found.get(i), "dependencies_");
            for (Object dependency : Reflect.list(computed != null ? computed : Reflect.field(found.get(i), "deps"))) {
                Object parent = Reflect.get(dependency, "rdd");
                if (parent != null && seen.add(parent)) {
                    found.add(parent);
                }
            }
        }
        return found;
    }

    static boolean readsFiles(String label) {
        return READS_FILES.matcher(label).matches();
    }

    void describe(Map<String, Object> node) {
        node.put("tables", tables);
        node.put("paths", files);
        node.put("catalogTables", catalogTables);
        node.put("databases", databases);
    }

    private void add(Object rdd, Object session) {
        ids.add(Reflect.get(rdd, "id"));
        String label = Reflect.text(rdd, "scope", "name");
        Matcher table = TABLE_SCAN.matcher(label);
        Matcher inCatalog = CATALOG_SCAN.matcher(label);
        if (table.matches()) {
            tables.add(table.group(1));
        } else if (inCatalog.matches()) {
            Map<String, Object> scanned = new LinkedHashMap<>();
            scanned.put("name", inCatalog.group(1));
            scanned.put("options", PlanWalk.catalogOptions(session, inCatalog.group(2)));
            catalogTables.add(scanned);
        } else if (Reflect.is(rdd, "JDBCRDD")) {
            databases.add(Secrets.options(Reflect.map(Reflect.get(Reflect.field(rdd, "options"), "parameters"))));
        } else {
            addFiles(rdd, label);
        }
    }

    private void addFiles(Object rdd, String label) {
        if ((Reflect.is(rdd, "HadoopRDD") || Reflect.is(rdd, "NewHadoopRDD")) && readsFiles(label)) {
            BETWEEN_PATHS.splitAsStream(Addresses.scrub(Reflect.text(rdd, "name"))).forEach(this::addFile);
        }
        for (Object partition : Reflect.list(Reflect.field(rdd, "filePartitions"))) {
            for (Object file : Reflect.list(Reflect.get(partition, "files"))) {
                Object path = Reflect.get(file, "toPath");
                addFile(path != null ? path.toString() : Reflect.text(file, "filePath"));
            }
        }
    }

    private void addFile(String path) {
        if (!path.isEmpty() && files.size() < MAX_FILES) {
            files.add(Addresses.scrub(path));
        }
    }

    /**
     * The small side of a join is a job of its own, on which the RDD does not depend. But a query
     * makes all of its RDDs in one go, so their ids run without a break up to that of its last.
     */
    private void addBroadcasts(int last, Map<Object, RddScans> broadcasts) {
        for (int id = last; ids.contains(id) || broadcasts.containsKey(id); id--) {
            if (!ids.contains(id)) {
                RddScans side = broadcasts.get(id);
                ids.addAll(side.ids);
                tables.addAll(side.tables);
                files.addAll(side.files);
                catalogTables.addAll(side.catalogTables);
                databases.addAll(side.databases);
            }
        }
    }
}
