package sparkatlasbridge;

import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the spool gets for the names that Spark made from literals or rows. It is privacy/columns.py,
 * which explains the masks; tests/fixtures/names.txt holds the two together.
 */
final class Masks {
    private static final Pattern OTHER_COMMAS =
            Addresses.pattern("(?<=map<)[a-z]+(?:\\([0-9, ]+\\))?,|\\([0-9, ]+\\)(?=[,>])");
    private static final String TYPE = " ?(?:array<|map<)*+(?:struct<(?!>)|(?:struct<|[a-z0-9_ ?]+)[>?]*(?:,|\\z))";
    private static final Pattern FIRST_TYPE = Addresses.pattern(TYPE);
    private static final Pattern FIELD = Addresses.pattern("(.*?):" + TYPE);

    private Masks() {}

    /** For the columns of one dataset: by lower-case name, the mask of each that is not plain. */
    static Map<String, String> of(Collection<String> names) {
        Set<String> hidden = new TreeSet<>();
        for (String name : names) {
            if (!Words.isPlainName(name)) {
                hidden.add(name.toLowerCase(Locale.ROOT));
            }
        }
        Map<String, String> masks = new HashMap<>();
        if (!hidden.isEmpty()) {
            Set<String> taken = new HashSet<>();
            names.forEach(name -> taken.add(name.toLowerCase(Locale.ROOT)));
            for (String name : hidden) {
                String mask = "masked_" + (masks.size() + 1) + "_of_" + hidden.size();
                while (taken.contains(mask)) {
                    mask += "_";
                }
                masks.put(name, mask);
            }
        }
        return masks;
    }

    /** Just the outline of a type, if the name of any of its fields is not plain. */
    static String type(String type) {
        if (type.indexOf('<') < 0 || !type.toLowerCase(Locale.ROOT).contains("struct<")) {
            return type;
        }
        String text = OTHER_COMMAS.matcher(type).replaceAll("");
        int end = Addresses.start(FIRST_TYPE, text).length();
        Matcher field = FIELD.matcher(text);
        while (end > 0 && end < text.length()) {
            boolean plain = field.region(end, text.length()).lookingAt() && Words.isPlainName(Words.strip(field.group(1), " `"));
            end = plain ? field.end() : 0;
        }
        return end > 0 ? type : type.substring(0, type.indexOf('<')) + "<?>";
    }

    /** The name of a struct's field, or a key in JSON. It is lineage/paths.py's step. */
    static String field(String name) {
        return !name.isEmpty() && Words.isPlainName(name) ? name : "?";
    }

    /** A column's name apart from its dataset's others, without which it has no mask. */
    static Object lone(String name) {
        return Words.isPlainName(name) ? name : Json.either(name, "?");
    }
}
