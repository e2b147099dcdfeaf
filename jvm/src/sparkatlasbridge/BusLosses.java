package sparkatlasbridge;

/** Spark drops events when any listener of a queue is slow, and tells only its metrics. */
final class BusLosses {
    static final long UNKNOWN = -1;

    private BusLosses() {}

    /** How many events the queue that we listen on has dropped. */
    static long count() {
        try {
            Object contexts = Class.forName("org.apache.spark.SparkContext$").getField("MODULE$").get(null);
            Object bus = Reflect.get(contexts, "getActive", "listenerBus");
            Object counters = Reflect.get(bus, "metrics", "metricRegistry", "getCounters");
            Object count = Reflect.get(Reflect.map(counters).get("queue.shared.numDroppedEvents"), "getCount");
            return count instanceof Long ? (Long) count : UNKNOWN;
        } catch (ReflectiveOperationException unknown) {
            return UNKNOWN;
        }
    }
}
