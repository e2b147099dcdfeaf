package sparkatlasbridge;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.spark.SparkConf;

/**
 * Writes the files that runtime/spool.py reads, into the first folder that takes them. A file never
 * changes once it has its name, so `flush` can delete just what it has read.
 */
final class SpoolWriter {
    static final String ADVICE = "Set spark.atlas.spool to a folder that the job can write to.";
    private static final int FORMAT = 2;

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
    private final String uniqueName = UUID.randomUUID().toString();
    // Opening a file system reads Hadoop's settings and logs in, so each choice stays open.
    private final Map<Integer, SpoolFolder> opened = new HashMap<>();
    private final Deque<Written> changes = new ConcurrentLinkedDeque<>();
    private int files;
    private volatile String recordsFolder;

    SpoolWriter(SparkConf conf, Options options, Console console) {
        this.conf = conf;
        this.options = options;
        this.console = console;
    }

    String folderInUse() {
        Written last = changes.peekLast();
        return recordsFolder != null || last == null ? recordsFolder : last.folder.toString();
    }

    /** {@code end} is null but for the application's last file. */
    void addRecords(List<String> records, Long end) throws IOException {
        recordsFolder = write("records", records, end == null ? "" : ",\"end\":" + end).folder.toString();
    }

    Written addChanges(List<String> lines) throws IOException {
        Written file = write("changes", lines, "");
        changes.add(file);
        return file;
    }

    void deleteChanges(Written file) throws IOException {
        file.folder.delete(file.name);
        changes.remove(file);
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

    /** By these, `flush` on the same machine knows that the job has died: see store/liveness.py. */
    private static String thisProcess() {
        try {
            String boot = Files.readAllLines(Paths.get("/proc/sys/kernel/random/boot_id")).get(0);
            String machine = boot + " " + Files.readSymbolicLink(Paths.get("/proc/self/ns/pid"));
            return ",\"machine\":" + Json.quote(machine)
                    + ",\"pid\":" + Files.readSymbolicLink(Paths.get("/proc/self"));
        } catch (IOException notLinux) {
            return "";
        }
    }

    /** Names sort in the order of writing. */
    private String nextName() {
        long now = System.currentTimeMillis();
        return String.format(Locale.ROOT, "%013d-%s-%06d.jsonl", now, uniqueName, files++);
    }

    private Written write(String kind, List<String> lines, String more) throws IOException {
        String name = nextName();
        String header =
                "{\"format\":" + FORMAT + ",\"kind\":\"" + kind + "\",\"lines\":" + lines.size() + more
                        + thisProcess() + ",\"application\":" + options.forSpool() + "}";
        String failure = null;
        List<Callable<SpoolFolder>> choices =
                Arrays.asList(this::chosenFolder, this::besideStore, this::temporaryFolder);
        for (int choice = 0; choice < choices.size(); choice++) {
            try {
                if (!opened.containsKey(choice)) {
                    opened.put(choice, choices.get(choice).call());
                }
                SpoolFolder folder = opened.get(choice);
                folder.write(name, header, lines);
                if (failure != null) {
                    console.warn("elsewhere", failure + folder + " on the driver is used. " + ADVICE);
                }
                return new Written(folder, name);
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
