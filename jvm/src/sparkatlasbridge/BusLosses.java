package sparkatlasbridge;

/** Spark drops events when any listener of a queue is slow, and tells only its metrics. */
final class BusLosses {
    static final long UNKNOWN = -1;

    private BusLosses() {}

    /** How many events the queue that we listen on has dropped. */
    static long count() {
        Object counters = Reflect.get(Running.context(), "listenerBus", "metrics", "metricRegistry", "getCounters");
        Object count = Reflect.get(Reflect.map(counters).get("queue.shared.numDroppedEvents"), "getCount");
        return count instanceof Long ? (Long) count : UNKNOWN;
    }
}
