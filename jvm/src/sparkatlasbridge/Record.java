package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What one statement did, as JSON. It holds on to none of Spark's objects. */
final class Record {
    /** Equal for reads that differ only in their time and literals. Null if it is no read. */
    String query;
    /** Of a read: the number and the time of each execution that it stands for. */
    List<List<Object>> runs;
    private final Map<String, Object> fields;

    Record(Map<String, Object> fields) {
        this.fields = fields;
    }

    /** A query that wrote nothing. {@code number} tells it from the application's others. */
    static Record read(Map<String, Object> fields, Object number) {
        Record record = new Record(fields);
        Object time = fields.remove("time");
        record.query = record.forWorker();
        record.runs = new ArrayList<>();
        record.runs.add(Arrays.asList(number, time));
        fields.put("time", time);
        fields.put("runs", record.runs);
        return record;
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
