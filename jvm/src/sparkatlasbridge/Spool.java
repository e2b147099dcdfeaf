package sparkatlasbridge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;

/**
 * Saves what must outlive the driver: records that no worker stored, and a copy of what the worker
 * stored but has not delivered. A thread of its own does the writing, as a file system may hang.
 */
final class Spool {
    private static final long MAX_SIZE = 64 << 20;
    private static final long FILE_SIZE = 8 << 20;
    private static final long TURN_MILLIS = 1000; // the least time from one turn to the next
    // Once a job has made many files of records, they gather this long, to keep the files few.
    private static final long GATHER_MILLIS = 30_000;
    private static final int PROMPT_FILES = 100;

    /** One file of the copy of what is undelivered. Only the writing thread changes it. */
    private static final class Part {
        List<String> lines; // null once written
        SpoolWriter.Written file;

        Part(List<String> lines) {
            this.lines = lines;
        }
    }

    private final List<String> records = new ArrayList<>();
    private final SpoolWriter writer;
    private final Console console;
    private final List<Part> undelivered = new ArrayList<>(); // the stack of runtime/spool_copy.py
    private final List<Part> written = new ArrayList<>(); // for the writing thread alone
    private boolean undeliveredChanged;
    private Deadline nextTurn = Deadline.in(0);
    private Deadline filesPaidOff = Deadline.in(0); // each file of records adds GATHER_MILLIS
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
        long gather = filesPaidOff.millisLeft() - PROMPT_FILES * GATHER_MILLIS;
        writeWithin(size > FILE_SIZE ? 0 : Math.max(gather, TURN_MILLIS));
    }

    /** Replaces all but the first {@code kept} files of the copy with one of these lines, if any. */
    synchronized void replaceUndelivered(int kept, List<String> lines, long graceMillis) {
        if (kept < undelivered.size() || !lines.isEmpty()) {
            undelivered.subList(kept, undelivered.size()).clear();
            if (!lines.isEmpty()) {
                undelivered.add(new Part(lines));
            }
            undeliveredChanged = true;
            writeWithin(Math.max(graceMillis, nextTurn.millisLeft()));
        }
    }

    /** Writes now what would have been written later. False if the deadline came first. */
    synchronized boolean save(Deadline deadline) throws InterruptedException {
        if (!records.isEmpty() || undeliveredChanged || end != null) {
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

    /** Of the records that are not written yet, in characters. */
    synchronized long size() {
        return size;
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
        writer.close();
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
        nextTurn = Deadline.in(TURN_MILLIS);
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
            filesPaidOff = Deadline.in(filesPaidOff.millisLeft() + GATHER_MILLIS);
        }
    }

    /** A file is deleted only after those that replace it are whole. */
    private void writeUndelivered() throws IOException {
        List<Part> wanted;
        synchronized (this) {
            wanted = new ArrayList<>(undelivered);
        }
        for (Part part : wanted) {
            if (part.file == null) {
                part.file = writer.addChanges(part.lines);
                part.lines = null;
                written.add(part);
            }
        }
        for (Part part : new ArrayList<>(written)) {
            if (!wanted.contains(part)) {
                writer.deleteChanges(part.file);
                written.remove(part);
            }
        }
        synchronized (this) {
            undeliveredChanged = !wanted.equals(undelivered);
        }
    }
}
