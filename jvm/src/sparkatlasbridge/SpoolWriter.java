package sparkatlasbridge;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.spark.SparkConf;

/**
 * Writes the files that runtime/spool.py reads, into the first folder that takes them. A file never
 * changes once it has its name, so `flush` can delete just what it has read.
 */
final class SpoolWriter {
    static final String ADVICE = "Set spark.atlas.spool to a folder that the job can write to.";

    /** Where a file was put. */
    static final class Written {
        final SpoolFolder folder;
        final String name;

        Written(SpoolFolder folder, String name) {
            this.folder = folder;
            this.name = name;
        }
    }

    private final SparkConf conf;
    private final Options options;
    private final Console console;
    private final Header header;
    // Opening a file system reads Hadoop's settings and logs in, so each choice stays open.
    private final Map<Integer, SpoolFolder> opened = new HashMap<>();
    private final Deque<Written> present = new ConcurrentLinkedDeque<>();
    private int files;

    SpoolWriter(SparkConf conf, Options options, Header header, Console console) {
        this.conf = conf;
        this.options = options;
        this.header = header;
        this.console = console;
    }

    String folderInUse() {
        Written last = present.peekLast();
        return last == null ? null : last.folder.toString();
    }

    /** {@code end} is null but for the application's last file. */
    Written addRecords(List<String> records, Long end) throws IOException {
        return write("records", records, end == null ? "" : ",\"end\":" + end);
    }

    Written addChanges(List<String> lines) throws IOException {
        return write("changes", lines, "");
    }

    void delete(Written file) throws IOException {
        file.folder.delete(file.name);
        present.remove(file);
    }

    void close() {
        for (SpoolFolder folder : opened.values()) {
            try {
                folder.close();
            } catch (IOException harmless) {
                // Each file was closed when it was written.
            }
        }
    }

    /** Names sort in the order of writing. */
    private String nextName() {
        long now = System.currentTimeMillis();
        return String.format(Locale.ROOT, "%013d-%s-%06d.jsonl", now, header.sender, files++);
    }

    private Written write(String kind, List<String> lines, String more) throws IOException {
        String name = nextName();
        String first = header.line(kind, lines.size(), more);
        String failure = null;
        List<Callable<SpoolFolder>> choices =
                Arrays.asList(this::chosenFolder, this::besideStore, this::temporaryFolder);
        for (int choice = 0; choice < choices.size(); choice++) {
            try {
                if (!opened.containsKey(choice)) {
                    opened.put(choice, choices.get(choice).call());
                }
                SpoolFolder folder = opened.get(choice);
                folder.write(name, first, lines);
                if (failure != null) {
                    console.warn("elsewhere", failure + folder + " on the driver is used. " + ADVICE);
                }
                Written file = new Written(folder, name);
                present.add(file);
                return file;
            } catch (Exception | LinkageError error) { // such as a connector without its SDK
                if (failure == null) {
                    failure = "Cannot write the spool (" + SpoolFolder.explain(error) + "), so ";
                }
            }
        }
        console.warn("nowhere", failure + "lineage may be lost. " + ADVICE);
        throw new IOException(failure);
    }

    private SpoolFolder chosenFolder() throws IOException {
        if (!options.spool().isEmpty()) {
            return SpoolFolder.at(options.spool(), conf);
        }
        SpoolFolder home = SpoolFolder.inClusterHome(conf);
        if (home == null && conf.get("spark.kubernetes.submitInDriver", "").equals("true")) {
            console.warn(
                    "pod",
                    "Undelivered lineage is spooled on the driver pod's disk, and ends with it. Set "
                            + "spark.atlas.spool to an object store or a volume.");
        }
        return home != null ? home : besideStore();
    }

    private SpoolFolder besideStore() throws IOException {
        return SpoolFolder.at(options.spoolBesideStore(), conf);
    }

    private SpoolFolder temporaryFolder() throws IOException {
        return SpoolFolder.at(Files.createTempDirectory("spark-atlas-bridge-spool-").toString(), conf);
    }
}
