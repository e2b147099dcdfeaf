package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One SQL execution. A statement is often several, nested in one another. */
final class Execution {
    /** Commands that only run other commands, which know more. */
    private static final Set<String> WRAPPERS =
            Secrets.words("SaveAsV1TableCommand ExecuteImmediateCommand CompoundBody");
    private static final Set<String> AROUND_COMMANDS =
            Secrets.words("Union WithCTE UnresolvedWith NameParameterizedQuery PosParameterizedQuery");
    private static final Pattern CREATES = Pattern.compile("(?i)\\b(CREATE|REPLACE)\\s+(EXTERNAL\\s+)?(TABLE|VIEW)\\b");
    /** Where Hudi's commands, which have no text, keep Spark's own. */
    private static final String[] PARSED_COMMANDS = {"mergeInto", "ut", "dft"};
    private static final Pattern INSERTS = Pattern.compile("(?i)\\bINSERT\\s+(INTO|OVERWRITE)\\b");
    private static final int MAX_TEXT_DEPTH = 20;
    private static final String OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode";
    private static final String[] BRANCH_SETTINGS = {"spark.wap.branch", "spark.wap.id", "spark.paimon.branch"};
    private static final Pattern PROCEDURE_CODE = Pattern.compile("\\.procedures?\\.(?!Base)(\\w+Procedure)\\.");
    private static final Pattern MODEL_CODE =
            Pattern.compile("(?m)^org\\.apache\\.spark\\.ml\\.\\S*(Writer|Reader)\\$?\\.(save|load)");
    private static final Pattern READER_CODE = Pattern.compile("org\\.apache\\.spark\\.sql\\.(\\w+\\.)*Data(Frame|Stream)Reader\\.");

    final Object root;
    final String description;
    final Execution parent;
    final List<Execution> inner = new ArrayList<>();
    final List<CatalogChange> catalogChanges = new ArrayList<>();
    final List<RddJob> rddJobs = new ArrayList<>();
    /** The client's request, or null. */
    Clients.Operation operation;
    /** The job that the session named, or null. */
    String job;
    /** The session's own settings when the execution started; by its end they may be others. */
    Object modifiedSettings;
    /** Whether Spark ML ran it, to save or load a model. */
    boolean forModel;
    /** Whether Spark ran it to find the columns of files. */
    boolean forSchema;
    /** The class of the procedure that ran it, or null. */
    String caller;
    /** The End event; null while the execution runs. */
    Object end;
    boolean ranJob;
    /** Its start; or, if it scans a cache, that of the first execution that may have filled one. */
    Long readsSince;

    Execution(Object root, String description, Execution parent) {
        this.root = root;
        this.description = description;
        this.parent = parent;
    }

    Object queryExecution() {
        return Reflect.get(end, "qe");
    }

    Object session() {
        return Reflect.get(queryExecution(), "sparkSession");
    }

    /** Asking again for a plan whose analysis failed would add our frames to the user's error. */
    Object plan() {
        return Reflect.get(queryExecution(), name().equals("analyze") ? "logical" : "analyzed");
    }

    String name() {
        return Reflect.text(end, "executionName");
    }

    String failure() {
        return kindOf(Reflect.get(end, "executionFailure"));
    }

    /** The kind of error, and never its message, which can quote data. Null for null. */
    static String kindOf(Object error) {
        String condition = Reflect.text(error, "getErrorClass");
        return error == null ? null : condition.isEmpty() ? Reflect.name(error) : condition;
    }

    boolean isCommand() {
        return commandIn(plan()) != null;
    }

    /** Null for a query. A multi-insert gives its last command. */
    static Object commandIn(Object plan) {
        while (AROUND_COMMANDS.contains(Reflect.name(plan))) {
            List<Object> children = Reflect.list(Reflect.get(plan, "children"));
            plan = children.isEmpty() ? null : children.get(children.size() - 1);
        }
        boolean unanalyzed = Reflect.is(plan, "ParsedStatement")
                || Reflect.is(plan, "org.apache.spark.sql.execution.datasources.CreateTable");
        return unanalyzed || Reflect.is(plan, "Command") ? plan : null;
    }

    /** spark-sql and the Thrift server report a command once more, when they fetch its result. */
    boolean isEcho() {
        return Reflect.text(queryExecution(), "mode").equals("ALL") && !name().equals("analyze") && isCommand();
    }

    static boolean describesBatch(String description) {
        return description.contains("runId = ");
    }

    /** Not so a connector's reads between a stream's batches, or a name that Spark only tried. */
    boolean isWorthCounting() {
        return !isEcho() && !name().equals("analyze") && !describesBatch(description);
    }

    boolean isWrapper() {
        return WRAPPERS.contains(Reflect.name(plan()));
    }

    /** The earliest time at which it may have read the sources of {@code plan}, or null. */
    Long firstRead(Snapshot plan) {
        Long first = readsSince;
        for (Snapshot origin : plan.origins) {
            first = earlier(first, origin.readsSince);
        }
        for (Execution step : inner) {
            first = earlier(first, step.firstRead(plan));
        }
        return first;
    }

