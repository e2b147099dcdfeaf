package sparkatlasbridge;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** For tests: 100 MB of reads and then a write, while the queues are busy. Prints what is passed on. */
public final class Flood {
    private static boolean hasRoom;

    public static void main(String[] arguments) {
        Reads reads = new Reads(() -> hasRoom, record -> System.out.println(record.forSpool()));
        String plan = String.join("", Collections.nCopies(1000, "x"));
        for (long number = 0; number < 100_000; number++) {
            Map<String, Object> fields = new LinkedHashMap<>();
            fields.put("time", number);
            fields.put("plan", plan + number / 2);
            reads.accept(Record.read(fields, number));
        }
        reads.accept(new Record(Collections.singletonMap("command", "write")));
        hasRoom = true;
        reads.release(false);
    }
}
