package sparkatlasbridge;

import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkConf;

/** One application's path from the listener bus to the worker or the collector, or else to the spool. */
final class Capture {
    // A waiting event keeps its plan in memory. The thread that takes them never waits for I/O.
    private static final int MAX_WAITING_EVENTS = 10_000;
    // Past this, no time is spent on the plans of reads.
    private static final int MAX_WAITING_FOR_READS = 1000;
    private static final long IDLE_SECONDS = 10;
    private static final long LEAST_CLOSING_MILLIS = 1000;
    private static final long MOST_SPOOLING_MILLIS = 3000;

    private final BlockingQueue<Object> waiting = new LinkedBlockingQueue<>();
    private final AtomicLong missed = new AtomicLong();
    private final AtomicLong recorded = new AtomicLong();
    private final AtomicLong dropped = new AtomicLong();
    private final EventFilter filter = new EventFilter();
    private final Reads reads = new Reads(this::hasRoomForReads, this::submit);
    private final Console console;
    private final Recorder recorder;
    private final Spool spool;
    private final Outlet outlet;
    private final Thread thread;

    Capture(SparkConf conf, Options options, Console console) throws IOException {
        this.console = console;
        recorder = new Recorder(conf);
        boolean keepsReads = options.keepsReads();
        recorder.walksReads = () -> keepsReads && waiting.size() < MAX_WAITING_FOR_READS;
        Header header = new Header(options, this::knownLosses);
        spool = new Spool(new SpoolWriter(conf, options, header, console), console);
        outlet = options.collector().isEmpty()
                ? new Supervisor(options, spool, console) : new Poster(conf, options, header, spool, console);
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
        Request request = Request.command(command, forWorker);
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
        dropped.set(BusLosses.count());
        if (dropped.get() > 0) {
            waiting.add(Record.unread(
                    "Spark dropped " + dropped + " events before they reached its listeners; "
                            + "raise spark.scheduler.listenerbus.eventqueue.shared.capacity"));
        }
        boolean sawWholeRun = listenedThroughout && dropped.get() == 0;
        Request request = Request.last(forDelivery, sawWholeRun && missed.get() == 0);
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
            outlet.stop();
        }
        spool.close(sawWholeRun && missed.get() == 0 ? recorded.get() : 0, end);

        console.say(closingLine(answer));
        return counts(answer);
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
                    outlet.submit((Request) next);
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
                    outlet.submit(Request.command("idle", Deadline.in(0)));
                }
            } catch (Throwable error) {
                submit(Record.unread("the listener failed with " + Console.place(error) + "; please report this"));
            }
        }
    }

    private void submit(Record record) {
        record.number(recorded.get() + 1);
        outlet.submit(Request.store(record));
        recorded.incrementAndGet();
    }

    private boolean hasRoomForReads() {
        return outlet.hasRoomForReads() && spool.size() < Reads.SHARE;
    }

    /** Events of which no record was made, and records for which there was no room. */
    private long knownLosses() {
        return missed.get() + Math.max(dropped.get(), 0) + spool.shed();
    }

    private long lost() {
        return missed.get() + outlet.lost();
    }

    private String counts(String answer) {
        return "{" + outlet.counts(answer) + ",\"spooled\":" + spool.saved() + ",\"lost\":" + lost() + "}";
    }

    private static String statements(long count) {
        return count + (count == 1 ? " statement was" : " statements were");
    }

    private String closingLine(String answer) {
        StringBuilder line = new StringBuilder(outlet.summary(answer));
        if (spool.saved() > 0) {
            line.append(' ').append(statements(spool.saved())).append(" saved to the spool without being analysed.");
        }
        if (lost() > 0) {
            line.append(' ').append(statements(lost())).append(" lost.");
        }
        String folder = spool.folderInUse();
        if (folder != null) {
            line.append(' ').append(outlet.advice(folder));
        }
        return line.toString();
    }
}
