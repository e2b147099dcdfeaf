package sparkatlasbridge;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Stands between the recorder and the queues, so that no flood of reads takes the room of a write.
 *
 * <p>A dashboard repeats its queries, and with literals left out they have one plan. The first goes
 * on at once, and its repeats follow in one record. While the queues are busy, all reads wait here.
 * Past a limit only their number is kept, so that no answer takes them for absent.
 */
final class Reads {
    /** Of each queue, in characters. The rest is always there for writes. */
    static final long SHARE = 2 << 20;

    private static final long FOLD_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final int MAX_RECENT = 1000;
    /** In characters of JSON. */
    private static final long MAX_SIZE = 2 << 20;
    private static final int SIZE_OF_A_RUN = 100;

    private final Map<Integer, Long> passedAt = new Recent<>(MAX_RECENT);
    private final Map<String, Record> held = new LinkedHashMap<>();
    private final BooleanSupplier hasRoom;
    private final Consumer<Record> next;
    private long size;
    private long dueAt;
    private long shed;
    private Object lastShed;

    Reads(BooleanSupplier hasRoom, Consumer<Record> next) {
        this.hasRoom = hasRoom;
        this.next = next;
    }

    /** Takes any record. What is no read goes straight on. */
    void accept(Record record) {
        if (record.query == null) {
            next.accept(record);
            return;
        }
        Long passed = passedAt.get(record.query.hashCode());
        if ((passed == null || System.nanoTime() - passed > FOLD_NANOS) && hasRoom.getAsBoolean()) {
            pass(record);
        } else {
            hold(record);
        }
    }

    boolean isHolding() {
        return !held.isEmpty() || shed > 0;
    }

    void releaseIfDue() {
        if (isHolding() && System.nanoTime() - dueAt >= 0) {
            release(false);
        }
    }

    /** As far as there is room; or all, once no write can come after them. */
    void release(boolean ended) {
        for (Iterator<Record> each = held.values().iterator(); each.hasNext() && (ended || hasRoom.getAsBoolean()); ) {
            Record record = each.next();
            each.remove();
            size -= record.query.length() + SIZE_OF_A_RUN * record.runs.size();
            pass(record);
        }
        if (shed > 0 && (ended || hasRoom.getAsBoolean())) {
            Map<String, Object> fields = new LinkedHashMap<>();
            fields.put("time", lastShed);
            fields.put("shedReads", shed);
            shed = 0;
            next.accept(new Record(fields));
        }
    }

    private void pass(Record record) {
        passedAt.put(record.query.hashCode(), System.nanoTime());
        next.accept(record);
    }

    private void hold(Record record) {
        dueAt = isHolding() ? dueAt : System.nanoTime() + FOLD_NANOS;
        Record same = held.get(record.query);
        long more = SIZE_OF_A_RUN + (same == null ? record.query.length() : 0);
        if (size + more > MAX_SIZE) {
            release(false);
            same = held.get(record.query);
            more = SIZE_OF_A_RUN + (same == null ? record.query.length() : 0);
        }
        if (size + more <= MAX_SIZE) {
            size += more;
            if (same == null) {
                held.put(record.query, record);
            } else {
                same.runs.addAll(record.runs);
            }
        } else if (hasRoom.getAsBoolean()) { // its plan alone is over the limit
            pass(record);
        } else {
            shed++;
            lastShed = record.runs.get(0).get(1);
        }
    }
}
