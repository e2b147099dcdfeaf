package sparkatlasbridge;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;

/**
 * Posts records to the collector in batches, from a thread of its own.
 *
 * <p>Each record goes to the spool too, which writes it only if no acknowledgement withdraws it in
 * time. So the spool never waits for this thread, which the network may hold for long.
 */
final class Poster implements Outlet {
    private static final long MAX_SIZE = 8 << 20;
    private static final long BATCH_SIZE = 1 << 20;
    // A post costs as much as recording a statement, so those that come in a row share one.
    private static final long BETWEEN_POSTS_MILLIS = 500;
    private static final long GRACE_MILLIS = 3000;
    private static final long FIRST_RETRY_MILLIS = 250;
    private static final long LAST_RETRY_MILLIS = 10_000;
    private static final int HEARTBEAT_SECONDS = 60;
    private static final int FAILURES_TO_BLAME_RECORDS = 3;
    private static final String MEANWHILE = " Lineage goes to the spool until it takes records again.";

    private static final class Waiting {
        final String line;
        final Spool.Entry copy;

        Waiting(String line, Spool.Entry copy) {
            this.line = line;
            this.copy = copy;
        }
    }

    private static final class Batch {
        final List<Waiting> records = new ArrayList<>();
        final List<Request> commands = new ArrayList<>();
        long size;
        String asks = ""; // the commands, as members of the header
    }

    private final Deque<Waiting> records = new ArrayDeque<>();
    private final List<Request> commands = new ArrayList<>();
    private final Options options;
    private final Collector collector;
    private final Leftovers leftovers;
    private final Header header;
    private final Spool spool;
    private final Console console;
    private final Thread thread;
    private boolean mayHaveLeftovers = true;
    private long size;
    private long batchSize = BATCH_SIZE;
    private long made;
    private long posted;
    // Until a bare header gets through, no record is sent, nor blamed for a failure.
    private boolean isAnswering;
    private boolean idle;
    private boolean heardEnd;
    private boolean stopped;
    private int failures; // of batches in a row
    private long retryMillis; // 0 unless the last post failed
    private Deadline nextPost = Deadline.in(0);
    private Deadline retryAfter = Deadline.in(0);
    private Deadline heartbeat = Deadline.in(0);

    Poster(SparkConf conf, Options options, Header header, Spool spool, Console console) {
        this.options = options;
        this.header = header;
        this.spool = spool;
        this.console = console;
        collector = new Collector(options, console);
        leftovers = new Leftovers(conf, options, header, spool, console);
        options.unknownKeys().forEach(key -> console.warn(key, key + " is not a setting. See docs/settings.md."));
        thread = Threads.start("poster", console, this::postForever);
    }

    @Override
    public synchronized void submit(Request request) {
        if (request.isRecord()) {
            add(request);
        } else if (request.name.equals("idle")) {
            idle = true;
            notifyAll();
        } else if (stopped || request.name.equals("status") && retryMillis > 0) {
            request.answer(null); // a program may ask in a loop, which must not hurry the retries
        } else {
            commands.add(request);
            notifyAll();
        }
    }

    private void add(Request record) {
        made++;
        idle = false;
        if (stopped || size > (record.isRead ? Reads.SHARE : MAX_SIZE)) {
            spool.takeOver(record);
            mayHaveLeftovers = true;
            return;
        }
        String line = collector.isPrivate() ? record.forWorker : record.forSpool;
        records.add(new Waiting(line, spool.add(record.forSpool, GRACE_MILLIS)));
        size += line.length();
        if (records.size() == 1 || size >= batchSize) {
            notifyAll();
        }
    }

    /** Past their share they go to the spool alone, which may have room all through an outage. */
    @Override
    public boolean hasRoomForReads() {
        return true;
    }

    @Override
    public synchronized void stop() {
        stopped = true;
        thread.interrupt();
        if (retryMillis == 0 && !records.isEmpty()) {
            console.warn("late", collector + " did not answer within spark.atlas.flushTimeout. The rest goes to the spool.");
        }
        records.clear();
        answerAll();
        if (posted > 0 && !heardEnd) {
            spool.requireEnd();
        }
    }

    @Override
    public synchronized long lost() {
        return spool.unsaved() - records.stream().filter(each -> !spool.isSaved(each.copy)).count();
    }

    @Override
    public synchronized String counts(String answer) {
        return "\"worker\":" + answer + ",\"posted\":" + posted + ",\"unposted\":" + records.size();
    }

    @Override
    public synchronized String summary(String answer) {
        String took = "collector took " + posted + (posted == 1 ? " record" : " records");
        if (answer == null) {
            return "the " + took + ".";
        }
        Map<String, Long> counts = Reply.numbers(answer);
        StringJoiner line = new StringJoiner(", ", "", ". The " + took);
        for (String name : "captured delivered skipped failed pending".split(" ")) {
            line.add(name + " " + counts.getOrDefault(name, 0L));
        }
        long unread = counts.getOrDefault("unread", 0L);
        return line + (counts.getOrDefault("pending", 0L) > 0 ? ", and delivers what is pending." : ".")
                + (unread > 0 ? " Unread statements, whose lineage is missing: " + unread + "." : "");
    }

    @Override
    public String advice(String folder) {
        return "The rest waits in " + folder + " for the collector, if that is its --spool"
                + (folder.contains("://") && !options.spool().isEmpty() ? "." : ", or else for this user's next job.");
    }

    private void postForever() throws InterruptedException {
        try {
            while (true) {
                post(awaitBatch());
            }
        } finally {
            synchronized (this) {
                stopped = true;
                answerAll();
            }
        }
    }

