package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.regex.Pattern;

/**
 * Remembers where rows came from, at the places where Spark cuts a plan: checkpoints, foreachBatch,
 * RDDs, transposes and variables.
 */
final class Origins {
    private static final int MAX_UNCLAIMED = 32;
    private static final int MAX_REMEMBERED = 10_000;
    /** A loop that checkpoints builds an endless chain, which is cut at this many characters. */
    private static final long MAX_CHAIN = 2_000_000;
    private static final Pattern VALUES = Pattern.compile("(?i)\\bVALUES\\b");

    private final Map<Object, Snapshot> byRdd = new WeakHashMap<>();
    /** A checkpoint's event lacks its RDD, but the relation over it keeps the column ids. */
    private final Map<List<Object>, List<Snapshot>> unclaimed = new Recent<>(MAX_UNCLAIMED);
    private final Map<Object, RddScans> broadcasts = new Recent<>(MAX_REMEMBERED);
    /** By the id of the first column that was made after the job. */
    private final Map<Object, RddScans> transposes = new Recent<>(MAX_REMEMBERED);
    /** For each session, the variables that hold the result of a query. */
    private final Map<Object, Map<String, Assigned>> variables = new WeakHashMap<>();

    private static final class Assigned {
        /** Null if it is not known. */
        Snapshot query;
        int position;
    }

    void addBatch(Object rdd, Snapshot plan) {
        if (rdd != null) {
            byRdd.put(rdd, plan);
        }
    }

    void addCheckpoint(Object plan, Snapshot snapshot) {
        List<Snapshot> candidates = unclaimed.computeIfAbsent(columnIds(plan), ids -> new ArrayList<>());
        if (candidates.size() < 2) {
            candidates.add(snapshot.size() > MAX_CHAIN ? null : snapshot);
        }
    }

    /** For a job that only prepares rows for a later plan or job. */
    void addPreparation(RddJob job) {
        RddScans scans = scans(job.rdds(), Running.session());
        if (job.kind == RddJob.Kind.BROADCAST) {
            scans.ids.forEach(id -> broadcasts.put(id, scans));
        } else if (job.nextColumnId != null) {
            transposes.put(job.nextColumnId, scans);
        }
    }

    /** The variables now hold the columns of {@code query}, or of one that is not known (null). */
    void assign(Object session, List<Object> targets, Snapshot query) {
        for (int i = 0; i < targets.size(); i++) {
            Assigned assigned = new Assigned();
            assigned.query = query == null || query.size() > MAX_CHAIN ? null : query;
            assigned.position = i;
            variablesOf(session).put(Reflect.text(targets.get(i), "identifier"), assigned);
        }
    }

    void assignConstants(Object session, List<Object> targets) {
        targets.forEach(target -> variablesOf(session).remove(Reflect.text(target, "identifier")));
    }

    RddScans scans(List<Object> rdds, Object session) {
        return new RddScans(rdds, session, broadcasts);
    }

    /** Adds what is known to the nodes at which a plan is cut. Returns the plans that they now name. */
    Collection<Snapshot> link(List<Object> objects, List<Map<String, Object>> nodes, Object session) {
        for (int i = 0; i < nodes.size(); i++) {
            if ("LogicalRDD".equals(nodes.get(i).get("_"))) {
                claim(objects.get(i));
            }
        }
        // Only after every claim: one side of a self-join has new column ids, but the same RDD.
        Set<Snapshot> read = new LinkedHashSet<>();
        for (int i = 0; i < nodes.size(); i++) {
            Snapshot origin = link(objects.get(i), nodes.get(i), session);
            if (origin != null) {
                nodes.get(i).put("origin", origin.id);
                read.add(origin);
            }
        }
        return read;
    }

    private Snapshot link(Object cut, Map<String, Object> node, Object session) {
        switch ((String) node.get("_")) {
            case "LogicalRDD":
            case "ExternalRDD":
                Object rdd = Reflect.get(cut, "rdd");
                if (byRdd.get(rdd) == null) {
                    scans(RddScans.ancestry(rdd), session).describe(node);
                }
                return byRdd.get(rdd);
            case "LocalRelation":
                // Rows that are typed into a statement keep its text.
                if (!VALUES.matcher(Reflect.text(cut, "origin", "sqlText")).find()) {
                    node.put("fromDriver", Reflect.get(cut, "data", "nonEmpty"));
                }
                return null;
            case "Transpose":
                columnIds(cut).stream().map(transposes::get).filter(scans -> scans != null)
                        .forEach(scans -> scans.describe(node));
                return null;
            case "VariableReference":
                Assigned assigned = variablesOf(session).get(Reflect.text(cut, "identifier"));
                node.put("position", assigned == null ? null : Integer.toString(assigned.position));
                return assigned == null ? null : assigned.query;
            default:
                return null;
        }
    }

    /** Ties a relation to its checkpoint, unless two unclaimed ones have the same columns. */
    private void claim(Object relation) {
        Object rdd = Reflect.get(relation, "rdd");
        List<Object> ids = columnIds(relation);
        List<Snapshot> candidates = unclaimed.get(ids);
        if (!byRdd.containsKey(rdd) && candidates != null && candidates.size() == 1) {
            byRdd.put(rdd, unclaimed.remove(ids).get(0));
        }
    }

    private Map<String, Assigned> variablesOf(Object session) {
        return variables.computeIfAbsent(session, key -> new Recent<>(MAX_REMEMBERED));
    }

    private static List<Object> columnIds(Object plan) {
        List<Object> ids = new ArrayList<>();
        for (Object column : Reflect.list(Reflect.get(plan, "output"))) {
            ids.add(Reflect.get(column, "exprId", "id"));
        }
        return ids;
    }
}
