package sparkatlasbridge;

/** Where records go: to a worker or to the collector. What neither takes is left in the spool. */
interface Outlet {
    /** Never waits. */
    void submit(Request request);

    boolean hasRoomForReads();

    /** Hands all that is left to the spool, and takes no more. */
    void stop() throws InterruptedException;

    /** How many records are neither taken, saved nor on their way. */
    long lost();

    /** Its own counts as members of a JSON object. {@code answer} is a command's, or null. */
    String counts(String answer);

    /** The start of the closing line. */
    String summary(String answer);

    /** The end of that line, if the spool holds some of the lineage. */
    String advice(String folder);
}
