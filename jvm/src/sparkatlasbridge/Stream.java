package sparkatlasbridge;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * One run of a streaming query, and what has been recorded of it.
 *
 * <p>Its batches repeat the same statements. The latest record of each is held, and all are passed
 * on together, in the order in which they ran: every few minutes, after a batch with a new
 * statement, and at the end. So another job's overwrite does not end the stream's flow for good,
 * and a batch's truncate is never recorded without the write that followed it.
 */
final class Stream {
    private static final int MAX_WRITES = 256;
    private static final long HOLD_NANOS = TimeUnit.MINUTES.toNanos(3);

    /** The query's whole plan. A batch's plan lacks the sources that had no new data. */
    final Snapshot plan;
    final Map<String, Object> options;
    final boolean foreachBatch;
    private final Object sink;
    private final Map<?, ?> given;
    private final Map<Integer, Boolean> recorded = new Recent<>(MAX_WRITES);
    private final Map<Integer, Record> held = new LinkedHashMap<>();
    private long dueAt;
    private String files;
    private boolean filesAreKnown;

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

    /** Asked after the first batch, since a sink's folder need not exist before it. */
    String files(Object session) {
        if (!filesAreKnown) {
            files = Connectors.files(sink, given, session);
            filesAreKnown = true;
        }
        return files;
    }

    void hold(Snapshot statement, Record record) {
        int signature = statement.signature().hashCode();
        if (recorded.put(signature, true) == null) {
            dueAt = System.nanoTime();
        }
        held.remove(signature); // so that it goes to the end
        held.put(signature, record);
    }

    boolean isHolding() {
        return !held.isEmpty();
    }

    /** Adds the held records, if they are due or no more will come. */
    void release(boolean ended, List<Record> records) {
        if (isHolding() && (ended || System.nanoTime() - dueAt >= 0)) {
            records.addAll(held.values());
            held.clear();
            dueAt = System.nanoTime() + HOLD_NANOS;
        }
    }
}
