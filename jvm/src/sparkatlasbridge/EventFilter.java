package sparkatlasbridge;

import java.util.Map;
import java.util.Properties;
import java.util.Set;

/** Picks the events that the recorder needs. It runs on the listener bus, so it does little. */
final class EventFilter {
    private static final int MAX_RUNNING_JOBS = 1000;
    private static final Set<String> WANTED = Secrets.words(
            "SparkListenerSQLExecutionStart"
            + " CreateTableEvent DropTableEvent RenameTableEvent QueryStartedEvent QueryTerminatedEvent"
            + " SparkListenerThriftServerOperationStart SparkListenerThriftServerOperationClosed"
            + " SparkListenerThriftServerOperationFinish SparkListenerThriftServerOperationError"
            + " SparkListenerConnectOperationStarted SparkListenerConnectOperationClosed");

    /** The end of an SQL execution. */
    static final class Ended {
        final Object event;
        final boolean ranJob;

        Ended(Object event, boolean ranJob) {
            this.event = event;
            this.ranJob = ranJob;
        }
    }

    private final Map<Object, RddJob> running = new Recent<>(MAX_RUNNING_JOBS);
    /** The executions under which a job has started. */
    private final Map<Object, Boolean> ranJobs = new Recent<>(MAX_RUNNING_JOBS);

    /** The event itself, the {@link Ended} or {@link RddJob} that it stands for, or null. */
    Object pick(Object event) {
        String type = Reflect.name(event);
        if (type.equals("SparkListenerJobStart")) {
            onJobStart(event);
        } else if (type.equals("SparkListenerSQLExecutionEnd")) {
            return new Ended(event, ranJobs.remove(Reflect.get(event, "executionId")) != null);
        } else if (type.equals("SparkListenerJobEnd") && !running.isEmpty()) {
            RddJob job = running.remove(Reflect.get(event, "jobId"));
            if (job != null) {
                job.end = event;
            }
            return job;
        }
        return WANTED.contains(type) ? event : null;
    }

    private void onJobStart(Object event) {
        Properties properties = (Properties) Reflect.get(event, "properties");
        if (properties == null) {
            return;
        }
        String id = properties.getProperty("spark.sql.execution.id");
        Long execution = id == null ? null : Long.valueOf(id);
        ranJobs.put(execution, true);
        RddJob job = RddJob.of(event, properties, execution);
        if (job != null) {
            running.put(Reflect.get(event, "jobId"), job);
        }
    }
}
