package sparkatlasbridge;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Builds jdbc:kind://hosts/database from the URL of any vendor. It is privacy/jdbc.py, which
 * explains each step; tests/fixtures/names.txt holds the two together.
 */
final class Jdbc {
    private static final String HOSTS = Addresses.HOSTS;
    private static final Pattern KIND = Addresses.pattern("[\\w+${}-]*");
    private static final Pattern PROPERTY = Addresses.pattern("[?;,:(/&#][\\w. -]+=");
    private static final Pattern SLASHES = Addresses.pattern("(?:[\\w+-]*:){0,9}//");
    private static final Pattern ORACLE_DRIVER = Addresses.pattern("(?:\\w+:)?(?:thin|oci8?|kprb):");
    private static final Pattern DESCRIPTOR = Addresses.pattern("\\s*(?:address=)?\\[?\\(\\s*\\w+\\s*=");
    private static final Pattern DESCRIPTOR_FIELD =
            Addresses.pattern("[(,]\\s*(host|port|service_name|sid)\\s*=\\s*([\\w.:${}\\[\\]-]*)");
    private static final Pattern DESCRIPTOR_TAIL = Addresses.pattern("\\)\\]?/([\\w$-]*)\\z");
    private static final Pattern THEN_PROPERTIES =
            Addresses.pattern("(?:[\\w. -]+|" + HOSTS + "(?:/[^@?;]*:|(?:/[^@?;]*)?[?;,/&#])[\\w. -]+)=");
    private static final Pattern SURELY_PROPERTIES = Addresses.pattern(
            "(?:(?:\\w+:)?//)?" + HOSTS + "(?:/[\\w.$-]*[?;:][\\w.-]+"
            + "|(?::\\w+)?[?;/](?:user|uid|password|pwd|database(?:name)?))=");
    private static final Pattern QUOTED = Pattern.compile(
            "=\\s*(?:\\{[^}]*+(?:\\}\\}[^}]*+)*+\\}?|'[^']*+(?:''[^']*+)*+'?|\"[^\"]*\"?)");
    private static final String DATABASE = "database(?:name)?=([^\\x00-\\x1f!-#%-,:-@\\[-^`{-\\x7f]*)";

    private Jdbc() {}

    /** Takes what follows "jdbc:". */
    static String safe(String url) {
        String kind = Addresses.start(KIND, url);
        String rest = url.indexOf(':') < 0 ? "" : url.substring(url.indexOf(':') + 1);
        boolean oracle = kind.equalsIgnoreCase("oracle");
        String slashes = Addresses.start(SLASHES, rest);
        if (!slashes.isEmpty()) {
            rest = rest.substring(slashes.length());
            if (!(DESCRIPTOR.matcher(rest).lookingAt() || THEN_PROPERTIES.matcher(rest).lookingAt())) {
                rest = afterLogin(rest);
            }
        } else if (oracle || ORACLE_DRIVER.matcher(rest).lookingAt() && rest.contains("@")) {
            rest = rest.replaceFirst("^([^@/]*/)\"[^\"]*\"@", "$1@");
            rest = rest.contains("@") ? afterLogin(rest) : "";
            rest = rest.substring(Addresses.start(SLASHES, rest).length()).replaceFirst("^([\\w.-]+:\\d+):", "$1/");
        } else {
            String[] parts = cutProperties(":" + rest);
            String file = parts[0].substring(Math.max(parts[0].lastIndexOf('@'), parts[0].lastIndexOf(':')) + 1);
            return url(kind, "", namedDatabase(parts[1], file));
        }
        if (DESCRIPTOR.matcher(rest).lookingAt()) {
            return described(kind, rest);
        }
        String[] parts = cutProperties("/" + rest);
        String address = parts[0].isEmpty() ? "" : parts[0].substring(1);
        String hosts = Addresses.hosts(address);
        String database = address.startsWith("/", hosts.length()) ? address.substring(hosts.length() + 1) : "";
        return url(kind, hosts, namedDatabase(parts[1], oracle ? database : database.split(":", -1)[0]));
    }

    private static String url(String kind, String hosts, String database) {
        return "jdbc:" + kind + "://" + hosts + "/" + database;
    }

    private static String afterLogin(String text) {
        for (int i = 0; i < Addresses.MOST_AT_SIGNS && text.contains("@"); i++) {
            text = text.substring(text.indexOf('@') + 1);
            if (SURELY_PROPERTIES.matcher(text).lookingAt()
                    || DESCRIPTOR.matcher(text).lookingAt() && DESCRIPTOR_FIELD.matcher(text).find()) {
                return text;
            }
        }
        return text.substring(text.lastIndexOf('@') + 1);
    }

    private static String[] cutProperties(String text) {
        Matcher property = PROPERTY.matcher(text);
        int end = property.find() ? property.start() : text.length();
        return new String[] {text.substring(0, end).split("[?;=]", -1)[0], text.substring(end)};
    }

    private static String namedDatabase(String properties, String otherwise) {
        int first = properties.isEmpty() ? -1 : ";:/,".indexOf(properties.charAt(0));
        if (first < 0) {
            return otherwise;
        }
        char separator = ";;,,".charAt(first);
        String unquoted = QUOTED.matcher(separator + properties.substring(1)).replaceAll("=");
        Matcher named = Addresses.pattern(separator + DATABASE).matcher(unquoted);
        return named.find() && !named.group(1).isEmpty() ? named.group(1) : otherwise;
    }

    private static String described(String kind, String descriptor) {
        String text = descriptor.replaceFirst("(?s)(\\)\\]?(?:/[\\w$-]*)?)\\?[\\w.-]+=.*", "$1");
        Map<String, String> fields = new HashMap<>();
        for (Matcher field = DESCRIPTOR_FIELD.matcher(text); field.find(); ) {
            fields.putIfAbsent(field.group(1).toLowerCase(Locale.ROOT), field.group(2));
        }
        String port = fields.getOrDefault("port", "");
        String hosts = fields.getOrDefault("host", "") + (port.isEmpty() ? "" : ":" + port);
        Matcher tail = DESCRIPTOR_TAIL.matcher(text);
        return url(kind, hosts, tail.find() ? tail.group(1) : fields.getOrDefault("service_name", fields.getOrDefault("sid", "")));
    }
}
