package sparkatlasbridge;

import java.net.URI;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Builds a URL or a path anew from the parts that name a dataset. It is privacy/addresses.py, which
 * explains each step; tests/fixtures/names.txt holds the two together.
 */
final class Addresses {
    private static final String NODE =
            "(?:https?:(?=//)|(?:\\[[\\w:.%]*\\]|[^\\x00-#&-),/:-@\\[\\]^`|~]*)(?::(?:\\d+|\\$\\{[\\w:.]*\\}))?)";
    static final String HOSTS = NODE + "(?:, ?" + NODE + "){0,99}";
    static final int MOST_AT_SIGNS = 100;

    private static final Pattern HOSTS_FIRST = pattern(HOSTS);
    private static final Pattern SCHEME = pattern("(?<![\\w+.-])([a-z][\\w+.-]*)://");
    private static final Pattern NEXT_URL = pattern("(?<=[, ])(?=[a-z][\\w+.-]*://)");
    private static final Pattern NEXT_PATH = pattern("(?=,(?:/|file:/))");
    private static final Pattern BARE_LOGIN = pattern("^[\\w.-]+:(?!/).*@(?=[\\w.-]+:\\d+(?:,|\\z))");
    private static final Pattern AZURE = pattern("(?:abfs|wasb)s?");
    private static final Pattern CONTAINER = pattern("[\\w${}-]+@(?=[\\w.${}:-]+(?:[/?]|\\z))");
    private static final Pattern WITH_PORT = pattern(
            "(?:(?:s?web)?hdfs|viewfs|alluxio|maprfs|o3?fs|thrift)://[^/@:]*:\\d+[/?]"
            + "|(?:s?ftps?|https?)://[^/@:]*:(?:2[12]|80|443|\\d{4,5})[/?]");
    private static final Pattern NO_LOGIN = pattern("(?:\\[[\\w:.%]*\\](?::\\d+)?|[^/@:]*)(?:/|\\?[\\w.-]+=)");
    private static final Pattern DOTTED_HOSTS = pattern("s?ftps?|https?");
    private static final Pattern QUERY = pattern("\\?[\\w.-]+=.*");
    private static final Pattern AFTER_LOGIN = pattern("([\\w.${}-]+)(?::\\d+)?/([^?]*)(?:\\?[\\w.-]+=|\\z)");
    private static final Pattern MAILBOX = pattern("@[\\w.-]+\\.[a-z]+(?=/|\\z)");
    private static final Pattern ANY_NAME = pattern("|\\*+(?:\\..*)?|part-(?:\\*|\\d{5}).*");
    private static final Pattern AFTER_QUESTION_MARK = pattern("\\?[^-/.?*].*");
    private static final Pattern GLOB = Pattern.compile("[*?\\[{]");
    private static final Pattern JSON_STRING = pattern("\"([^\"\\\\]*+(?:\\\\.[^\"\\\\]*+)*+)\"");

    private Addresses() {}

    /** A URL, a path or a list of them, with no login, no parameters and no value from a row. */
    static String scrub(String text) {
        if (text.trim().regionMatches(true, 0, "jdbc:", 0, "jdbc:".length())) {
            return Jdbc.safe(text.trim().substring("jdbc:".length()));
        }
        if (text.indexOf('/') < 0 && text.indexOf('@') < 0 && text.indexOf('?') < 0) {
            return text;
        }
        return text.startsWith("[\"") ? scrubListed(text) : urls(text, Addresses::paths);
    }

    /** For a folder that the user must be able to type: its own name stays whole. */
    static String withoutLogin(String text) {
        return urls(text, Addresses::withoutQuery);
    }

    static String decode(URI uri) {
        return (uri.getScheme() == null ? "" : uri.getScheme() + ":")
                + (uri.getAuthority() == null ? "" : "//" + uri.getAuthority())
                + (uri.getPath() == null ? "" : uri.getPath());
    }

    static Pattern pattern(String regex) {
        return Pattern.compile(regex, Pattern.DOTALL | Pattern.CASE_INSENSITIVE);
    }

