package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import sparkatlasbridge.PlanWalk.Detail;

/** Turns Spark's events into one record per statement. For one thread, in the order of the bus. */
final class Recorder {
    private static final int DEFAULT_BUDGET = 1_000_000;
    private static final int MAX_OPEN = 1000;
    private static final int MAX_HELD = 1000;
    /** Longer SQL is only shown, cut; the plan gives its lineage. */
    private static final int MAX_TEXT = 200_000;
    private static final Set<String> WANTED = Secrets.words(
            "SparkListenerSQLExecutionStart SparkListenerSQLExecutionEnd"
            + " CreateTableEvent DropTableEvent RenameTableEvent QueryStartedEvent QueryTerminatedEvent"
            + " SparkListenerThriftServerOperationStart SparkListenerThriftServerOperationClosed"
            + " SparkListenerThriftServerOperationFinish"
            + " SparkListenerConnectOperationStarted SparkListenerConnectOperationClosed");
    /** Commands that hold a whole query and write nothing, so are not worth a walk. */
    private static final Set<String> UNWALKED = Secrets.words(
            "ExplainCommand DescribeQueryCommand CacheTable CacheTableAsSelect UncacheTable");

    private final Map<Object, Execution> open = new Recent<>(MAX_OPEN);
    private final Map<Object, Stream> streams = new Recent<>(MAX_OPEN);
    private final Users users = new Users();
    private final Origins origins = new Origins();
    private final ClassLoader spark;
    private Map<String, Object> site;
    private boolean showsEveryStep;
    private long walks;

    Recorder(Object conf) {
        spark = conf.getClass().getClassLoader();
    }

    static boolean wants(Object event) {
        return WANTED.contains(Reflect.name(event));
    }

    List<Record> record(Object event) {
        List<Record> records = new ArrayList<>();
        String type = Reflect.name(event);
        if (type.equals("SparkListenerSQLExecutionStart")) {
            onStart(event);
        } else if (type.equals("SparkListenerSQLExecutionEnd")) {
            onEnd(event, records);
        } else if (type.endsWith("TableEvent")) {
            onCatalogEvent(event);
        } else if (type.equals("QueryStartedEvent")) {
            watch(Reflect.get(event, "runId"), defaultSession());
        } else if (type.equals("QueryTerminatedEvent")) {
            streams.remove(Reflect.get(event, "runId"));
        } else if (type.equals("SparkListenerThriftServerOperationStart")) {
            users.onThriftStart(event);
        } else if (type.equals("SparkListenerConnectOperationStarted")) {
            users.onConnectStart(event);
        } else {
            users.onFinish(event);
        }
        return records;
    }

    private void onStart(Object event) {
        Object id = Reflect.get(event, "executionId");
        String description = Reflect.text(event, "description");
        Object root = Reflect.get(event, "rootExecutionId");
        // From Spark 3.5, which brought job tags, each write inside a statement is an execution.
        showsEveryStep = Reflect.get(event, "jobTags") != null;
        if (root == null) { // Spark 3.3, where only a stream's batch can be told, by its description
            root = Execution.describesBatch(description) ? description : id;
        }
        Execution parent = null;
        for (Execution each : open.values()) {
            parent = each.root.equals(root) ? each : parent;
        }
        open.put(id, new Execution(root, description, users.of(event), parent));
    }

    /** The event names no execution, so all running ones get it; the reader matches the table. */
    private void onCatalogEvent(Object event) {
        Map<String, Object> change = new LinkedHashMap<>();
        change.put("event", Reflect.name(event));
        for (String field : Arrays.asList("database", "name", "newName")) {
            change.put(field, Reflect.get(event, field));
        }
        for (Execution each : open.values()) {
            if (each.catalogEvents.size() < MAX_HELD) {
                each.catalogEvents.add(change);
            }
        }
    }

    private void onEnd(Object event, List<Record> records) {
        Object id = Reflect.get(event, "executionId");
        Execution execution = open.containsKey(id) ? open.remove(id) : new Execution(id, "", null, null);
        execution.end = event;
        Execution outer = execution.parent;
        while (outer != null && outer.end != null) {
            outer = outer.parent;
        }
        // Only the outer execution's End tells whether this one was a statement or a step of one.
        if (outer != null && outer.inner.size() < MAX_HELD) {
            outer.inner.add(execution);
        } else {
            report(execution, null, outer == null, records);
        }
    }

    private void report(Execution execution, Stream stream, boolean outermost, List<Record> records) {
        if (execution.streamRun() != null) {
            reportBatch(execution, outermost, records);
        } else if (execution.isCommand() && !execution.isEcho() && !execution.isWrapper()) {
            reportCommand(execution, stream, records);
        } else {
            int before = records.size();
            for (Execution inner : execution.inner) {
                report(inner, stream, false, records);
            }
            if (execution.isCheckpoint() && execution.failure() == null) {
                origins.addCheckpoint(execution.plan(), walk(execution.plan(), execution.session(), Detail.COLUMNS));
            } else if (outermost && records.size() == before && execution.isWorthCounting()) {
                records.add(new Record(header(execution)));
            }
        }
    }

