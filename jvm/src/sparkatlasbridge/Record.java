package sparkatlasbridge;

import java.util.LinkedHashMap;
import java.util.Map;

/** What one statement did, as JSON. It holds on to none of Spark's objects. */
final class Record {
    private final Map<String, Object> fields;

    Record(Map<String, Object> fields) {
        this.fields = fields;
    }

    /** In place of statements that may have changed data, and of which nothing is known. */
    static Record unread(String reason) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("time", System.currentTimeMillis());
        fields.put("unread", reason);
        return new Record(fields);
    }

    /** By its number, a record that arrives twice is known. */
    void number(long sequence) {
        fields.put("seq", sequence);
    }

    /** With the SQL text, which the worker masks before anything leaves memory. */
    String forWorker() {
        return Json.of(fields, true);
    }

    /** Without SQL text, comments or the names of intermediate columns: fit for a file. */
    String forSpool() {
        return Json.of(fields, false);
    }
}
