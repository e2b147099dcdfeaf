package sparkatlasbridge;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A walked plan, already as text so that keeping it pins no plan, RDD or session. */
final class Snapshot extends Json.TwoForms {
    final String id;
    /** The plans behind this one's checkpoints and batches, each after those that it reads. */
    final List<Snapshot> origins;
    /** When the rows that it stands for may first have been read; null if no execution tells. */
    Long readsSince;
    private final String forWorker;
    private final String forSpool;

    Snapshot(String id, Map<String, Object> plan, Collection<Snapshot> read) {
        this.id = id;
        String[] forms = Json.bothForms(plan);
        forWorker = forms[0];
        forSpool = forms[1];
        Set<Snapshot> all = new LinkedHashSet<>();
        for (Snapshot origin : read) {
            all.addAll(origin.origins);
            all.add(origin);
        }
        origins = new ArrayList<>(all);
    }

    /** In characters, with the origins. */
    long size() {
        return forWorker.length() + origins.stream().mapToLong(origin -> origin.forWorker.length()).sum();
    }

    /** Equal for the same write in every batch of a stream, as partitions' values are masked. */
    String signature() {
        return forSpool.replaceAll("\"createTime\":\"\\d+\"", "");
    }

    @Override
    void write(StringBuilder out, boolean confidential) {
        out.append(confidential ? forWorker : forSpool);
    }
}
