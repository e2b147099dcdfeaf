package sparkatlasbridge;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Tells the words that people name things with from the values that Spark puts into names. It is
 * privacy/words.py, which explains each pattern; tests/fixtures/names.txt holds the two together.
 */
final class Words {
    private static final String LETTER = "[^\\x00-@\\[-`{-\\x7f]";
    private static final String WORD = "[^\\x00-/:-@\\[-`{-\\x7f]+";
    private static final String PART = "(?![0-9])[^\\x00-#%-/:-@\\[-^`{-\\x7f]+";
    private static final Pattern IDENTIFIER = Pattern.compile(PART + "(?:\\." + PART + ")*+");
    private static final Pattern LONG_RUN = Pattern.compile("[a-z0-9]{16,}");
    private static final Pattern DIGITS = Pattern.compile("[0-9]+");
    private static final int LONGEST_PHRASE = 255;

    private static final String OPERAND = PART + "(?:\\." + PART + ")?";
    private static final Pattern OF_COLUMNS = Pattern.compile(
            "(?<![a-z0-9])(?:count\\(1\\)|(?:abs|any_value|approx_count_distinct|avg|collect_list"
            + "|collect_set|count|datediff|day|first|last|length|lower|max|max_by|mean|median|min|min_by"
            + "|month|size|stddev|sum|to_date|trim|upper|variance|year)"
            + "\\((?:distinct )?" + OPERAND + "(?:, " + OPERAND + ")*\\))"
            + "|(?<![a-z0-9_])\\(" + OPERAND + " [-+*/] " + OPERAND + "\\)");
    private static final Pattern KEYWORD = Pattern.compile("case when | i?like ");
    private static final Pattern TUPLE = Pattern.compile("\\{([^{}]*)\\}");
    private static final Pattern UNIT =
            Pattern.compile(" ?\\((?:[%$]|" + LETTER + "{1,3})\\)| \\(([^()]*)\\)| \\[([^\\[\\]]*)\\]");
    private static final Pattern HEADING = Pattern.compile(
            "(?:[-%#$@_<>] ?)?(?:" + WORD + "(?:(?:\\.? +|_+|['`]| ?[-./:&+] ?| [%#] )" + WORD + ")*(?: ?[%#$?.:+_])?)?");
    private static final Pattern STREET = Pattern.compile("[0-9]+" + LETTER + "? " + WORD + " " + WORD);
    private static final Pattern DATE = Pattern.compile(
            "(?<![0-9])20[0-9]{2}(?:-?(?:0[1-9]|1[0-2])(?:-?[0-3][0-9]"
            + "(?:[t _-]?[0-2][0-9](?:(?:[:-]|%3a)?[0-5][0-9]){0,2}z?)?)?)?(?![0-9])");
    private static final Pattern SHORT_WORD = Pattern.compile(LETTER + "+|" + LETTER + "{0,4}[0-9]+" + LETTER + "{0,3}");
    private static final Pattern WORDS = Pattern.compile(WORD);

    private static final Pattern FOLDER_VALUE = Pattern.compile("[^\\x00-\\x1f!-,/:-@\\[-^`{-\\x7f]*");
    private static final Pattern PRIVATE_KEY = Pattern.compile(
            "user(?:_?name)?|(?:.*[_.-])?(?:(?:access|api)_?key|birth(?:day|_?date)?|dob|e?mail|passw(?:or)?d"
            + "|phone|pin|pwd|secret|sig|signature|ssn|token)(?:[_.-].*)?");
    private static final Pattern LAYOUT_KEY = Pattern.compile(
            "(?:cluster|database|dataset|db|env|environment|layer|model|region|schema|shard|source|stage"
            + "|table|tenant|topic|type|v|version|zone)(?:_?name)?");

    private Words() {}

    static boolean isPlainName(String given) {
        if (isShortIdentifier(given)) {
            return true;
        }
        String name = given.toLowerCase(Locale.ROOT).trim();
        if (IDENTIFIER.matcher(name).matches()) {
            return !holdsToken(name);
        }
        if (name.codePointCount(0, name.length()) > LONGEST_PHRASE || holdsToken(name) || KEYWORD.matcher(name).find()) {
            return false;
        }
        for (String before = null; !name.equals(before); ) {
            before = name;
            name = OF_COLUMNS.matcher(name).replaceAll("x");
        }
        if (IDENTIFIER.matcher(name).matches()) {
            return true;
        }
        StringBuffer flat = new StringBuffer();
        Matcher tuple = TUPLE.matcher(name);
        while (tuple.find()) {
            tuple.appendReplacement(flat, Matcher.quoteReplacement(tuple.group(1).replace(", ", "/")));
        }
        name = strip(DATE.matcher(UNIT.matcher(tuple.appendTail(flat)).replaceAll(" $1$2")).replaceAll("x"), " ");
        return HEADING.matcher(name).matches() && !STREET.matcher(name).lookingAt() && isFewDigits(name, 4);
    }

    static boolean isPlainFolder(String givenKey, String givenValue) {
        String key = givenKey.toLowerCase(Locale.ROOT);
        String value = DATE.matcher(givenValue.toLowerCase(Locale.ROOT)).replaceAll("x");
        if (PRIVATE_KEY.matcher(key).matches() || !FOLDER_VALUE.matcher(value).matches() || holdsToken(value)) {
            return false;
        }
        return LAYOUT_KEY.matcher(key).matches() || isFewDigits(value, 2);
    }

    static String strip(String text, String characters) {
        int start = 0;
        int end = text.length();
        while (start < end && characters.indexOf(text.charAt(start)) >= 0) {
            start++;
        }
        while (start < end && characters.indexOf(text.charAt(end - 1)) >= 0) {
            end--;
        }
        return text.substring(start, end);
    }

    /** Nearly every name is one, and each write has hundreds, so these are spared the patterns. */
    private static boolean isShortIdentifier(String name) {
        int run = 0;
        for (int i = 0; i < name.length(); i++) {
            char each = name.charAt(i);
            run = each == '_' ? 0 : run + 1;
            boolean letter = each >= 'a' && each <= 'z' || each >= 'A' && each <= 'Z' || each == '_';
            if (run >= 16 || !(letter || i > 0 && each >= '0' && each <= '9')) {
                return false;
            }
        }
        return true;
    }

    private static boolean holdsToken(String text) {
        for (Matcher run = LONG_RUN.matcher(text); run.find(); ) {
            if (DIGITS.split(run.group(), -1).length > 3) {
                return true;
            }
        }
        return false;
    }

    private static boolean isFewDigits(String text, int most) {
        for (Matcher word = WORDS.matcher(text); word.find(); ) {
            if (!SHORT_WORD.matcher(word.group()).matches()) {
                return false;
            }
        }
        return text.length() - DIGITS.matcher(text).replaceAll("").length() <= most;
    }
}
