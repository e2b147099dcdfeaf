package sparkatlasbridge;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Keeps one worker running, and sends to the spool whatever no worker can store. */
final class Supervisor implements Outlet {
    private static final int DEATHS_TO_BLAME_RECORDS = 3;
    private static final int DEATHS_TO_GIVE_UP = 6;
    private static final long STUCK_NANOS = TimeUnit.MINUTES.toNanos(2);
    private static final String THEN_FLUSH = "Run `spark-atlas-bridge flush` after the job.";

    private final Backlog backlog = new Backlog();
    private final Options options;
    private final Spool spool;
    private final Console console;
    private final Kerberos kerberos;
    private final String application;
    private Worker worker;
    private boolean stopped;

    Supervisor(Options options, Spool spool, Console console) throws IOException {
        this.options = options;
        this.spool = spool;
        this.console = console;
        kerberos = options.kerberos();
        application = options.forWorker();
        Threads.start("supervisor", console, this::supervise);
    }

    @Override
    public void submit(Request request) {
        if (!backlog.add(request)) {
            spool.takeOver(request);
        }
    }

    @Override
    public boolean hasRoomForReads() {
        return backlog.size() < Reads.SHARE;
    }

    @Override
    public synchronized void stop() throws InterruptedException {
        stopped = true;
        backlog.close().forEach(spool::takeOver);
        if (worker != null && !worker.finished() && !worker.endsWithin(0)) {
            worker.kill();
            console.warn(
                    "late",
                    "The worker did not finish within spark.atlas.flushTimeout. What it had not stored "
                            + "goes to the spool. " + THEN_FLUSH);
        }
    }

    @Override
    public long lost() {
        return spool.unsaved();
    }

    /** The answer to the last command has a tab and the summary after the counts. */
    @Override
    public String counts(String answer) {
        return "\"worker\":" + (answer == null ? null : answer.split("\t", 2)[0]);
    }

    @Override
    public String summary(String answer) {
        return answer == null ? "no worker reported." : answer.split("\t", 2)[1];
    }

    @Override
    public String advice(String folder) {
        return "To finish, run: spark-atlas-bridge flush --spool " + folder;
    }

    private void supervise() throws Exception {
        try {
            String firstFailure = null;
            List<String> pythons = options.pythons();
            for (String python : pythons) {
                try {
                    keepRunning(python);
                    return;
                } catch (IOException unusable) {
                    firstFailure = firstFailure == null ? unusable.getMessage() : firstFailure;
                }
            }
            console.warn(
                    "python",
                    "No usable Python on the driver (" + firstFailure + "), so lineage goes to the spool. "
                            + THEN_FLUSH + " To deliver as the job runs, set spark.atlas.python to Python 3.10 "
                            + "or later.");
        } finally {
            synchronized (this) {
                backlog.close().forEach(spool::takeOver);
            }
        }
    }

    /** Throws IOException if this interpreter cannot run the worker at all. */
    private void keepRunning(String python) throws Exception {
        int deathsInARow = 0;
        for (Worker running = start(python); running != null; running = start(python)) {
            int status = watch(running);
            if (running.finished() || isStopped()) {
                return;
            }
            boolean killedBySignal = status > 128;
            if (!running.wasReady() && !killedBySignal) {
                backlog.sendAgain();
                throw new IOException(python + ": " + running.lastOutput("exit status " + status));
            }
            deathsInARow = running.madeProgress() ? 1 : deathsInARow + 1;
            if (!recover(deathsInARow, status)) {
                return;
            }
        }
    }

    private synchronized boolean recover(int deathsInARow, int status) {
        if (deathsInARow == DEATHS_TO_GIVE_UP) {
            console.warn("dies", "The worker keeps dying, so lineage goes to the spool. " + THEN_FLUSH);
            return false;
        }
        console.warn(
                "died",
                "The worker died (exit status " + status + ") and is restarted with what it had not "
                        + "stored. If this recurs, raise spark.driver.memoryOverhead.");
        if (deathsInARow == DEATHS_TO_BLAME_RECORDS) {
            backlog.takeSentRecords().forEach(spool::takeOver);
        }
        backlog.sendAgain();
        return true;
    }

    private int watch(Worker running) throws InterruptedException {
        while (!running.endsWithin(STUCK_NANOS / 4)) {
            if (backlog.nanosOnOneRecord() > STUCK_NANOS) {
                running.kill();
            }
        }
        return running.reap();
    }

    private synchronized Worker start(String python) throws Exception {
        worker = stopped ? null : new Worker(python, application, backlog, spool, kerberos, console);
        return worker;
    }

    private synchronized boolean isStopped() {
        return stopped;
    }
}