    /** What the pattern matches at the start of the text, or "". */
    static String start(Pattern pattern, String text) {
        Matcher found = pattern.matcher(text);
        return found.lookingAt() ? found.group() : "";
    }

    static String hosts(String text) {
        return start(HOSTS_FIRST, text);
    }

    private static String withoutQuery(String text) {
        return text.indexOf('?') < 0 ? text : QUERY.matcher(text).replaceFirst("");
    }

    /** Spark's option "paths" is a JSON array. */
    private static String scrubListed(String json) {
        StringBuffer out = new StringBuffer();
        Matcher each = JSON_STRING.matcher(json);
        while (each.find()) {
            String path = urls(each.group(1).replace("\\\"", "\\u0022"), Addresses::paths);
            each.appendReplacement(out, Matcher.quoteReplacement('"' + path + '"'));
        }
        return each.appendTail(out).toString();
    }

    private static String urls(String text, UnaryOperator<String> paths) {
        StringBuilder out = new StringBuilder();
        for (String each : NEXT_URL.split(text)) {
            int end = each.length();
            while (end > 0 && ", ".indexOf(each.charAt(end - 1)) >= 0) {
                end--;
            }
            out.append(url(each.substring(0, end), paths)).append(each, end, each.length());
        }
        return out.toString();
    }

    private static String url(String text, UnaryOperator<String> paths) {
        Matcher scheme = SCHEME.matcher(text);
        if (!text.contains("://") || !scheme.find()) {
            return paths.apply(BARE_LOGIN.matcher(text).replaceFirst(""));
        }
        String rest = text.substring(scheme.end());
        String container = AZURE.matcher(scheme.group(1)).matches() ? start(CONTAINER, rest) : "";
        rest = rest.substring(container.length());
        if (rest.contains("@") && container.isEmpty() && !NO_LOGIN.matcher(rest).lookingAt()
                && !WITH_PORT.matcher(scheme.group() + rest).lookingAt()) {
            rest = afterLogin(scheme.group(1), rest);
        }
        String hosts = hosts(rest);
        hosts += rest.startsWith(":/", hosts.length()) ? ":" : "";
        String path = rest.startsWith("/", hosts.length()) ? paths.apply(rest.substring(hosts.length())) : "";
        return text.substring(0, scheme.end()) + container + hosts + path;
    }

    private static String afterLogin(String scheme, String text) {
        boolean needsDot = DOTTED_HOSTS.matcher(scheme).matches();
        for (int i = 0; i < MOST_AT_SIGNS && text.contains("@"); i++) {
            text = text.substring(text.indexOf('@') + 1);
            Matcher found = AFTER_LOGIN.matcher(text);
            if (found.lookingAt() && !MAILBOX.matcher(found.group(2)).replaceAll("").contains("@")
                    && (!needsDot || found.group(1).contains("."))) {
                return text;
            }
        }
        return text.substring(text.lastIndexOf('@') + 1);
    }

    private static String paths(String given) {
        String text = withoutQuery(given);
        if (text.indexOf('/') < 0 || text.indexOf('=') < 0 && text.indexOf('?') < 0) {
            return text;
        }
        StringBuilder out = new StringBuilder();
        for (String path : NEXT_PATH.split(text)) {
            out.append(folders(path));
        }
        return out.toString();
    }

    private static String folders(String path) {
        String[] folders = AFTER_QUESTION_MARK.matcher(path).replaceFirst("?").split("/", -1);
        boolean inPartition = true;
        for (int i = folders.length - 1; i >= 0; i--) {
            String folder = folders[i];
            int equals = folder.indexOf('=');
            if (equals < 1) {
                boolean file = i == folders.length - 1 && folder.contains(".") && i > 0 && folders[i - 1].contains("=");
                inPartition = inPartition && (file || ANY_NAME.matcher(folder).matches());
            } else if (GLOB.matcher(folder).find()) {
                folders[i] = folder.substring(0, equals) + "=*";
            } else if (inPartition || !Words.isPlainFolder(folder.substring(0, equals), folder.substring(equals + 1))) {
                folders[i] = folder.substring(0, equals) + "=masked";
            }
        }
        return String.join("/", folders);
    }
}
