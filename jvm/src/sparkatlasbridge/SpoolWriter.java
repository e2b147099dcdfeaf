package sparkatlasbridge;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.apache.spark.SparkConf;

/**
 * Writes the files that capture/spool.py reads, into the first folder that takes them. A file never
 * changes once it has its name, so `flush` can delete just what it has read.
 */
final class SpoolWriter {
    static final String ADVICE = "Set spark.atlas.spool to a folder that the job can write to.";
    private static final int FORMAT = 1;

    private final SparkConf conf;
    private final Options options;
    private final Console console;
    private final String uniqueName = UUID.randomUUID().toString();
    private int files;
    private String temporaryFolder;
    private volatile String recordsFolder;
    private volatile String undeliveredFolder;
    private String undeliveredFile;

    SpoolWriter(SparkConf conf, Options options, Console console) {
        this.conf = conf;
        this.options = options;
        this.console = console;
    }

    String folderInUse() {
        return recordsFolder != null ? recordsFolder : undeliveredFolder;
    }

    /** {@code end} is null but for the application's last file. */
    void addRecords(List<String> records, Long end) throws IOException {
        recordsFolder = write(nextName(), "records", records, end == null ? "" : ",\"end\":" + end);
    }

    void replaceUndelivered(List<String> lines) throws IOException {
        String oldFolder = undeliveredFolder;
        String oldFile = undeliveredFile;
        String name = nextName();
        undeliveredFolder = lines.isEmpty() ? null : write(name, "changes", lines, "");
        undeliveredFile = name;
        if (oldFolder != null) {
            try (SpoolFolder folder = SpoolFolder.at(oldFolder, conf)) {
                folder.delete(oldFile);
            }
        }
    }

    /** Names sort in the order of writing. */
    private String nextName() {
        long now = System.currentTimeMillis();
        return String.format(Locale.ROOT, "%013d-%s-%06d.jsonl", now, uniqueName, files++);
    }

    private String write(String name, String kind, List<String> lines, String more) throws IOException {
        String header =
                "{\"format\":" + FORMAT + ",\"kind\":\"" + kind + "\",\"lines\":" + lines.size() + more
                        + ",\"application\":" + options.forSpool() + "}";
        String failure = null;
        List<Callable<SpoolFolder>> choices =
                Arrays.asList(this::chosenFolder, this::besideStore, this::temporaryFolder);
        for (Callable<SpoolFolder> choice : choices) {
            try (SpoolFolder folder = choice.call()) {
                folder.write(name, header, lines);
                if (failure != null) {
                    console.warn("elsewhere", failure + folder + " on the driver is used. " + ADVICE);
                }
                return folder.toString();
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
        if (temporaryFolder == null) {
            temporaryFolder = Files.createTempDirectory("spark-atlas-bridge-spool-").toString();
        }
        return SpoolFolder.at(temporaryFolder, conf);
    }
}
