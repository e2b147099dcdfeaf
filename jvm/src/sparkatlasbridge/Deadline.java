package sparkatlasbridge;

import java.util.concurrent.TimeUnit;

/** A moment that a wait must not pass. */
final class Deadline {
    private final long nanos;

    private Deadline(long nanos) {
        this.nanos = nanos;
    }

    static Deadline in(long millis) {
        return new Deadline(System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis));
    }

    Deadline earlierBy(long millis) {
        return new Deadline(nanos - TimeUnit.MILLISECONDS.toNanos(millis));
    }

    Deadline orLater(Deadline other) {
        return other.nanos - nanos > 0 ? other : this;
    }

    long millisLeft() {
        return Math.max(0, TimeUnit.NANOSECONDS.toMillis(nanos - System.nanoTime()));
    }

    boolean passed() {
        return millisLeft() == 0;
    }

    /** The form that another process on this machine can read. */
    long epochMillis() {
        return System.currentTimeMillis() + millisLeft();
    }

    /** Waits on a monitor that the caller holds. Unlike wait(0), it never waits forever. */
    void await(Object monitor) throws InterruptedException {
        TimeUnit.MILLISECONDS.timedWait(monitor, millisLeft());
    }
}
