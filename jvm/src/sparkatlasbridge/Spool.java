package sparkatlasbridge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkConf;

/**
 * Saves what must outlive the driver: records that no worker stored, and a copy of what the worker
 * stored but has not delivered. A thread of its own does the writing, as a file system may hang.
 */
final class Spool {
    private static final long MAX_SIZE = 64 << 20;
    private static final long FILE_SIZE = 8 << 20;
    // Records gather this long, so that a long job does not leave a file for each statement.
    private static final long GATHER_MILLIS = 30_000;
    // A healthy destination takes a job's last writes in this time, and then no file is made.
    private static final long GRACE_MILLIS = 2000;

    private final List<String> records = new ArrayList<>();
    private final SpoolWriter writer;
    private final Console console;
    private List<String> undelivered; // null while the saved copy is up to date
    private Long end; // null unless the end of the records is still to be written
    private long size;
    private long received;
    private long saved;
    private Deadline due; // null while there is nothing to write
    private boolean writing;
    private boolean closed;
    private Thread thread;

    Spool(SparkConf conf, Options options, Console console) {
        this.console = console;
        writer = new SpoolWriter(conf, options, console);
    }

    /** Takes a request that no worker will answer. */
    void takeOver(Request request) {
        if (request.isRecord()) {
            add(request.forSpool);
        }
        request.answer(null);
    }

    private synchronized void add(String record) {
        received++;
        if (size > MAX_SIZE) {
            console.warn("full", "The spool is not keeping up, so lineage is lost. " + SpoolWriter.ADVICE);
            return;
        }
        records.add(record);
        size += record.length();
        writeWithin(size > FILE_SIZE ? 0 : GATHER_MILLIS);
    }

    synchronized void replaceUndelivered(String[] lines) {
        undelivered = Arrays.asList(lines);
        writeWithin(GRACE_MILLIS);
    }

    /** Writes now what would have been written later. False if the deadline came first. */
    synchronized boolean save(Deadline deadline) throws InterruptedException {
        if (!records.isEmpty() || undelivered != null || end != null) {
            writeWithin(0);
        }
        while (writing || (due != null && due.passed())) {
            if (deadline.passed()) {
                return false;
            }
            deadline.await(this);
        }
        return true;
    }

    /** {@code recordsInAll} tells `flush` whether it has the whole application; 0 if none has. */
    synchronized void close(long recordsInAll, Deadline deadline) throws InterruptedException {
        end = received > 0 ? Long.valueOf(recordsInAll) : null;
        if (!save(deadline)) {
            console.warn("slow", "The spool was not written within flushTimeout. " + SpoolWriter.ADVICE);
        }
        closed = true;
        notifyAll();
    }

    synchronized long received() {
        return received;
    }

    synchronized long saved() {
        return saved;
    }

    /** Null if this application has no file in the spool. */
    String folderInUse() {
        return writer.folderInUse();
    }

    private void writeWithin(long millis) {
        if (due == null || due.millisLeft() > millis) {
            due = Deadline.in(millis);
        }
        if (thread == null) {
            thread = Threads.start("spool", console, this::writeUntilClosed);
        }
        notifyAll();
    }

    private void writeUntilClosed() throws InterruptedException {
        while (awaitTurn()) {
            boolean failed = true;
            try {
                writeRecords();
                writeUndelivered();
                failed = false;
            } catch (IOException reported) {
                // It all stays in memory for the next turn.
            } finally {
                endTurn(failed);
            }
        }
    }

    private synchronized boolean awaitTurn() throws InterruptedException {
        while (!closed && (due == null || !due.passed())) {
            (due == null ? Deadline.in(GATHER_MILLIS) : due).await(this);
        }
        due = null;
        writing = !closed;
        return writing;
    }

    private synchronized void endTurn(boolean failed) {
        writing = false;
        if (failed) {
            due = Deadline.in(GATHER_MILLIS);
        }
        notifyAll();
    }

    private void writeRecords() throws IOException {
        List<String> batch;
        Long ending;
        synchronized (this) {
            batch = new ArrayList<>(records);
            ending = end;
        }
        if (batch.isEmpty() && ending == null) {
            return;
        }
        writer.addRecords(batch, ending);
        synchronized (this) {
            end = ending == null ? end : null;
            records.subList(0, batch.size()).clear();
            batch.forEach(record -> size -= record.length());
            saved += batch.size();
        }
    }

    private void writeUndelivered() throws IOException {
        List<String> lines;
        synchronized (this) {
            lines = undelivered;
        }
        if (lines == null) {
            return;
        }
        writer.replaceUndelivered(lines);
        synchronized (this) {
            undelivered = undelivered == lines ? null : undelivered;
        }
    }
}
