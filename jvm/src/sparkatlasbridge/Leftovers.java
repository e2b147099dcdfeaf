package sparkatlasbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.security.GeneralSecurityException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.spark.SparkConf;

/**
 * Posts the files of a spool that the collector cannot be expected to drain: one in the user's home, or
 * on the driver's own disk. Earlier jobs left them, or this one had no room for them in memory. A file
 * of records is a post's body as it stands.
 */
final class Leftovers {
    private static final int LARGEST_FILE = 16 << 20; // that a collector takes
    private static final long SAVING_MILLIS = 60_000;

    private final SparkConf conf;
    private final Options options;
    private final Header header;
    private final Spool spool;
    private final Console console;
    private final Collector collector;
    private Thread thread;

    Leftovers(SparkConf conf, Options options, Header header, Spool spool, Console console) {
        this.conf = conf;
        this.options = options;
        this.header = header;
        this.spool = spool;
        this.console = console;
        collector = new Collector(options, console);
    }

    /** On a thread of its own, as a file system may hang. False if the last turn is still under way. */
    boolean start() {
        if (thread != null && thread.isAlive()) {
            return false;
        }
        thread = Threads.start("leftovers", console, this::post);
        return true;
    }

    private void post() throws InterruptedException {
        spool.awaitWriting(Deadline.in(SAVING_MILLIS));
        if (options.spool().isEmpty()) {
            post(() -> SpoolFolder.inClusterHome(conf));
        }
        for (String path : new String[] {options.spool(), options.spoolBesideStore()}) {
            String[] names = new File(path).list(); // null for a URI
            if (names != null && names.length > 0) {
                post(() -> SpoolFolder.at(path, conf));
            }
        }
    }

    private void post(Callable<SpoolFolder> opening) {
        try (SpoolFolder folder = opening.call()) {
            List<String> names = folder == null ? Collections.emptyList() : folder.names();
            Collections.sort(names); // the order of writing
            for (String name : names) {
                if (name.endsWith(".jsonl") && !post(folder, name)) {
                    return;
                }
            }
        } catch (Exception | LinkageError error) {
            // The files stay for the next job. This job reports a spool or a collector that fails it.
        }
    }

    /** False if the collector takes no more for now. */
    private boolean post(SpoolFolder folder, String name) throws IOException, GeneralSecurityException {
        String body = read(folder, name);
        Reply reply = body == null ? null : collector.post(body);
        if (reply != null && reply.isReceipt()) {
            folder.delete(name);
        }
        return reply == null || reply.isReceipt() || reply.status == 400 || reply.status == 413;
    }

    /** Null unless it holds records for this same collector. */
    private String read(SpoolFolder folder, String name) {
        try (BufferedReader file = new BufferedReader(new InputStreamReader(folder.open(name), UTF_8))) {
            String line = file.readLine();
            if (line == null || !line.contains("\"kind\":\"records\"") || !line.contains(header.collector())) {
                return null;
            }
            StringBuilder body = new StringBuilder();
            for (; line != null && body.length() <= LARGEST_FILE; line = file.readLine()) {
                body.append(line).append('\n');
            }
            return body.length() <= LARGEST_FILE ? body.toString() : null;
        } catch (IOException takenOrPrivate) {
            return null;
        }
    }
}
