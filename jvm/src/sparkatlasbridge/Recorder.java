package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import sparkatlasbridge.PlanWalk.Detail;

/** Turns Spark's events into one record per statement. For one thread, in the order of the bus. */
final class Recorder {
    /** In place of an event, when no more will come. */
    static final Object END = new Object();
    /** In place of an event, when none has come for a while. */
    static final Object PAUSE = new Object();

    private static final int DEFAULT_BUDGET = 1_000_000;
    private static final int MAX_OPEN = 1000;
    private static final int MAX_HELD = 1000;
    /** Longer SQL is only shown, cut; the plan gives its lineage. */
    private static final int MAX_TEXT = 200_000;
    private static final Pattern ERROR_CONDITION = Pattern.compile("\\[([A-Z_.]+)]");
    /** Commands that hold a whole query and write nothing, so are not worth a walk. */
    private static final Set<String> UNWALKED = Secrets.words(
            "ExplainCommand DescribeQueryCommand CacheTable CacheTableAsSelect UncacheTable");

    /** If not, a read's record says only that there was one. */
    BooleanSupplier walksReads = () -> true;
    private final Map<Object, Execution> open = new Recent<>(MAX_OPEN);
    private final Map<Object, Stream> streams = new Recent<>(MAX_OPEN);
    private final Clients clients = new Clients();
    private final Origins origins = new Origins();
    private final JobNames jobNames;
    private Map<String, Object> site;
    private boolean showsEveryStep;
    private long walks;
    private Long firstCached;
    /** The time of the latest event that has one. Our own clock may be far ahead of the events. */
    private long latest = System.currentTimeMillis();

    Recorder(SparkConf conf) {
        jobNames = new JobNames(conf);
    }

    boolean isRunningAny() {
        return !open.isEmpty();
    }

    boolean isHoldingAny() {
        return streams.values().stream().anyMatch(Stream::isHolding);
    }

    List<Record> record(Object event) {
        List<Record> records = new ArrayList<>();
        String type = Reflect.name(event);
        Object time = Reflect.get(event instanceof EventFilter.Ended ? ((EventFilter.Ended) event).event : event, "time");
        latest = time instanceof Long ? Math.max(latest, (Long) time) : latest;
        if (event == END) {
            // The job may exit in the middle of a script or a batch, some of whose writes are done.
            open.values().forEach(execution -> reportInside(execution, null, records));
            open.clear();
        } else if (event instanceof RddJob) {
            onRddJob((RddJob) event, records);
        } else if (type.equals("SparkListenerSQLExecutionStart")) {
            onStart(event);
        } else if (event instanceof EventFilter.Ended) {
            onEnd((EventFilter.Ended) event, records);
        } else if (type.endsWith("TableEvent")) {
            onCatalogChange(new CatalogChange(event, latest), records);
        } else if (type.equals("QueryStartedEvent")) {
            watch(Reflect.get(event, "runId"), Running.session());
        } else if (type.equals("QueryTerminatedEvent")) {
            Stream ended = streams.remove(Reflect.get(event, "runId"));
            if (ended != null) {
                ended.release(true, records);
            }
        } else if (type.equals("SparkListenerThriftServerOperationStart")) {
            clients.onThriftStart(event);
        } else if (type.equals("SparkListenerConnectOperationStarted")) {
            clients.onConnectStart(event);
        } else if (type.equals("SparkListenerThriftServerOperationError")) {
            onThriftError(event, clients.onFinish(event), records);
        } else if (event != PAUSE) {
            clients.onFinish(event);
        }
        streams.values().forEach(stream -> stream.release(event == END, records));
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
        Execution execution = new Execution(root, description, parent);
        execution.operation = clients.of(event);
        execution.job = jobNames.ofSession(event);
        execution.modifiedSettings = Reflect.get(event, "modifiedConfigs");
        String callStack = Reflect.text(event, "details");
        execution.forModel = Execution.isModelCode(callStack);
        execution.forSchema = Execution.infersSchema(callStack);
        execution.caller = Execution.procedureIn(callStack);
        execution.readsSince = (Long) Reflect.get(event, "time");
        if (Reflect.text(event, "physicalPlanDescription").contains("InMemoryRelation")) {
            firstCached = firstCached == null ? execution.readsSince : firstCached;
            execution.readsSince = firstCached;
        }
        open.put(id, execution);
    }

