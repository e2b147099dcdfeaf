package sparkatlasbridge;

import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.TimeUnit;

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
        /** The group of its jobs: empty if they had none, and null if it ran no job. */
        final String jobGroup;

        Ended(Object event, String jobGroup) {
            this.event = event;
            this.jobGroup = jobGroup;
        }
    }

    private final Map<Object, RddJob> running = new Recent<>(MAX_RUNNING_JOBS);
    /** The executions under which a job has started, each with that job's group. */
    private final Map<Object, String> ranJobs = new Recent<>(MAX_RUNNING_JOBS);
    /** An algorithm on RDDs runs many jobs over one scan, and one read an hour stands for them. */
    private final Map<Object, Boolean> scansSeen = new Recent<>(MAX_RUNNING_JOBS);

    /** The event itself, the {@link Ended} or {@link RddJob} that it stands for, or null. */
    Object pick(Object event) {
        String type = Reflect.name(event);
        if (type.equals("SparkListenerJobStart")) {
            onJobStart(event);
        } else if (type.equals("SparkListenerSQLExecutionEnd")) {
            return new Ended(event, ranJobs.remove(Reflect.get(event, "executionId")));
        } else if (type.equals("SparkListenerJobEnd") && !running.isEmpty()) {
            RddJob job = running.remove(Reflect.get(event, "jobId"));
            if (job != null) {
                job.end = event;
            }
            return job;
        }
        return WANTED.contains(type) ? event : null;
    }

    private boolean isNewScan(Object rddId) {
        return scansSeen.put(rddId + " " + TimeUnit.NANOSECONDS.toHours(System.nanoTime()), true) == null;
    }

    private void onJobStart(Object event) {
        Properties properties = (Properties) Reflect.get(event, "properties");
        if (properties == null) {
            return;
        }
        String id = properties.getProperty("spark.sql.execution.id");
        Long execution = id == null ? null : Long.valueOf(id);
        ranJobs.put(execution, properties.getProperty("spark.jobGroup.id", ""));
        RddJob job = RddJob.of(event, properties, execution, this::isNewScan);
        if (job != null) {
            running.put(Reflect.get(event, "jobId"), job);
        }
    }
}
