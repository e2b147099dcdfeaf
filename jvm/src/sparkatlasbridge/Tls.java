package sparkatlasbridge;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;

/** Sockets of our own, since a job may have told the JVM's default ones to trust anyone. */
final class Tls {
    private Tls() {}

    static SSLSocketFactory sockets(Options options, Console console) throws IOException, GeneralSecurityException {
        KeyManager[] identity = null;
        String certificate = options.path("cert_file");
        try {
            identity = certificate.isEmpty() ? null : identity(certificate, options.path("key_file"));
        } catch (IOException | GeneralSecurityException | IllegalArgumentException unusable) {
            // It may be meant for Atlas alone.
            console.warn(
                    "certFile",
                    "The collector is shown no client certificate, as spark.atlas.certFile and keyFile do not give "
                            + "one with an unencrypted PKCS #8 key. `openssl pkcs8 -topk8 -nocrypt` converts a key.");
        }
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(identity, trust(options.path("ca_file")), null);
        return context.getSocketFactory();
    }

    /** The JVM's authorities, and those of the file. */
    private static TrustManager[] trust(String caFile) throws IOException, GeneralSecurityException {
        TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        factory.init((KeyStore) null);
        if (!caFile.isEmpty()) {
            List<Certificate> authorities;
            try {
                authorities = certificates(caFile);
            } catch (IOException | GeneralSecurityException | IllegalArgumentException unusable) {
                throw new Collector.Misconfigured(caFile + " is not a readable PEM file. Check spark.atlas.caFile");
            }
            authorities.addAll(Arrays.asList(((X509TrustManager) factory.getTrustManagers()[0]).getAcceptedIssuers()));
            KeyStore store = emptyStore();
            for (Certificate authority : authorities) {
                store.setCertificateEntry(Integer.toString(store.size()), authority);
            }
            factory.init(store);
        }
        return factory.getTrustManagers();
    }

    private static KeyManager[] identity(String certFile, String keyFile) throws IOException, GeneralSecurityException {
        List<Certificate> chain = certificates(certFile);
        byte[] encoded = blocks(keyFile.isEmpty() ? certFile : keyFile, "PRIVATE KEY").get(0);
        PrivateKey key = KeyFactory.getInstance(chain.get(0).getPublicKey().getAlgorithm())
                .generatePrivate(new PKCS8EncodedKeySpec(encoded));
        char[] password = "in memory only".toCharArray();
        KeyStore store = emptyStore();
        store.setKeyEntry("client", key, password, chain.toArray(new Certificate[0]));
        KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        factory.init(store, password);
        return factory.getKeyManagers();
    }

    private static List<Certificate> certificates(String file) throws IOException, GeneralSecurityException {
        List<Certificate> found = new ArrayList<>();
        for (byte[] block : blocks(file, "CERTIFICATE")) {
            found.add(CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(block)));
        }
        return found;
    }

    /** At least one. A PEM file may hold other kinds too, and comments. */
    private static List<byte[]> blocks(String file, String label) throws IOException {
        String text = new String(Files.readAllBytes(Paths.get(file)), ISO_8859_1);
        Matcher block = Pattern.compile("-----BEGIN " + label + "-----([^-]+)-----END").matcher(text);
        List<byte[]> found = new ArrayList<>();
        while (block.find()) {
            found.add(Base64.getMimeDecoder().decode(block.group(1)));
        }
        if (found.isEmpty()) {
            throw new IOException("no " + label);
        }
        return found;
    }

    private static KeyStore emptyStore() throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        return store;
    }
}
