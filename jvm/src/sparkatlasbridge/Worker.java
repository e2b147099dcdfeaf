package sparkatlasbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.URISyntaxException;
import java.net.URL;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** One Python process, and our end of the conversation that runtime/channel.py describes. */
final class Worker {
    private static final long HEALTHY_MILLIS = 30_000;
    private static final long LAST_WORDS_MILLIS = 2000;
    private static final long KILL_MILLIS = 50;

    private final Backlog backlog;
    private final Spool spool;
    private final Kerberos kerberos;
    private final Console console;
    private final Process process;
    private final Thread writer;
    private final Thread reader;
    private final Deadline provenHealthy = Deadline.in(HEALTHY_MILLIS);
    private volatile boolean ready;
    private volatile boolean answered;
    private volatile boolean finished;
    private volatile String lastOutput;
    private boolean reaped;

    Worker(String python, String application, Backlog backlog, Spool spool, Kerberos kerberos, Console console)
            throws IOException, URISyntaxException {
        this.backlog = backlog;
        this.spool = spool;
        this.kerberos = kerberos;
        this.console = console;
        URL jar = Worker.class.getProtectionDomain().getCodeSource().getLocation();
        String program = new File(new File(jar.toURI()), "python").getPath();
        // -I: the job's PYTHONPATH and working directory must not replace our modules.
        process = new ProcessBuilder(python, "-I", program).redirectErrorStream(true).start();
        writer = Threads.start("writer", console, () -> write(application));
        reader = Threads.start("reader", console, this::read);
    }

    boolean wasReady() {
        return ready;
    }

    boolean madeProgress() {
        return answered || (ready && provenHealthy.passed());
    }

    boolean finished() {
        return finished;
    }

    /** Why it could not start, in its own words. */
    String lastOutput(String ifSilent) {
        return lastOutput == null ? ifSilent : lastOutput;
    }

    boolean endsWithin(long nanos) throws InterruptedException {
        return process.waitFor(nanos, TimeUnit.NANOSECONDS);
    }

    void kill() throws InterruptedException {
        // After the signal this closes the pipes, which can wait for a write that is under way.
        Threads.start("killer", console, process::destroyForcibly).join(KILL_MILLIS);
    }

    /** Once the process has ended: takes its last answers, and returns its exit status. */
    int reap() throws InterruptedException {
        writer.interrupt();
        reader.join(LAST_WORDS_MILLIS);
        synchronized (this) {
            reaped = true;
        }
        return process.exitValue();
    }

    private void write(String application) throws InterruptedException {
        try (OutputStream input = process.getOutputStream()) {
            for (String line = application; ; line = backlog.awaitNextToSend().line(spool.isUnused())) {
                say(input, line);
            }
        } catch (IOException ended) {
            // The supervisor sees the process end, and sends the rest again.
        }
    }

    private static void say(OutputStream input, String line) throws IOException {
        synchronized (input) {
            input.write(line.getBytes(UTF_8));
            input.write('\n');
            input.flush();
        }
    }

    /** Past the backlog, whose last request may be the close that waits for this token. */
    private void giveToken(String number, String host) {
        String answer;
        try {
            answer = "granted " + kerberos.token(host);
        } catch (Exception | LinkageError error) {
            answer = "denied " + error.toString().replaceAll("\\s+", " ");
        }
        try {
            say(process.getOutputStream(), "token " + number + " " + answer);
        } catch (IOException ended) {
            // Its successor asks again.
        }
    }

    private void read() {
        try (BufferedReader output =
                new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
            for (String line = output.readLine(); line != null; line = output.readLine()) {
                // The closing mark is missing from a line that was cut short by the worker's death.
                if (line.startsWith("@") && line.endsWith(" @")) {
                    String[] parts = line.substring(1, line.length() - 1).split(" ", 2);
                    handle(parts[0], parts[1].trim());
                } else if (!ready && !line.trim().isEmpty()) {
                    lastOutput = line.trim();
                }
            }
        } catch (IOException ended) {
            // As for the writer.
        }
    }

    private synchronized void handle(String kind, String text) {
        if (reaped) {
            return;
        }
        if (kind.equals("ready")) {
            ready = true;
        } else if (kind.equals("warn")) {
            console.warn(text, text);
        } else if (kind.equals("token")) {
            String[] numberAndHost = text.split(" ", 2);
            // On a thread of its own, as the KDC may be slow.
            Threads.start("kerberos", console, () -> giveToken(numberAndHost[0], numberAndHost[1]));
        } else if (kind.equals("undelivered")) {
            List<String> fields = Arrays.asList(text.split("\t"));
            String[] keptAndGrace = fields.get(0).split(" ");
            spool.replaceUndelivered(
                    Integer.parseInt(keptAndGrace[0]),
                    fields.subList(1, fields.size()),
                    Long.parseLong(keptAndGrace[1]));
        } else {
            settle(backlog.takeAnswered(), kind.equals("done"), text);
        }
    }

    private void settle(Request request, boolean done, String text) {
        if (request == null) {
            return;
        }
        answered = true;
        finished = request.last;
        if (done) {
            request.answer(text);
        } else {
            spool.takeOver(request);
        }
    }
}