    /** All running executions get it, and the reader matches the table. */
    private void onCatalogChange(CatalogChange change, List<Record> records) {
        for (Execution each : open.values()) {
            if (each.catalogChanges.size() < MAX_HELD) {
                each.catalogChanges.add(change);
                change.awaited++;
            }
        }
        reportIfUnexplained(change, records);
    }

    private void reportIfUnexplained(CatalogChange change, List<Record> records) {
        if (change.createdWithoutStatement()) {
            Object session = Running.session();
            Object table = change.table(session);
            Map<String, Object> record = new LinkedHashMap<>();
            record.put("time", change.time);
            record.put("created", change.fields);
            if (table != null) {
                addPlan(walk(table, session, Detail.TARGET), session, record);
                record.putAll(Tables.viewFacts(table));
            }
            records.add(new Record(record));
        }
    }

    private void onRddJob(RddJob job, List<Record> records) {
        Execution running = open.get(job.executionId);
        if (job.kind == RddJob.Kind.BROADCAST || job.kind == RddJob.Kind.TRANSPOSE) {
            origins.addPreparation(job);
        } else if (running == null) {
            reportRddJob(job, null, records);
        } else if (running.rddJobs.size() < MAX_HELD) {
            running.rddJobs.add(job); // a command may write through an RDD, and then tells more
        }
    }

    /** As a plan of two nodes: the job, over an RDD. */
    private void reportRddJob(RddJob job, Stream stream, List<Record> records) {
        Object session = Running.session();
        Map<String, Object> command = new LinkedHashMap<>();
        command.put("_", job.kind == RddJob.Kind.SAVE ? "SaveRdd" : job.kind == RddJob.Kind.READ ? "ReadRdd" : "ForeachRdd");
        command.put("query", 1);
        job.describeOutput(command);
        Map<String, Object> rdd = new LinkedHashMap<>();
        rdd.put("_", "LogicalRDD");
        if (job.failure() == null) { // else its paths may be anything
            origins.scans(job.rdds(), session).describe(rdd);
        }
        Map<String, Object> plan = Collections.singletonMap("nodes", Arrays.asList(command, rdd));
        Snapshot snapshot = new Snapshot("", plan, Collections.emptyList());
        Map<String, Object> record = new LinkedHashMap<>();
        record.put("time", Reflect.get(job.end, "time"));
        record.put("failure", job.failure());
        if (job.kind != RddJob.Kind.READ) {
            addPlan(snapshot, session, record);
            add(record, snapshot, stream, records);
        } else if (job.failure() == null) {
            if (walksReads.getAsBoolean()) {
                addPlan(snapshot, session, record);
            }
            record.put("inner", true);
            records.add(Record.read(record, job.number()));
        }
    }

    /** A stream's failures are all passed on, and its other statements held. */
    private static void add(Map<String, Object> record, Snapshot plan, Stream stream, List<Record> records) {
        if (stream == null || record.get("failure") != null) {
            records.add(new Record(record));
        } else {
            stream.hold(plan, new Record(record));
        }
    }

    /** On Spark 3, a statement that fails in analysis has no execution, so only this event shows it. */
    private void onThriftError(Object event, Clients.Operation operation, List<Record> records) {
        Object parser = operation == null || operation.failed ? null : Reflect.get(Running.session(), "sessionState", "sqlParser");
        Object command = parser == null ? null : Execution.commandIn(Reflect.lookUp(parser, "parsePlan", operation.statement));
        if (command != null) {
            Matcher condition = ERROR_CONDITION.matcher(Reflect.text(event, "errorMsg"));
            Map<String, Object> record = new LinkedHashMap<>();
            record.put("time", Reflect.get(event, "finishTime"));
            record.put("user", operation.user);
            record.put("job", JobNames.ofDbt(operation.statement));
            record.put("command", Reflect.name(command));
            record.put("failure", condition.lookingAt() ? condition.group(1) : "AnalysisException");
            record.put("target", Unanalyzed.target(command, null));
            records.add(new Record(record));
        }
    }

