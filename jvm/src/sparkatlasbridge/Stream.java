package sparkatlasbridge;

import java.util.Map;

/** One run of a streaming query, and what has been recorded of it. */
final class Stream {
    private static final int MAX_WRITES = 256;

    /** The query's whole plan. A batch's plan lacks the sources that had no new data. */
    final Snapshot plan;
    final Map<String, Object> options;
    final boolean foreachBatch;
    private final Object sink;
    private final Map<?, ?> given;
    private final Map<Integer, Boolean> recorded = new Recent<>(MAX_WRITES);

    Stream(Snapshot plan, Object sink, Map<?, ?> options) {
        this.plan = plan;
        this.options = Secrets.options(options);
        this.sink = sink;
        given = options;
        foreachBatch = Reflect.is(sink, "ForeachBatchSink");
    }

    /** Spark's own object for a run, or null if it has ended already. */
    static Object running(Object session, Object run) {
        for (Object query : Reflect.map(Reflect.get(session, "sharedState", "activeStreamingQueries")).values()) {
            if (run.equals(Reflect.get(query, "runId"))) {
                return query;
            }
        }
        return null;
    }

    /** Asked after a batch, since a sink's folder need not exist before the first. */
    String files(Object session) {
        return Connectors.files(sink, given, session);
    }

    boolean isNew(Snapshot write) {
        return recorded.put(write.signature().hashCode(), true) == null;
    }
}
