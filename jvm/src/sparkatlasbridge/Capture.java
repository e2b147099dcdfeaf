package sparkatlasbridge;

import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkConf;

/** One application's path from the listener bus to the worker, or else to the spool. */
final class Capture {
    // A waiting event keeps its plan in memory. The thread that takes them never waits for I/O.
    private static final int MAX_WAITING_EVENTS = 10_000;
    // Reads get a small share of each queue, so that the rest is always there for writes.
    private static final int MAX_WAITING_FOR_READS = 1000;
    private static final long MAX_QUEUED_FOR_READS = 2 << 20;
    private static final long IDLE_SECONDS = 10;
    private static final long LEAST_CLOSING_MILLIS = 1000;
    private static final long MOST_SPOOLING_MILLIS = 3000;

    private final BlockingQueue<Object> waiting = new LinkedBlockingQueue<>();
    private final AtomicLong missed = new AtomicLong();
    private final AtomicLong recorded = new AtomicLong();
    private final EventFilter filter = new EventFilter();
    private final Reads reads = new Reads(this::hasRoomForReads, this::submit);
    private final Console console;
    private final Recorder recorder;
    private final Spool spool;
    private final Supervisor supervisor;
    private final Thread thread;

    Capture(SparkConf conf, Options options, Console console) throws IOException {
        this.console = console;
        recorder = new Recorder(conf);
        boolean keepsReads = options.keepsReads();
        recorder.walksReads = () -> keepsReads && waiting.size() < MAX_WAITING_FOR_READS;
        spool = new Spool(conf, options, console);
        supervisor = new Supervisor(options, spool, console);
        thread = Threads.start("recorder", console, this::recordForever);
    }

    /** Called on the listener bus. */
    void offer(Object event) {
        Object picked = filter.pick(event);
        if (picked != null && waiting.size() < MAX_WAITING_EVENTS) {
            waiting.add(picked);
        } else if (picked != null && missed.incrementAndGet() == 1) {
            waiting.add(Record.unread(
                    "statements ended faster than their plans could be read; give the driver another core"));
        }
    }

    String ask(String command, Deadline deadline) throws InterruptedException {
        Deadline forWorker = deadline.earlierBy(deadline.millisLeft() / 10);
        Request request = Request.command(() -> command + " " + forWorker.epochMillis());
        waiting.add(request);
        String answer = request.awaitAnswer(deadline);
        if (command.equals("flush")) {
            spool.save(deadline);
        }
        return counts(answer);
    }

    /** Of the time allowed, the last part is kept for the spool, and before it some for the reply. */
    String close(boolean listenedThroughout, long timeoutMillis) throws InterruptedException {
        long allowed = Math.max(timeoutMillis, LEAST_CLOSING_MILLIS);
        long reserve = Math.min(allowed / 4, MOST_SPOOLING_MILLIS);
        Deadline end = Deadline.in(allowed);
        Deadline forReply = end.earlierBy(reserve);
        Deadline forDelivery = forReply.earlierBy(reserve / 2);
        long dropped = BusLosses.count();
        if (dropped > 0) {
            waiting.add(Record.unread(
                    "Spark dropped " + dropped + " events before they reached its listeners; "
                            + "raise spark.scheduler.listenerbus.eventqueue.shared.capacity"));
        }
        boolean sawWholeRun = listenedThroughout && dropped == 0;
        Request request =
                Request.last(
                        () -> "close " + forDelivery.epochMillis() + " " + (sawWholeRun && passedOnAll()));
        waiting.add(Recorder.END);
        waiting.add(request);
        String answer;
        try {
            answer = request.awaitAnswer(forReply);
        } finally {
            thread.interrupt();
            waiting.remove(request);
            waiting.remove(Recorder.END);
            missed.addAndGet(waiting.size());
            supervisor.stop();
        }
        spool.close(sawWholeRun && missed.get() == 0 ? recorded.get() : 0, end);

        String[] countsAndSummary = answer == null ? new String[2] : answer.split("\t", 2);
        console.say(closingLine(countsAndSummary[1]));
        return counts(countsAndSummary[0]);
    }

    private void recordForever() throws InterruptedException {
        boolean busy = false;
        while (true) {
            Object next = busy || recorder.isHoldingAny() || reads.isHolding()
                    ? waiting.poll(IDLE_SECONDS, TimeUnit.SECONDS) : waiting.take();
            busy = next != null || recorder.isRunningAny();
            try {
                if (next instanceof Request) {
                    reads.release(false);
                    supervisor.submit((Request) next);
                } else if (next instanceof Record) {
                    submit((Record) next);
                } else {
                    recorder.record(next == null ? Recorder.PAUSE : next).forEach(reads::accept);
                }
                if (next == Recorder.END) {
                    reads.release(true);
                }
                reads.releaseIfDue();
                if (!busy) { // so that a table that only looks like staging waits no longer
                    supervisor.submit(Request.command(() -> "idle 0"));
                }
            } catch (Throwable error) {
                submit(Record.unread("the listener failed with " + Console.place(error) + "; please report this"));
            }
        }
    }

    private void submit(Record record) {
        supervisor.submit(Request.store(record));
        recorded.incrementAndGet();
    }

    private boolean hasRoomForReads() {
        return supervisor.size() + spool.size() < MAX_QUEUED_FOR_READS;
    }

    /** Unless the worker saw every statement, it must not conclude that a flow has stopped. */
    private boolean passedOnAll() {
        return missed.get() == 0 && spool.received() == 0;
    }

    private long lost() {
        return missed.get() + spool.received() - spool.saved();
    }

    private String counts(String ofWorker) {
        return "{\"worker\":" + ofWorker + ",\"spooled\":" + spool.saved() + ",\"lost\":" + lost() + "}";
    }

    private static String statements(long count) {
        return count + (count == 1 ? " statement was" : " statements were");
    }

    private String closingLine(String summary) {
        StringBuilder line = new StringBuilder(summary == null ? "no worker reported." : summary);
        if (spool.saved() > 0) {
            line.append(' ').append(statements(spool.saved())).append(" saved to the spool without being analysed.");
        }
        if (lost() > 0) {
            line.append(' ').append(statements(lost())).append(" lost.");
        }
        String folder = spool.folderInUse();
        if (folder != null) {
            line.append(" To finish, run: spark-atlas-bridge flush --spool ").append(folder);
        }
        return line.toString();
    }
}