    private synchronized Batch awaitBatch() throws InterruptedException {
        for (Deadline turn = nextTurn(); stopped || !turn.passed(); turn = nextTurn()) {
            turn.await(this);
            if (stopped) {
                throw new InterruptedException();
            }
        }
        Batch batch = new Batch();
        if (!isAnswering) {
            return batch;
        }
        for (Waiting each : records) {
            if (batch.size > 0 && batch.size + each.line.length() > batchSize) {
                return batch; // commands go with the last of the records
            }
            batch.records.add(each);
            batch.size += each.line.length();
        }
        batch.commands.addAll(commands);
        batch.asks = (idle ? ",\"idle\":true" : "") + commands.stream().map(this::asked).distinct().collect(Collectors.joining());
        return batch;
    }

    private String asked(Request command) {
        return command.last ? ",\"end\":" + (command.sawAll ? made : 0) : ",\"" + command.name + "\":true";
    }

    /** Whoever waits for an answer gets one try at once, or after a pause that a busy collector asked for. */
    private Deadline nextTurn() {
        if (!commands.isEmpty()) {
            long pause = retryAfter.millisLeft();
            if (pause == 0 || isAnswering && commands.stream().allMatch(each -> each.deadline.millisLeft() > pause)) {
                return retryAfter;
            }
            answerAll();
        }
        if (retryMillis > 0) {
            return records.isEmpty() ? heartbeat.orLater(nextPost) : nextPost;
        }
        return size >= batchSize ? retryAfter : idle || !records.isEmpty() ? nextPost : heartbeat;
    }

    private void post(Batch batch) {
        Reply reply = new Reply(Reply.NONE, "", 0);
        String problem;
        try {
            StringBuilder body = new StringBuilder((int) batch.size + 4096);
            body.append(header.line("records", batch.records.size(), batch.asks + ",\"heartbeat\":" + HEARTBEAT_SECONDS)).append('\n');
            batch.records.forEach(each -> body.append(each.line).append('\n'));
            reply = collector.post(body.toString());
            problem = Problems.of(reply);
        } catch (IOException | GeneralSecurityException | RuntimeException error) {
            problem = Problems.of(error);
        }
        settle(batch, reply, problem);
    }

    private synchronized void settle(Batch batch, Reply reply, String problem) {
        if (stopped) {
            return; // the closing line has counted these as spooled, and a repeat does no harm
        }
        heartbeat = Deadline.in(HEARTBEAT_SECONDS * 1000L);
        if (problem == null) {
            acknowledge(batch, reply);
        } else if (!batch.records.isEmpty() && isAboutRecords(reply.status)) {
            narrowDown(batch, reply, problem);
        } else {
            backOff(reply, problem);
        }
    }

    private void acknowledge(Batch batch, Reply reply) {
        reply.warnings().forEach(warning -> console.warn(warning, warning));
        nextPost = Deadline.in(batch.records.isEmpty() ? 0 : BETWEEN_POSTS_MILLIS);
        idle &= !batch.asks.contains("idle");
        isAnswering = true;
        // A collector with a full disk may take bare headers, and no record.
        retryMillis = batch.records.isEmpty() && !records.isEmpty() ? retryMillis : 0;
        if (!batch.records.isEmpty()) {
            failures = 0;
            batchSize = Math.min(batchSize + batchSize / 4, BATCH_SIZE);
            posted += batch.records.size();
            remove(batch);
            spool.withdraw(batch.records.stream().map(each -> each.copy).collect(Collectors.toList()));
        }
        // Not before, or a file's records would overtake the same ones with their SQL text.
        if (mayHaveLeftovers && records.isEmpty() && commands.stream().noneMatch(each -> each.last)) {
            mayHaveLeftovers = !leftovers.start();
        }
        for (Request command : batch.commands) {
            heardEnd |= command.last;
            commands.remove(command);
            command.answer(reply.counts());
        }
    }

    /** A proxy may drop the connection of a body that is too large, or fail on it, with no word of why. */
    private boolean isAboutRecords(int status) {
        return status == 400 || status == 413
                || (status == Reply.NONE || status == 500) && ++failures >= FAILURES_TO_BLAME_RECORDS;
    }

    /** Halves the batch until the record that is refused stands alone, so that it holds up no other. */
    private void narrowDown(Batch batch, Reply reply, String problem) {
        isAnswering = reply.status == 413; // else the fault may be the header's, which a bare one shows
        nextPost = Deadline.in(0);
        retryMillis = 0;
        if (batch.records.size() > 1) {
            batchSize = batch.size / 2;
        } else {
            console.warn("record", collector + " " + problem + ". That statement goes to the spool.");
            failures = 0;
            remove(batch);
        }
    }

    private void backOff(Reply reply, String problem) {
        boolean onlyBusy = reply.status == 429;
        retryMillis = Math.min(Math.max(2 * retryMillis, FIRST_RETRY_MILLIS), LAST_RETRY_MILLIS);
        // At random, or a site's drivers would all come back at once.
        long pause = Math.max(reply.retryAfterMillis, ThreadLocalRandom.current().nextLong(retryMillis / 2, retryMillis));
        nextPost = Deadline.in(pause);
        isAnswering = onlyBusy;
        if (onlyBusy || reply.retryAfterMillis > 0) {
            retryAfter = nextPost;
        }
        if (!onlyBusy || retryMillis == LAST_RETRY_MILLIS) {
            console.warn("collector " + (reply.status == Reply.NONE ? problem : reply.status), collector + " " + problem + "." + MEANWHILE);
        }
        if (!onlyBusy) {
            answerAll();
        }
    }

    private void remove(Batch batch) {
        batch.records.forEach(each -> records.remove());
        size -= batch.size;
    }

    private void answerAll() {
        commands.forEach(command -> command.answer(null));
        commands.clear();
    }
}
