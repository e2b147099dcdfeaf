package sparkatlasbridge;

import java.io.IOException;
import java.net.SocketTimeoutException;
import java.security.cert.CertificateException;
import javax.net.ssl.SSLException;

/** Why a post failed and what to do, as the rest of a sentence that starts with "The collector". */
final class Problems {
    private Problems() {}

    /** Null if the collector has the batch on disk. */
    static String of(Reply reply) {
        if (reply.isReceipt()) {
            return null;
        }
        int status = reply.status;
        String said = "(HTTP " + status + (reply.error().isEmpty() ? "" : ": " + reply.error().replaceFirst("\\.$", "")) + ")";
        if (status / 100 == 2) {
            return "did not answer as a collector does " + said + ". Check spark.atlas.collector";
        }
        if (status == 401 || status == 403) {
            return "refused the token " + said + ". Set spark.atlas.collectorTokenFile to a file with its write token";
        }
        if (status / 100 == 3) {
            return "redirects " + said + ", which is not followed. Set spark.atlas.collector to the final address";
        }
        if (status == 404 || status == 405) {
            return "has no place for records " + said + ". Check spark.atlas.collector";
        }
        return (status == 429 || status >= 500 ? "is not ready " : "refused a post ") + said;
    }

    /** Never in the error's own words, which may quote the request. */
    static String of(Exception error) {
        if (error instanceof Collector.Misconfigured) {
            return "cannot be used: " + error.getMessage();
        }
        for (Throwable cause = error; cause != null; cause = cause.getCause()) {
            // For a wrong name, Java throws a plain IOException.
            if (cause instanceof CertificateException || String.valueOf(cause.getMessage()).contains("HTTPS hostname")) {
                return "has a certificate that is not trusted, has expired or names another host. Set "
                        + "spark.atlas.caFile to your CA's PEM file, and use the host's certified name";
            }
        }
        if (error instanceof SSLException) {
            return "failed the TLS handshake or broke off. Check that it speaks https, and whether it wants spark.atlas.certFile";
        }
        return error instanceof SocketTimeoutException ? "did not answer in time"
                : error instanceof IOException ? "cannot be reached" : "cannot be used (" + Console.place(error) + ")";
    }
}