    private void onEnd(EventFilter.Ended ended, List<Record> records) {
        Object id = Reflect.get(ended.event, "executionId");
        Execution execution = open.containsKey(id) ? open.remove(id) : new Execution(id, "", null);
        execution.end = ended.event;
        execution.ranJob = ended.jobGroup != null || execution.inner.stream().anyMatch(inner -> inner.ranJob);
        if (execution.operation == null) { // on Spark 3, only a job shows whose it is
            execution.operation = ended.jobGroup != null ? clients.byGroup(ended.jobGroup)
                    : execution.isCommand() ? null : clients.claim(execution.description);
        }
        if (execution.operation != null) {
            execution.operation.failed |= execution.failure() != null;
            execution.operation.ended = true;
        }
        for (CatalogChange change : execution.catalogChanges) {
            change.awaited--;
            change.duringCommand |= execution.isCommand();
            reportIfUnexplained(change, records);
        }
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
            reportInside(execution, stream, records);
            if (execution.isCheckpoint() && execution.failure() == null) {
                origins.addCheckpoint(execution.plan(), walkKept(execution.plan(), execution));
            } else {
                boolean isCounted = outermost && records.size() == before && execution.isWorthCounting();
                Object procedure = execution.procedure();
                if (procedure == null && execution.isRead() && (isCounted || isOwnRead(execution, stream))) {
                    reportRead(execution, isCounted, records);
                } else if (isCounted) {
                    Map<String, Object> record = header(execution);
                    record.put("procedure", procedure);
                    record.put("internal", execution.isCommand() ? null : true);
                    records.add(new Record(record));
                }
            }
        }
    }

    /** For a query within a script, a batch or another query: not so a sink's, or the outer one again. */
    private static boolean isOwnRead(Execution query, Stream stream) {
        return query.rddJobs.isEmpty()
                && (stream == null ? !Execution.describesBatch(query.description) : stream.foreachBatch)
                && (query.parent == null || query.parent.queryExecution() != query.queryExecution());
    }

    /** One that failed as it ran counts too: it names its columns, and may have returned rows. */
    private void reportRead(Execution query, boolean isCounted, List<Record> records) {
        Map<String, Object> record = header(query);
        record.remove("failure");
        record.put("inner", isCounted ? null : true);
        if (walksReads.getAsBoolean()) {
            try {
                addPlan(walk(query.plan(), query.session(), Detail.COLUMNS), query.session(), record);
                record.put("isText", query.isText() ? true : null);
            } catch (RuntimeException | StackOverflowError unwalkable) {
                record.remove("plan"); // so it is an unknown read, and not a statement that may have written
            }
        }
        records.add(Record.read(record, Reflect.get(query.end, "executionId")));
    }

    private void reportInside(Execution outer, Stream stream, List<Record> records) {
        outer.inner.forEach(inner -> report(inner, stream, false, records));
        outer.rddJobs.forEach(job -> reportRddJob(job, stream, records));
    }

    private void reportCommand(Execution command, Stream stream, List<Record> records) {
        Map<String, Object> record = header(command);
        Object plan = command.plan();
        if (command.name().equals("analyze")) {
            record.put("command", Reflect.name(Execution.commandIn(plan)));
            record.put("target", Unanalyzed.target(Execution.commandIn(plan), command.session()));
        } else if (command.failure() == null) {
            noteVariables(plan, command);
        }
        boolean temporary = Reflect.name(Reflect.field(plan, "viewType")).endsWith("TempView");
        Snapshot snapshot = temporary || command.name().equals("analyze") || UNWALKED.contains(Reflect.name(plan))
                ? null : walk(plan, command.session(), command.failure() == null ? Detail.COLUMNS : Detail.FAILED);
        List<Object> steps = new ArrayList<>();
        addSteps(command, command, steps, stream, records);
        if (snapshot != null) {
            addPlan(snapshot, command.session(), record);
            record.putAll(command.outcome());
            record.put("settings", command.settings());
            record.put("forModel", command.forModel ? true : null);
            record.put("movesAllRows", movesAllRows(plan, command.session()));
            record.put("steps", steps);
            record.put("readsSince", command.firstRead(snapshot));
            record.put("ranJob", command.ranJob);
            record.put("everyStep", showsEveryStep);
            record.put("catalogEvents", command.catalogChanges.stream().map(change -> change.fields).collect(Collectors.toList()));
            String sql = command.sql();
            record.put("sql", text(sql));
            record.putIfAbsent("job", JobNames.ofDbt(sql));
            record.put("description", command.description.equals(sql) ? null : text(command.description));
        }
        if (stream == null || snapshot != null) {
            add(record, snapshot, stream, records);
        }
    }

    /** The partitions of a table stay where they are when it gets a new location. */
    private static Boolean movesAllRows(Object command, Object session) {
        Object name = Reflect.is(command, "AlterTableSetLocationCommand") ? Reflect.field(command, "tableName") : null;
        Object table = name == null ? null : CatalogChange.table(session, Reflect.get(name, "database"), Reflect.get(name, "table"));
        return table == null ? null : Reflect.list(Reflect.get(table, "partitionColumnNames")).isEmpty();
    }

    /** Later plans show a variable as a constant, even if it holds the result of a query. */
    private void noteVariables(Object command, Execution execution) {
        Object session = execution.session();
        List<Object> targets = Reflect.list(Reflect.field(command, "targetVariables"));
        Object query = Reflect.field(command, "sourceQuery");
        if (Reflect.is(command, "CreateVariable")) {
            origins.assignConstants(session, Reflect.list(Reflect.get(command, "children")));
        } else if (!targets.isEmpty()) {
            Snapshot walked = query == null ? null : walkKept(query, execution);
            if (walked != null && walked.origins.isEmpty() && readsNothing(query)) {
                origins.assignConstants(session, targets);
            } else {
                origins.assign(session, targets, walked);
            }
        }
    }

    private static boolean readsNothing(Object query) {
        List<Object> plans = Reflect.list(Reflect.get(query, "subqueriesAll"));
        plans.add(query);
        return plans.stream().flatMap(plan -> Reflect.list(Reflect.get(plan, "collectLeaves")).stream())
                .allMatch(leaf -> Reflect.is(leaf, "OneRowRelation"));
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
        if (stream.foreachBatch) {
            reportInside(batch, stream, records);
        } else { // the sink's own jobs are no statements
            batch.inner.forEach(inner -> report(inner, stream, false, records));
        }
        if (outermost) {
            Map<String, Object> record = header(batch);
            addPlan(stream.plan, batch.session(), record);
            record.put("options", stream.options);
            record.put("files", batch.failure() == null ? stream.files(batch.session()) : null);
            add(record, stream.plan, stream, records);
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

    /** For a plan whose rows are kept for later statements. */
    private Snapshot walkKept(Object plan, Execution execution) {
        Snapshot kept = walk(plan, execution.session(), Detail.COLUMNS);
        kept.readsSince = execution.firstRead(kept);
        return kept;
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
        record.put("user", execution.operation == null ? null : execution.operation.user);
        record.put("job", execution.job != null ? execution.job : JobNames.ofDbt(execution.description));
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
        if (site == null || session == null) {
            Object context = session == null ? Running.context() : Reflect.get(session, "sparkContext");
            // A session's has hive-site.xml too.
            Object hadoop = session == null
                    ? Reflect.get(context, "hadoopConfiguration") : Reflect.get(session, "sharedState", "hadoopConf");
            Map<String, Object> facts = new LinkedHashMap<>();
            for (String key : Arrays.asList("fs.defaultFS", "hive.metastore.uris")) {
                Object value = Reflect.lookUp(hadoop, "get", key);
                facts.put(key, value == null ? null : Addresses.scrub(value.toString()));
            }
            facts.put("directory", System.getProperty("user.dir"));
            facts.put("user", Reflect.text(context, "sparkUser"));
            site = session == null ? site : facts;
            return facts;
        }
        return site;
    }

    private static Object text(String text) {
        Map<String, Object> cut = new LinkedHashMap<>();
        cut.put("text", text.substring(0, Math.min(text.length(), MAX_TEXT)));
        cut.put("cut", text.length() > MAX_TEXT);
        return text.isEmpty() ? null : Json.confidential(cut);
    }
}
