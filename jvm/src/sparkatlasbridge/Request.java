package sparkatlasbridge;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** A record or a command, kept until the worker or the collector answers it. */
final class Request {
    final String name;
    final String forWorker; // null for a command
    final String forSpool;
    final int size;
    final boolean isRead;
    final Deadline deadline; // null for a record
    final boolean last;
    /** Of the last command: whether a record was made of every statement. */
    final boolean sawAll;

    private final CountDownLatch answered = new CountDownLatch(1);
    private volatile String answer;

    private Request(String name, Record record, Deadline deadline, boolean sawAll) {
        this.name = name;
        this.deadline = deadline;
        this.sawAll = sawAll;
        // Both forms are made now, as text takes far less memory than the record.
        forWorker = record == null ? null : record.forWorker();
        forSpool = record == null ? null : record.forSpool();
        size = record == null ? 0 : forWorker.length();
        isRead = record != null && record.query != null;
        last = name.equals("close");
    }

    static Request store(Record record) {
        return new Request("record", record, null, false);
    }

    static Request command(String name, Deadline deadline) {
        return new Request(name, null, deadline, false);
    }

    /** The command after which nothing more is sent. */
    static Request last(Deadline deadline, boolean sawAll) {
        return new Request("close", null, deadline, sawAll);
    }

    boolean isRecord() {
        return forSpool != null;
    }

    /** For a worker. Unless it got every statement, it must not conclude that a flow has stopped. */
    String line(boolean gotAll) {
        return name + " " + (isRecord() ? forWorker : deadline.epochMillis() + (last ? " " + (sawAll && gotAll) : ""));
    }

    void answer(String text) {
        answer = text;
        answered.countDown();
    }

    /** Null if nobody is there, or did not answer in time. */
    String awaitAnswer(Deadline until) throws InterruptedException {
        answered.await(until.millisLeft(), TimeUnit.MILLISECONDS);
        return answer;
    }
}
