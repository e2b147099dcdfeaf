package sparkatlasbridge;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What came of one post. The body may be anything, as a proxy may have answered. */
final class Reply {
    /** In place of a status. */
    static final int NONE = 0;

    private static final int LONGEST_SENTENCE = 500;
    private static final String STRING = "\"((?:[^\"\\\\]++|\\\\.)*+)\"";
    private static final Pattern ERROR = Pattern.compile("\"error\"\\s*:\\s*" + STRING);
    private static final Pattern WARNINGS = Pattern.compile("(?:\"warnings\"\\s*:\\s*\\[|\\G(?!^)\\s*,)\\s*" + STRING);
    private static final Pattern COUNTS = Pattern.compile("\"counts\"\\s*:\\s*(\\{(?:\\s*\"\\w+\"\\s*:\\s*\\d+\\s*,?)*+})");
    private static final Pattern NUMBER = Pattern.compile("\"(\\w+)\"\\s*:\\s*(\\d{1,18})");
    private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u(\\p{XDigit}{4})|(.))");

    final int status;
    final long retryAfterMillis;
    private final String body;

    Reply(int status, String body, long retryAfterMillis) {
        this.status = status;
        this.body = body;
        this.retryAfterMillis = retryAfterMillis;
    }

    /** Whether the post is on the collector's disk. A gateway's sign-in page says 200 too. */
    boolean isReceipt() {
        return status / 100 == 2 && body.startsWith("{") && body.contains("\"taken\"");
    }

    /** The collector's own sentence, or empty. */
    String error() {
        Matcher error = ERROR.matcher(body);
        return error.find() ? sentence(error.group(1)) : "";
    }

    List<String> warnings() {
        List<String> warnings = new ArrayList<>();
        for (Matcher each = WARNINGS.matcher(body); each.find(); ) {
            warnings.add(sentence(each.group(1)));
        }
        return warnings;
    }

    /** What the collector made of the application's records, as JSON; null unless it was asked. */
    String counts() {
        Matcher counts = COUNTS.matcher(body);
        return counts.find() ? Json.of(numbers(counts.group(1)), false) : null;
    }

    static Map<String, Long> numbers(String counts) {
        Map<String, Long> numbers = new HashMap<>();
        for (Matcher each = NUMBER.matcher(counts); each.find(); ) {
            numbers.put(each.group(1), Long.valueOf(each.group(2)));
        }
        return numbers;
    }

    /** On one short line, with nothing that a terminal would obey. */
    private static String sentence(String escaped) {
        StringBuffer text = new StringBuffer();
        Matcher escape = ESCAPE.matcher(escaped);
        while (escape.find()) {
            String meant = escape.group(1) == null
                    ? escape.group(2).replaceAll("[a-z]", " ")
                    : String.valueOf((char) Integer.parseInt(escape.group(1), 16));
            escape.appendReplacement(text, Matcher.quoteReplacement(meant));
        }
        String line = escape.appendTail(text).toString().replaceAll("\\p{C}+", " ").trim();
        return line.substring(0, Math.min(line.length(), LONGEST_SENTENCE));
    }
}
