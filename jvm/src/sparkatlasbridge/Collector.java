package sparkatlasbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.MalformedURLException;
import java.net.Proxy;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Paths;
import java.security.GeneralSecurityException;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/** The collector's address, and one post to it. */
final class Collector {
    /** A mistake in the settings. Its message is fit for users. */
    @SuppressWarnings("serial")
    static final class Misconfigured extends IOException {
        Misconfigured(String message) {
            super(message);
        }
    }

    private static final String PATH = "/api/v1/records";
    private static final int CONNECT_MILLIS = 2000;
    private static final int COMPRESS_FROM = 256 << 10;
    private static final int LONGEST_REPLY = 64 << 10;
    private static final long LONGEST_RETRY_SECONDS = 600;
    private static final Pattern ADDRESS = Pattern.compile("(?i)https?://[^/@?#\\s]+[^@?#\\s]*");
    // Not any name that resolves so, as it may resolve otherwise when we connect.
    private static final Pattern LOOPBACK = Pattern.compile("(?i)localhost|127(\\.(25[0-5]|2[0-4]\\d|1?\\d?\\d)){3}|\\[::1]");
    private static final Pattern FIT_FOR_A_HEADER = Pattern.compile("[!-~]*");

    private final Options options;
    private final Console console;
    private final URL url; // null if malformed
    private final boolean isLoopback;
    private final String givenToken;
    private final String tokenFile;
    private final int replyMillis;
    private SSLSocketFactory sockets;

    Collector(Options options, Console console) {
        this.options = options;
        this.console = console;
        url = parse(options.collector());
        isLoopback = url != null && LOOPBACK.matcher(url.getHost()).matches();
        givenToken = options.collectorToken();
        tokenFile = options.path("collector_token_file");
        replyMillis = (int) Math.min(options.requestTimeoutMillis(), Integer.MAX_VALUE);
    }

    /** Whether nobody on the way can read a post, so that it may hold SQL text. */
    boolean isPrivate() {
        return isLoopback || url != null && url.getProtocol().equals("https");
    }

    /** For one thread. It may wait for as long as the network does. */
    Reply post(String text) throws IOException, GeneralSecurityException {
        String token = token();
        HttpURLConnection connection = open();
        connection.setInstanceFollowRedirects(false); // or the token and the SQL would follow too
        connection.setUseCaches(false);
        connection.setConnectTimeout(CONNECT_MILLIS);
        connection.setReadTimeout(replyMillis);
        connection.setDoOutput(true);
        connection.setRequestProperty("Content-Type", "application/x-ndjson");
        connection.setRequestProperty("Accept", "application/json");
        connection.setRequestProperty("User-Agent", "spark-atlas-bridge");
        if (!token.isEmpty()) {
            connection.setRequestProperty("Authorization", "Bearer " + token);
        }
        byte[] body = text.getBytes(UTF_8);
        if (body.length >= COMPRESS_FROM) {
            connection.setRequestProperty("Content-Encoding", "gzip");
            body = compressed(body);
        }
        // Not in streaming mode, where Java hides the body of a 401.
        try (OutputStream output = connection.getOutputStream()) {
            output.write(body);
        }
        int status = connection.getResponseCode();
        String reply = read(status < 400 ? connection.getInputStream() : connection.getErrorStream());
        long wait = Math.min(connection.getHeaderFieldLong("Retry-After", 0), LONGEST_RETRY_SECONDS);
        // An error may quote the request.
        return new Reply(status, status < 300 || token.isEmpty() ? reply : reply.replace(token, "***"), wait * 1000);
    }

    @Override
    public String toString() {
        return url == null ? "The collector" : "The collector at " + url.getProtocol() + "://" + url.getAuthority();
    }

    /** Without a closing slash; null if it is malformed or holds a login. */
    static String base(String address) {
        return ADDRESS.matcher(address).matches() ? address.replaceFirst("/+$", "") : null;
    }

    private static URL parse(String address) {
        try {
            return base(address) == null ? null : new URL(base(address) + PATH);
        } catch (MalformedURLException malformed) {
            return null;
        }
    }

    private HttpURLConnection open() throws IOException, GeneralSecurityException {
        if (url == null) { // not echoed, as it may hold a password
            throw new Misconfigured("spark.atlas.collector must be an address such as https://host:21080, with no login");
        }
        // The JVM's proxy would carry a post for loopback over the network.
        HttpURLConnection connection = (HttpURLConnection) (isLoopback ? url.openConnection(Proxy.NO_PROXY) : url.openConnection());
        if (connection instanceof HttpsURLConnection) {
            sockets = sockets == null ? Tls.sockets(options, console) : sockets;
            ((HttpsURLConnection) connection).setSSLSocketFactory(sockets);
            // Asked only once the name has failed Java's own check. The job's default may say yes.
            ((HttpsURLConnection) connection).setHostnameVerifier((host, session) -> false);
        }
        return connection;
    }

    /** The file is read for each post, as it may rotate. Of several tokens, the last is the newest. */
    private String token() throws Misconfigured {
        String token = givenToken;
        if (token.isEmpty() && !tokenFile.isEmpty()) {
            try {
                token = new String(Files.readAllBytes(Paths.get(tokenFile)), UTF_8).replace("\uFEFF", "").trim();
                token = token.substring(token.lastIndexOf('\n') + 1).trim();
            } catch (IOException | InvalidPathException unreadable) {
                throw new Misconfigured(
                        "spark.atlas.collectorTokenFile names " + tokenFile + ", which the driver cannot read. "
                                + "In cluster mode, ship it with --files");
            }
        }
        if (!FIT_FOR_A_HEADER.matcher(token).matches()) { // Java's own error would quote it
            throw new Misconfigured("its token is not one word of ASCII. Check spark.atlas.collectorTokenFile");
        }
        return token;
    }

    private static byte[] compressed(byte[] body) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream zip = new GZIPOutputStream(packed, 8192) {
            {
                def.setLevel(Deflater.BEST_SPEED);
            }
        }) {
            zip.write(body);
        }
        return packed.toByteArray();
    }

    /** A reply that is read to its end leaves the connection open for the next post. */
    private static String read(InputStream reply) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        try (InputStream input = reply) {
            byte[] buffer = new byte[1024];
            for (int count; input != null && text.size() < LONGEST_REPLY && (count = input.read(buffer)) >= 0; ) {
                text.write(buffer, 0, count);
            }
        }
        return new String(text.toByteArray(), UTF_8);
    }
}
