package sparkatlasbridge;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;

/**
 * A job that moves rows with no plan to show for it.
 *
 * <p>Its events name neither its RDD nor its output. The scheduler has both, but only while the job
 * runs, so this is made on the listener bus, as soon as the job starts.
 */
final class RddJob {
    enum Kind {
        /** saveAsTextFile and its kin. */
        SAVE,
        /** foreach and foreachPartition, which hand the rows to the job's own code. */
        FOREACH,
        /** The small side of a join, for a DataFrame that is becoming an RDD. */
        BROADCAST,
        /** Spark runs the query below a transpose while analysing, and keeps only the rows. */
        TRANSPOSE,
        /** Any other action on the RDD of a DataFrame or of files, such as collect. */
        READ
    }

    final Kind kind;
    /** Of the SQL execution that ran the job, or null. */
    final Long executionId;
    /** For a transpose, the id of the first column made after it; null if that is not known. */
    final Object nextColumnId;
    Object end;
    private final Object start;
    /** Null if the job ended before its start reached us. */
    private final Object stage;

    private RddJob(Kind kind, Object start, Long execution) {
        this.kind = kind;
        this.start = start;
        executionId = execution;
        Object columnId = kind == Kind.TRANSPOSE ? Running.nextColumnId() : null;
        Object jobs = Reflect.get(Running.context(), "dagScheduler", "jobIdToActiveJob");
        stage = Reflect.get(Reflect.lookUp(jobs, "get", Reflect.get(start, "jobId")), "finalStage");
        nextColumnId = stage == null ? null : columnId;
    }

    /** Null for any other job. */
    static RddJob of(Object start, Properties properties, Long execution, Predicate<Object> isNewScan) {
        String scope = properties.getProperty("spark.rdd.scope", "");
        Kind kind = null;
        if (scope.contains("\"saveAs")) {
            kind = Kind.SAVE;
        } else if (scope.contains("\"foreach\"") || scope.contains("\"foreachPartition\"")
                || properties.getProperty("callSite.short", "").startsWith("foreach")) { // PySpark's
            kind = Kind.FOREACH;
        } else if (execution == null && scope.contains("\"BroadcastExchange\"")) {
            kind = Kind.BROADCAST;
        } else if (execution == null && isCalledFrom(start, "transpose ")) {
            kind = Kind.TRANSPOSE;
        } else if (execution == null && scansAnew(start, isNewScan)) {
            kind = Kind.READ;
        }
        // An empty RDD has no stages, and moves nothing.
        return kind == null || Reflect.list(Reflect.get(start, "stageInfos")).isEmpty() ? null : new RddJob(kind, start, execution);
    }

    private static boolean scansAnew(Object start, Predicate<Object> isNewScan) {
        boolean found = false;
        for (Object stage : Reflect.list(Reflect.get(start, "stageInfos"))) {
            String callStack = Reflect.text(stage, "details");
            if (Execution.infersSchema(callStack) || Execution.isModelCode(callStack)) {
                return false;
            }
            for (Object rdd : Reflect.list(Reflect.get(stage, "rddInfos"))) {
                if (Reflect.text(rdd, "name").equals("SQLExecutionRDD") || RddScans.readsFiles(Reflect.text(rdd, "scope", "name"))) {
                    found |= isNewScan.test(Reflect.get(rdd, "id"));
                }
            }
        }
        return found;
    }

    /** Below zero, as executions have the other numbers. */
    long number() {
        return -1L - (Integer) Reflect.get(start, "jobId");
    }

    /** The RDDs that it computed, or what the event tells of them. */
    List<Object> rdds() {
        if (stage != null) {
            return RddScans.ancestry(Reflect.get(stage, "rdd"));
        }
        List<Object> described = new ArrayList<>();
        for (Object info : Reflect.list(Reflect.get(start, "stageInfos"))) {
            described.addAll(Reflect.list(Reflect.get(info, "rddInfos")));
        }
        return described;
    }

    String failure() {
        return Execution.kindOf(Reflect.get(end, "jobResult", "exception"));
    }

    /** Adds the "format" of a save, and its "path" if that format writes files. */
    void describeOutput(Map<String, Object> node) {
        Object writer = Reflect.field(stage, "func");
        for (String captured : writer == null ? new ArrayList<String>() : Reflect.fieldNames(writer)) {
            Object config = Reflect.field(writer, captured);
            if (Reflect.is(config, "HadoopWriteConfigUtil")) {
                Class<?> format = (Class<?>) Reflect.field(config, "outputFormat");
                Object conf = Reflect.get(Reflect.field(config, "conf"), "value");
                Object path = Reflect.lookUp(conf, "get", "mapreduce.output.fileoutputformat.outputdir");
                node.put("forModel", isCalledFromModel() ? true : null);
                node.put("format", format.getSimpleName());
                node.put("path", path != null && writesFiles(format) ? Addresses.scrub(path.toString()) : null);
            }
        }
    }

    private boolean isCalledFromModel() {
        return Reflect.list(Reflect.get(start, "stageInfos")).stream()
                .anyMatch(info -> Execution.isModelCode(Reflect.text(info, "details")));
    }

    /** saveAsHadoopFile wants a path even for a format that ignores it. */
    private static boolean writesFiles(Class<?> format) {
        return format != null
                && (format.getSimpleName().matches("(File|Lazy)OutputFormat") || writesFiles(format.getSuperclass()));
    }

    private static boolean isCalledFrom(Object start, String method) {
        return Reflect.list(Reflect.get(start, "stageInfos")).stream()
                .anyMatch(info -> Reflect.text(info, "name").startsWith(method));
    }
}
