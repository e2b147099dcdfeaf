package sparkatlasbridge;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;

/**
 * The class to name in {@code spark.extraListeners}.
 *
 * <p>Every method that Spark calls catches Throwable: an Error that escapes a listener stops the
 * SparkContext.
 */
public final class AtlasListener extends SparkListener {
    private static final Set<String> WATCHED_APPLICATIONS = ConcurrentHashMap.newKeySet();
    private static final Set<String> DETACHED_FROM = ConcurrentHashMap.newKeySet();

    private final Console console = new Console();
    private String applicationId;
    private long flushTimeoutMillis;
    private volatile String lastCounts;
    private volatile Capture capture; // null when switched off, a duplicate, broken or ended

    public AtlasListener(SparkConf conf) {
        try {
            Options options = new Options(conf);
            applicationId = options.applicationId();
            flushTimeoutMillis = options.flushTimeoutMillis();
            // A job may name the listener again where the site has named it already.
            if (options.enabled() && WATCHED_APPLICATIONS.add(applicationId)) {
                OwnClasses.load();
                capture = new Capture(conf, options, console);
            }
        } catch (Throwable error) {
            console.fault("The listener could not start, so this job's lineage is not recorded", error);
        }
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
        try {
            Capture current = capture;
            if (current != null) {
                current.offer(event);
            }
        } catch (Throwable error) {
            console.fault("An event of Spark's was passed over", error);
        }
    }

    @Override
    public void onJobStart(SparkListenerJobStart start) {
        onOtherEvent(start);
    }

    @Override
    public void onJobEnd(SparkListenerJobEnd end) {
        onOtherEvent(end);
    }

    /** A shutdown hook of our own would run before Spark has delivered its last events. */
    @Override
    public void onApplicationEnd(SparkListenerApplicationEnd end) {
        close(true, flushTimeoutMillis);
    }

    // The methods below serve attach(spark), through py4j.

    public boolean isCapturing() {
        return capture != null;
    }

    /** Asks the worker to "flush" or for its "status", and returns the counts as JSON. */
    public String ask(String command, long timeoutMillis) throws InterruptedException {
        Capture current = capture;
        return current == null ? lastCounts : current.ask(command, Deadline.in(timeoutMillis));
    }

    public long flushTimeoutMillis() {
        return flushTimeoutMillis;
    }

    public synchronized String close(boolean applicationEnded, long timeoutMillis) {
        Capture closing = capture;
        capture = null;
        try {
            if (closing != null) {
                WATCHED_APPLICATIONS.remove(applicationId);
                if (!applicationEnded) {
                    DETACHED_FROM.add(applicationId);
                }
                lastCounts = closing.close(!DETACHED_FROM.contains(applicationId), timeoutMillis);
            }
        } catch (Throwable error) {
            console.fault("The last of this job's lineage may not have been saved", error);
        }
        return lastCounts;
    }
}