    private static Long earlier(Long one, Long other) {
        return one == null || (other != null && other < one) ? other : one;
    }

    boolean isCheckpoint() {
        return name().equals("checkpoint") || name().equals("localCheckpoint");
    }

    /** The run of the streaming query that this is a batch of, or null. */
    Object streamRun() {
        return Reflect.get(queryExecution(), "runId");
    }

    /**
     * The text that Spark kept. Spark 4 keeps that of a CTAS or a view only on those operators of
     * its query that the analyzer left alone. Below an alias, the text may be another statement's.
     */
    String sql() {
        Object command = Reflect.get(queryExecution(), "logical");
        for (String field : PARSED_COMMANDS) {
            command = Reflect.field(command, field) != null ? Reflect.field(command, field) : command;
        }
        Pattern own = Reflect.is(command, "InsertIntoHoodieTableCommand") ? INSERTS : CREATES;
        String text = Reflect.text(command, "origin", "sqlText");
        Object node = Reflect.field(command, Reflect.field(command, "query") != null ? "query" : "plan");
        for (int depth = 0; text.isEmpty() && node != null && depth < MAX_TEXT_DEPTH; depth++) {
            String below = Reflect.text(node, "origin", "sqlText");
            text = own.matcher(below).find() && !Reflect.is(node, "LeafNode") ? below : "";
            node = Reflect.is(node, "SubqueryAlias") ? null : Reflect.get(node, "children", "headOption");
        }
        return text;
    }

    static boolean isModelCode(String callStack) {
        return callStack.contains("org.apache.spark.ml.") && MODEL_CODE.matcher(callStack).find();
    }

    /** The first frame is the method of Spark's that the job called. */
    static boolean infersSchema(String callStack) {
        return READER_CODE.matcher(callStack).lookingAt();
    }

    /** Whether it is a query that the job asked for, and that Spark could analyse. */
    boolean isRead() {
        return plan() != null && !isCommand() && !name().equals("analyze") && !forModel && !forSchema;
    }

    /** Whether it was written as SQL, where a list of columns is the user's own. */
    boolean isText() {
        return !Reflect.text(queryExecution(), "logical", "origin", "sqlText").isEmpty()
                || (operation != null && !operation.statement.isEmpty());
    }

    static String procedureIn(String callStack) {
        Matcher frame = callStack.contains("Procedure.") ? PROCEDURE_CODE.matcher(callStack) : null;
        return frame != null && frame.find() ? frame.group(1) : null;
    }

    /** Spark 4 runs a CALL while analysing, so only its own queries and the fetch of its result show it. */
    Object procedure() {
        Object logical = Reflect.get(queryExecution(), "logical");
        List<Object> name = Reflect.list(Reflect.is(logical, "Call") ? Reflect.get(logical, "procedure", "nameParts") : null);
        return name.isEmpty() ? caller : Masks.lone(name.get(name.size() - 1).toString());
    }

    /** The settings by which an overwrite spares rows, though its plan does not show it. */
    Map<String, Object> settings() {
        Map<String, Object> settings = new LinkedHashMap<>();
        settings.put("dynamic", setting(OVERWRITE_MODE).equalsIgnoreCase("dynamic"));
        settings.put("branch", Arrays.stream(BRANCH_SETTINGS).anyMatch(key -> !setting(key).matches("|main")));
        return settings;
    }

    private String setting(String key) {
        Object own = Reflect.lookUp(modifiedSettings, "get", key);
        Object value = own != null ? own : Reflect.lookUp(Reflect.get(session(), "sharedState", "conf"), "getOption", key);
        return value == null ? "" : value.toString().trim();
    }

    /**
     * What the write itself knows: "rows", "committed" unless it found nothing to do, and "static"
     * if it would spare no partition.
     */
    Map<String, Object> outcome() {
        Map<String, Object> outcome = new LinkedHashMap<>();
        Object physical = failure() == null ? Reflect.get(queryExecution(), "executedPlan") : null;
        if (Reflect.is(physical, "AdaptiveSparkPlanExec")) {
            physical = Reflect.get(physical, "executedPlan");
        }
        if (Reflect.is(physical, "QueryStageExec")) {
            physical = Reflect.get(physical, "plan");
        }
        if (Reflect.is(physical, "DataWritingCommandExec")) {
            Map<?, ?> metrics = Reflect.map(Reflect.get(physical, "metrics"));
            outcome.put("rows", Reflect.get(metrics.get("numOutputRows"), "value"));
            outcome.put("committed", Boolean.FALSE.equals(Reflect.get(metrics.get("jobCommitTime"), "isZero")));
            // A lazy value, which the command worked out as it ran. Its accessor would ask our thread's session.
            Object dynamic = Reflect.field(Reflect.get(physical, "cmd"), "dynamicPartitionOverwrite");
            outcome.put("static", Boolean.TRUE.equals(outcome.get("committed")) && Boolean.FALSE.equals(dynamic));
        } else {
            outcome.put("rows", Reflect.get(physical, "commitProgress", "numOutputRows"));
        }
        return outcome;
    }
}
