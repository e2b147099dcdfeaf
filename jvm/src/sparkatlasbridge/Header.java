package sparkatlasbridge;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.UUID;
import java.util.function.LongSupplier;

/** The first line of a spool file and of a post, as docs/records.md describes it. It holds no secret. */
final class Header {
    private static final int FORMAT = 2;

    /** Attempts on YARN share an application's id, and so do listeners that are attached in turn. */
    final String sender = UUID.randomUUID().toString();

    private final Options options;
    private final LongSupplier lost;
    private volatile String constant;

    Header(Options options, LongSupplier lost) {
        this.options = options;
        this.lost = lost;
    }

    /** {@code more} is further members, each after a comma. */
    String line(String kind, int lines, String more) throws IOException {
        if (constant == null) {
            constant = ",\"sender\":\"" + sender + "\",\"jar\":" + Json.quote(options.jarVersion())
                    + collector() + thisProcess() + ",\"application\":" + options.forSpool();
        }
        return "{\"format\":" + FORMAT + ",\"kind\":\"" + kind + "\",\"lines\":" + lines + more
                + ",\"lost\":" + lost.getAsLong() + constant + "}";
    }

    /** The member that names the job's collector, if it has one. */
    String collector() {
        String address = Collector.base(options.collector());
        return address == null ? "" : ",\"collector\":" + Json.quote(address);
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
}
