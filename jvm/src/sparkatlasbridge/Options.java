package sparkatlasbridge;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.BiPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkConf;
import scala.Tuple2;

/**
 * The few settings that the JVM needs when there is no worker to ask. The worker reads them all,
 * and it is the worker or the collector that reports a malformed one.
 */
final class Options {
    private static final String PREFIX = "spark.atlas.";
    private static final Pattern TIME = Pattern.compile("(\\d{1,9}(?:\\.\\d+)?) *(ms|s|min|m|h|d|)");
    private static final Pattern LOGIN_OR_QUERY = Pattern.compile("[@?#]");
    private static final long DEFAULT_FLUSH_MILLIS = 20_000;
    private static final long DEFAULT_REQUEST_MILLIS = 60_000;

    private final SparkConf conf;
    private final Map<String, String> settings = new TreeMap<>();
    private final Properties allowed = new Properties();

    Options(SparkConf conf) throws IOException {
        this.conf = conf;
        // Read now, as the jar's class loader may be closed later.
        try (InputStream list = Options.class.getResourceAsStream("spooled.properties")) {
            allowed.load(list);
        }
        for (Tuple2<String, String> entry : conf.getAll()) {
            if (entry._1().startsWith(PREFIX)) {
                settings.put(entry._1(), entry._2());
            }
        }
    }

    String applicationId() {
        return conf.get("spark.app.id", "");
    }

    boolean enabled() {
        return !get("enabled").equalsIgnoreCase("false");
    }

    boolean keepsReads() {
        return !get("reads").equalsIgnoreCase("false");
    }

    long flushTimeoutMillis() {
        return millis("flush_timeout", DEFAULT_FLUSH_MILLIS);
    }

    long requestTimeoutMillis() {
        long millis = millis("request_timeout", 0);
        return millis > 0 ? millis : DEFAULT_REQUEST_MILLIS;
    }

    String collector() {
        return get("collector");
    }

    String collectorToken() {
        return get("collector_token");
    }

    /** The file that a setting names, or empty. */
    String path(String name) {
        return expandHome(get(name));
    }

    String jarVersion() {
        return allowed.getProperty("jar.version");
    }

    /** No header holds these, so the collector cannot report them. */
    List<String> unknownKeys() {
        List<String> keys = new ArrayList<>(settings.keySet());
        keys.removeIf(key -> allowed.containsKey(plain(key)));
        return keys;
    }

    private long millis(String name, long otherwise) {
        Matcher time = TIME.matcher(get(name).toLowerCase(Locale.ROOT));
        if (!time.matches()) {
            return otherwise;
        }
        int unit = Arrays.asList("ms", "", "s", "m", "min", "h", "d").indexOf(time.group(2));
        long[] millis = {1, 1000, 1000, 60_000, 60_000, 3_600_000, 86_400_000};
        return (long) (Double.parseDouble(time.group(1)) * millis[unit]);
    }

    /** In cluster mode, Spark has changed the keytab's path to that of the driver's own copy. */
    Kerberos kerberos() {
        return new Kerberos(conf.get("spark.kerberos.principal", ""), conf.get("spark.kerberos.keytab", ""));
    }

    String spool() {
        return path("spool");
    }

    String spoolBesideStore() {
        if (!get("store").isEmpty()) {
            return expandHome(get("store")) + "-spool";
        }
        String state = variable("XDG_STATE_HOME");
        return (state.isEmpty() ? expandHome("~/.local/state") : state) + "/spark-atlas-bridge/spool";
    }

    /** Interpreters to try in turn. An old cluster's python3 often has a newer one beside it. */
    List<String> pythons() {
        if (!get("python").isEmpty()) {
            return Collections.singletonList(expandHome(get("python")));
        }
        Set<String> found = new LinkedHashSet<>();
        found.add(conf.get("spark.pyspark.driver.python", ""));
        found.add(conf.get("spark.pyspark.python", ""));
        found.add(variable("PYSPARK_DRIVER_PYTHON"));
        found.add(variable("PYSPARK_PYTHON"));
        found.removeIf(python -> !new File(python).getName().startsWith("python")); // or Jupyter
        found.add("python3");
        for (int minor = 14; minor >= 10; minor--) {
            found.add("python3." + minor);
        }
        return new ArrayList<>(found);
    }

    /** The application as JSON, with every setting. It is for the worker's stdin alone. */
    String forWorker() throws IOException {
        return describe((name, value) -> true);
    }

    /** The same, with just the settings and variables that the jar lists as fit for a file or a post. */
    String forSpool() throws IOException {
        return describe((name, value) -> {
            String kind = allowed.getProperty(plain(name), "");
            return kind.equals("text") || kind.equals("address") && !LOGIN_OR_QUERY.matcher(value).find();
        });
    }

    private String describe(BiPredicate<String, String> keep) throws IOException {
        String user = variable("SPARK_USER");
        if (user.isEmpty()) {
            user = UserGroupInformation.getCurrentUser().getShortUserName();
        }
        return "{\"id\":" + Json.quote(applicationId())
                + ",\"name\":" + Json.quote(conf.get("spark.app.name", ""))
                + ",\"user\":" + Json.quote(user)
                + ",\"conf\":" + toJson(settings, keep)
                + ",\"environment\":" + toJson(System.getenv(), keep) + "}";
    }

    private static String toJson(Map<String, String> values, BiPredicate<String, String> keep) {
        StringJoiner json = new StringJoiner(",", "{", "}");
        values.forEach(
                (name, value) -> {
                    if (keep.test(name, value)) {
                        json.add(Json.quote(name) + ":" + Json.quote(value));
                    }
                });
        return json.toString();
    }

    private String get(String name) {
        for (Map.Entry<String, String> setting : settings.entrySet()) {
            if (plain(setting.getKey()).equals(plain(PREFIX + name))) {
                return setting.getValue().trim();
            }
        }
        return variable("SPARK_ATLAS_" + name.toUpperCase(Locale.ROOT));
    }

    /** spark.atlas.flushTimeout and SPARK_ATLAS_FLUSH_TIMEOUT are one name. */
    private static String plain(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[._-]", "");
    }

    private static String variable(String name) {
        return System.getenv().getOrDefault(name, "").trim();
    }

    private static String expandHome(String path) {
        String home = variable("HOME").isEmpty() ? System.getProperty("user.home") : variable("HOME");
        return path.startsWith("~/") ? home + path.substring(1) : path;
    }
}
