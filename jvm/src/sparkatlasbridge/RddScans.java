package sparkatlasbridge;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tables and files that an RDD was computed from. It has no plan, so no columns are known. */
final class RddScans {
    private static final int MAX_RDDS = 1000;
    private static final int MAX_FILES = 1000;
    /** The label that Spark's UI shows on the RDDs of a scan. */
    private static final Pattern TABLE_SCAN = Pattern.compile("Scan \\w+ (\\w+(?:\\.\\w+){1,2})");

    private RddScans() {}

    static void describe(Object rdd, Map<String, Object> node) {
        Set<String> tables = new TreeSet<>();
        Set<String> files = new TreeSet<>();
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Deque<Object> waiting = new ArrayDeque<>();
        for (Object each = rdd; each != null && seen.size() < MAX_RDDS; each = waiting.poll()) {
            if (!seen.add(each)) {
                continue;
            }
            Matcher scan = TABLE_SCAN.matcher(Reflect.text(each, "scope", "name"));
            if (scan.matches()) {
                tables.add(scan.group(1));
                continue;
            }
            addFiles(each, files);
            for (Object dependency : dependencies(each)) {
                Object parent = Reflect.get(dependency, "rdd");
                if (parent != null) {
                    waiting.add(parent);
                }
            }
        }
        node.put("tables", tables);
        node.put("paths", files);
    }

    /** From fields, since the method would set up shuffles for an RDD that never ran. */
    private static List<Object> dependencies(Object rdd) {
        Object computed = Reflect.field(rdd, "dependencies_");
        return Reflect.list(computed != null ? computed : Reflect.field(rdd, "deps"));
    }

    private static void addFiles(Object rdd, Set<String> files) {
        String name = Reflect.text(rdd, "name");
        if ((Reflect.is(rdd, "HadoopRDD") || Reflect.is(rdd, "NewHadoopRDD")) && name.contains("/")) {
            files.add(Addresses.scrub(name)); // textFile and its kin name the RDD after their path
        }
        for (Object partition : Reflect.list(Reflect.field(rdd, "filePartitions"))) {
            for (Object file : Reflect.list(Reflect.get(partition, "files"))) {
                Object path = Reflect.get(file, "toPath");
                if (files.size() < MAX_FILES) {
                    files.add(Addresses.scrub(path != null ? path.toString() : Reflect.text(file, "filePath")));
                }
            }
        }
    }
}