    private void reportCommand(Execution command, Stream stream, List<Record> records) {
        Map<String, Object> record = header(command);
        Object plan = command.plan();
        boolean temporary = Reflect.name(Reflect.field(plan, "viewType")).endsWith("TempView");
        Snapshot snapshot = temporary || command.name().equals("analyze") || UNWALKED.contains(Reflect.name(plan))
                ? null : walk(plan, command.session(), command.failure() == null ? Detail.COLUMNS : Detail.FAILED);
        List<Object> steps = new ArrayList<>();
        addSteps(command, command, steps, stream, records);
        if (snapshot != null) {
            addPlan(snapshot, command.session(), record);
            record.putAll(command.outcome());
            record.put("steps", steps);
            record.put("everyStep", showsEveryStep);
            record.put("catalogEvents", command.catalogEvents);
            String sql = command.sql();
            record.put("sql", text(sql));
            record.put("description", command.description.equals(sql) ? null : text(command.description));
        }
        if (stream == null || snapshot != null && (command.failure() != null || stream.isNew(snapshot))) {
            records.add(new Record(record));
        }
    }

    /** The commands that a statement ran know the rows written and a new table's location. */
    private void addSteps(Execution statement, Execution outer, List<Object> steps, Stream stream, List<Record> records) {
        for (Execution inner : outer.inner) {
            if (Reflect.name(inner.plan()).equals(Reflect.name(statement.plan()))) {
                report(inner, stream, false, records); // another thread's, under the same root
                continue;
            }
            Map<String, Object> step = inner.outcome();
            step.put("name", inner.name());
            step.put("plan", inner.isCommand() ? walk(inner.plan(), inner.session(), Detail.TARGET) : null);
            steps.add(step);
            addSteps(statement, inner, steps, stream, records);
        }
    }

    private void reportBatch(Execution batch, boolean outermost, List<Record> records) {
        Object run = batch.streamRun();
        watch(run, batch.session());
        Stream stream = streams.computeIfAbsent(run, ended -> stream(batch.plan(), batch.session(), null));
        if (stream.foreachBatch && !batch.inner.isEmpty()) {
            // foreachBatch has already made this RDD, to hand it to the user's function.
            origins.addBatch(Reflect.get(batch.queryExecution(), "toRdd"), stream.plan);
        }
        for (Execution inner : batch.inner) {
            report(inner, stream, false, records);
        }
        if (outermost && (batch.failure() != null || stream.isNew(stream.plan))) {
            Map<String, Object> record = header(batch);
            addPlan(stream.plan, batch.session(), record);
            record.put("options", stream.options);
            records.add(new Record(record));
        }
    }

    private void watch(Object run, Object session) {
        Object query = streams.containsKey(run) ? null : Stream.running(session, run);
        Object plan = Reflect.field(query, "plan");
        if (plan != null) {
            streams.put(run, stream(plan, session, Reflect.field(query, "extraOptions")));
        }
    }

    private Stream stream(Object plan, Object session, Object options) {
        return new Stream(walk(plan, session, Detail.COLUMNS), Reflect.field(plan, "sink"), Reflect.map(options));
    }

    private Snapshot walk(Object plan, Object session, Detail detail) {
        Object setting = Reflect.lookUp(Reflect.get(session, "conf"), "getOption", "spark.atlas.planBudget");
        String text = String.valueOf(setting != null ? setting : System.getenv("SPARK_ATLAS_PLAN_BUDGET")).trim();
        int budget = text.matches("\\d{1,9}") ? Integer.parseInt(text) : DEFAULT_BUDGET;
        return PlanWalk.of(Long.toString(++walks), plan, session, detail, budget, origins);
    }

    private static Map<String, Object> header(Execution execution) {
        Map<String, Object> record = new LinkedHashMap<>();
        record.put("time", Reflect.get(execution.end, "time"));
        record.put("user", execution.user);
        record.put("command", execution.isCommand() ? Reflect.name(execution.plan()) : null);
        record.put("failure", execution.failure());
        return record;
    }

    private void addPlan(Snapshot plan, Object session, Map<String, Object> record) {
        Map<String, Object> read = new LinkedHashMap<>();
        plan.origins.forEach(origin -> read.put(origin.id, origin));
        record.put("plan", plan);
        record.put("origins", read);
        record.put("site", site(session));
    }

    /** What completes a relative path, and tells whether a catalog shares Spark's metastore. */
    private Map<String, Object> site(Object session) {
        if (site == null) {
            Object hadoop = Reflect.get(session, "sharedState", "hadoopConf"); // with hive-site.xml
            site = new LinkedHashMap<>();
            for (String key : Arrays.asList("fs.defaultFS", "hive.metastore.uris")) {
                Object value = Reflect.lookUp(hadoop, "get", key);
                site.put(key, value == null ? null : Addresses.scrub(value.toString()));
            }
            site.put("directory", System.getProperty("user.dir"));
            site.put("user", Reflect.get(session, "sparkContext", "sparkUser"));
        }
        return site;
    }

    private static Object text(String text) {
        Map<String, Object> cut = new LinkedHashMap<>();
        cut.put("text", text.substring(0, Math.min(text.length(), MAX_TEXT)));
        cut.put("cut", text.length() > MAX_TEXT);
        return text.isEmpty() ? null : Json.confidential(cut);
    }

    private Object defaultSession() {
        try {
            return Reflect.get(spark.loadClass("org.apache.spark.sql.SparkSession$").getField("MODULE$").get(null), "getDefaultSession");
        } catch (ReflectiveOperationException e) {
            return null;
        }
    }
}
