package sparkatlasbridge;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** The requests that no worker has answered yet, oldest first. */
final class Backlog {
    private static final long MAX_SIZE = 16 << 20;

    private final Deque<Request> sent = new ArrayDeque<>();
    private final Deque<Request> unsent = new ArrayDeque<>();
    private long size;
    private long lastProgress;
    private boolean closed;

    /** False if there is no room. One record always fits, however large. */
    synchronized boolean add(Request request) {
        if (closed || (request.isRecord() && size > MAX_SIZE)) {
            return false;
        }
        size += request.size;
        unsent.add(request);
        notifyAll();
        return true;
    }

    synchronized long size() {
        return size;
    }

    synchronized Request awaitNextToSend() throws InterruptedException {
        while (unsent.isEmpty()) {
            wait();
        }
        if (Thread.interrupted()) {
            throw new InterruptedException(); // the request is for the next worker
        }
        if (sent.isEmpty()) {
            lastProgress = System.nanoTime();
        }
        sent.add(unsent.remove());
        return sent.getLast();
    }

    /** Removes the request that an answer is for; null if it was given up meanwhile. */
    synchronized Request takeAnswered() {
        Request request = sent.poll();
        size -= request == null ? 0 : request.size;
        lastProgress = System.nanoTime();
        return request;
    }

    /** How long the worker has spent on one record. Commands have deadlines of their own. */
    synchronized long nanosOnOneRecord() {
        return sent.isEmpty() || !sent.getFirst().isRecord() ? 0 : System.nanoTime() - lastProgress;
    }

    synchronized void sendAgain() {
        while (!sent.isEmpty()) {
            unsent.addFirst(sent.removeLast());
        }
    }

    synchronized List<Request> takeSentRecords() {
        List<Request> taken = new ArrayList<>(sent);
        taken.removeIf(request -> !request.isRecord());
        sent.removeIf(Request::isRecord);
        taken.forEach(request -> size -= request.size);
        return taken;
    }

    /** Takes all that is left, and accepts no more. */
    synchronized List<Request> close() {
        closed = true;
        sendAgain();
        List<Request> taken = new ArrayList<>(unsent);
        unsent.clear();
        size = 0;
        return taken;
    }
}
