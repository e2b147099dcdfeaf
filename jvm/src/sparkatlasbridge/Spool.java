package sparkatlasbridge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Saves what must outlive the driver: records that no worker or collector stored, and a copy of what
 * the worker stored but has not delivered. A thread of its own does the writing, as a file system may hang.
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

    /** A record, which may yet be withdrawn. */
    static final class Entry {
        private String line; // null if there was no room for it, and once it is written or withdrawn
        private Deadline due;
        private RecordsFile file;
        private boolean withdrawn;
    }

    private static final class RecordsFile {
        SpoolWriter.Written place;
        int needed; // how many of its records are not withdrawn
    }

    private final List<Entry> records = new ArrayList<>();
    private final List<RecordsFile> needless = new ArrayList<>();
    private final SpoolWriter writer;
    private final Console console;
    private final List<Part> undelivered = new ArrayList<>(); // the stack of runtime/spool_copy.py
    private final List<Part> written = new ArrayList<>(); // for the writing thread alone
    private boolean undeliveredChanged;
    private Deadline nextTurn = Deadline.in(0);
    private Deadline filesPaidOff = Deadline.in(0); // each file of records adds GATHER_MILLIS
    private Long end; // null unless the end of the records is still to be written
    private long size;
    private boolean endIsRequired;
    // These three leave out what was withdrawn.
    private long received;
    private long saved;
    private volatile long shed;
    private Deadline due; // null while there is nothing to write
    private boolean writing;
    private boolean closed;
    private Thread thread;

    Spool(SpoolWriter writer, Console console) {
        this.writer = writer;
        this.console = console;
    }

    /** Takes a request that no worker will answer. */
    void takeOver(Request request) {
        if (request.isRecord()) {
            add(request.forSpool, TURN_MILLIS);
        }
        request.answer(null);
    }

    /** Writes the record after a while, unless it is withdrawn by then. */
    synchronized Entry add(String record, long graceMillis) {
        Entry entry = new Entry();
        received++;
        if (size > MAX_SIZE) {
            shed++;
            console.warn("full", "The spool is not keeping up, so lineage is lost. " + SpoolWriter.ADVICE);
            return entry;
        }
        size += record.length();
        long gather = filesPaidOff.millisLeft() - PROMPT_FILES * GATHER_MILLIS;
        entry.line = record;
        entry.due = Deadline.in(size > FILE_SIZE ? 0 : Math.max(gather, graceMillis));
        records.add(entry);
        writeWithin(entry.due.millisLeft());
        return entry;
    }

    /** The collector has these. A file is deleted once it has all that the file holds. */
    synchronized void withdraw(List<Entry> entries) {
        for (Entry entry : entries) {
            entry.withdrawn = true;
            received--;
            if (entry.file != null) {
                saved--;
                if (--entry.file.needed == 0) {
                    discard(entry.file);
                }
            } else if (entry.line == null) {
                shed--;
            } else {
                forgetLine(entry);
            }
        }
        records.removeIf(entry -> entry.withdrawn);
        if (due != null && !due.passed() && needless.isEmpty()) { // else a turn is called for already
            due = records.isEmpty() ? null : due.orLater(records.get(0).due);
        }
    }

    /** The end is written even if no record is, as whoever has the records has not heard of it. */
    synchronized void requireEnd() {
        endIsRequired = true;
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
        if (!records.isEmpty() || !needless.isEmpty() || undeliveredChanged || end != null) {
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

    /** Waits until the records that are here now are written or withdrawn, without hurrying them. */
    synchronized void awaitWriting(Deadline deadline) throws InterruptedException {
        Entry last = records.isEmpty() ? null : records.get(records.size() - 1);
        while (last != null && last.line != null && !closed && !deadline.passed()) {
            Deadline.in(TURN_MILLIS).await(this);
        }
    }

    /** {@code recordsInAll} tells `flush` whether it has the whole application; 0 if none has. */
    synchronized void close(long recordsInAll, Deadline deadline) throws InterruptedException {
        end = received > 0 || endIsRequired ? Long.valueOf(recordsInAll) : null;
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

    synchronized boolean isUnused() {
        return received == 0;
    }

    synchronized boolean isSaved(Entry entry) {
        return entry.file != null;
    }

    synchronized long unsaved() {
        return received - saved;
    }

    long shed() {
        return shed;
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
            notifyAll();
        }
        if (thread == null) {
            thread = Threads.start("spool", console, this::writeUntilClosed);
        }
    }

    private void forgetLine(Entry entry) {
        size -= entry.line.length();
        entry.line = null;
    }

    private void discard(RecordsFile file) {
        needless.add(file);
        writeWithin(0);
    }

    private void writeUntilClosed() throws InterruptedException {
        while (awaitTurn()) {
            boolean failed = true;
            try {
                writeRecords();
                writeUndelivered();
                deleteNeedless();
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
        List<Entry> batch;
        List<String> lines;
        Long ending;
        synchronized (this) {
            batch = new ArrayList<>(records);
            lines = batch.stream().map(entry -> entry.line).collect(Collectors.toList());
            ending = end;
        }
        if (batch.isEmpty() && ending == null) {
            return;
        }
        RecordsFile file = new RecordsFile();
        file.place = writer.addRecords(lines, ending);
        synchronized (this) {
            end = ending == null ? end : null;
            batch.removeIf(entry -> entry.withdrawn); // while the file was written
            records.subList(0, batch.size()).clear();
            for (Entry entry : batch) {
                forgetLine(entry);
                entry.file = file;
            }
            file.needed = batch.size();
            saved += batch.size();
            if (batch.isEmpty() && ending == null) {
                discard(file);
            }
            filesPaidOff = Deadline.in(filesPaidOff.millisLeft() + GATHER_MILLIS);
        }
    }

    private void deleteNeedless() throws IOException {
        List<RecordsFile> files;
        synchronized (this) {
            files = new ArrayList<>(needless);
        }
        for (RecordsFile file : files) {
            writer.delete(file.place);
            synchronized (this) {
                needless.remove(file);
            }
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
                writer.delete(part.file);
                written.remove(part);
            }
        }
        synchronized (this) {
            undeliveredChanged = !wanted.equals(undelivered);
        }
    }
}
