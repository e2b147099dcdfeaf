package sparkatlasbridge;

import java.util.HashSet;
import java.util.Set;

/**
 * What we tell the job's owner. It goes to stderr, not to log4j, where the level that spark-sql and
 * most jobs set would hide it.
 */
final class Console {
    private static final int MAX_WARNINGS = 50;

    private final Set<String> causes = new HashSet<>();

    void say(String message) {
        System.err.println("spark-atlas-bridge: " + message);
    }

    /** Warns the first time that {@code cause} is met. */
    void warn(String cause, String message) {
        synchronized (causes) {
            if (causes.size() >= MAX_WARNINGS || !causes.add(cause)) {
                return;
            }
        }
        System.err.println("spark-atlas-bridge WARN: " + message);
    }

    /** An error that we did not expect, without its message, which may quote SQL. */
    static String place(Throwable error) {
        StackTraceElement[] frames = error.getStackTrace();
        return error.getClass().getName() + (frames.length > 0 ? " at " + frames[0] : "");
    }

    void fault(String consequence, Throwable error) {
        warn(
                consequence,
                consequence + " (" + place(error) + "). The job is not affected. Please report this, with the "
                        + "version of Spark; spark.atlas.enabled=false turns the listener off.");
    }
}
