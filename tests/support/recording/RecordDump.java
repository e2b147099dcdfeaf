package sparkatlasbridge;

import java.io.FileWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.lang.management.ManagementFactory;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;

/** For tests: appends both forms of every record to a file, with the CPU time that it took. */
public final class RecordDump extends SparkListener {
    private final Recorder recorder;
    private final EventFilter filter = new EventFilter();
    private final String file;

    public RecordDump(SparkConf conf) {
        recorder = new Recorder(conf);
        file = conf.get("spark.test.records", "records.jsonl");
    }

    @Override
    public void onJobStart(SparkListenerJobStart start) {
        onOtherEvent(start);
    }

    @Override
    public void onJobEnd(SparkListenerJobEnd end) {
        onOtherEvent(end);
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
        Object picked = filter.pick(event);
        if (picked == null) {
            return;
        }
        try (Writer out = new FileWriter(file, true)) {
            try {
                long start = cpu();
                List<Record> records = recorder.record(picked);
                for (Record record : records) {
                    String worker = record.forWorker();
                    long spent = cpu() - start;
                    out.write("{\"cpu\":" + spent / 1e9 + ",\"worker\":" + worker + ",\"spool\":" + record.forSpool() + "}\n");
                }
            } catch (RuntimeException e) {
                out.write("{\"error\":" + Json.quote(e + " at " + e.getStackTrace()[0]) + "}\n");
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static long cpu() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }
}
