package sparkatlasbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.SparkConf;

/**
 * Lends a remote spool to `flush`, which runs this under spark-submit for the site's Hadoop set-up.
 *
 * <p>It reads the spool's address (empty for the default), copies the files to a local folder,
 * prints "@copied" with whether the folder exists and its name, waits for another line, and deletes
 * each original whose copy is gone.
 */
public final class SpoolTool {
    private SpoolTool() {}

    public static void main(String[] arguments) {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (SpoolFolder folder = open(input.readLine())) {
            Path copies = Paths.get(arguments[0]);
            List<String> copied = folder == null ? new ArrayList<>() : copy(folder, copies);
            String state = folder != null && folder.exists() ? "present " : "absent ";
            System.out.println("@copied " + state + (folder == null ? "" : folder));
            if (input.readLine() == null) {
                return; // `flush` died, and its copies with it
            }
            for (String name : copied) {
                if (!Files.exists(copies.resolve(name))) {
                    folder.delete(name);
                }
            }
            System.out.println("@deleted");
        } catch (Exception | LinkageError error) {
            System.out.println("@failed " + SpoolFolder.explain(error));
        }
    }

    private static SpoolFolder open(String address) throws IOException {
        SparkConf conf = new SparkConf();
        return address.isEmpty() ? SpoolFolder.inClusterHome(conf) : SpoolFolder.at(address, conf);
    }

    private static List<String> copy(SpoolFolder folder, Path copies) throws IOException {
        List<String> copied = new ArrayList<>();
        for (String name : folder.names()) {
            if (!name.endsWith(".jsonl")) {
                continue;
            }
            try (InputStream original = folder.open(name)) {
                Files.copy(original, copies.resolve(name));
                copied.add(name);
            } catch (FileNotFoundException taken) {
                Files.deleteIfExists(copies.resolve(name)); // by another flush, or replaced by its job
            } catch (IOException error) {
                Files.deleteIfExists(copies.resolve(name));
                System.out.println("@unread " + name + ": " + SpoolFolder.explain(error));
            }
        }
        return copied;
    }
}
