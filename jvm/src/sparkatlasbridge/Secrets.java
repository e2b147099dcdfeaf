package sparkatlasbridge;

import java.net.URI;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** The lists of what text may enter a record. All other text is left out. */
final class Secrets {
    /** Fields that name a dataset or one of its columns. */
    private static final Set<String> NAMING_FIELDS = words(
            "name table tableName database databaseName catalog catalogName namespace newName multipartIdentifier"
            + " provider className topic path paths rootPaths outputPath location locationUri"
            + " dataPath inputFormat outputFormat serde owner userSpecifiedColumns basePath sourceName");
    private static final Set<String> COLUMN_FIELDS =
            words("partitionColumnNames bucketColumnNames targetColNameParts fieldNames");
    private static final Set<String> PROSE_FIELDS = words("comment newComment viewText originalText");
    private static final Set<String> NUMBER_FIELDS = words("id cteId loopId createTime numBuckets");
    /** Keys in lower case, with "_" as "." and no "doris." in front. */
    private static final Set<String> NAMING_OPTIONS = words(
            "path paths basepath location url uri dbtable table type class catalog-impl provider external warehouse"
            + " partitionoverwritemode overwrite-mode overwriteschema table.type readchangefeed"
            + " topic subscribe subscribepattern assign kafka.bootstrap.servers"
            + " table.identifier fenodes write.fields read.fields sink.properties.format"
            + " hbase.table hbase.table.name hbase.columns.mapping catalog"
            + " branch hoodie.datasource.write.operation hoodie.datasource.write.recordkey.field"
            + " hoodie.datasource.write.partitionpath.field hoodie.datasource.query.incremental.format");
    private static final Set<String> SQL_OPTIONS = words("query preparequery replacewhere replaceon replaceusing filter.query");
    private static final Pattern SUBQUERY = Pattern.compile("[(']|(?i)\\bselect\\s");

    private Secrets() {}

    static Set<String> words(String spaced) {
        return new HashSet<>(Arrays.asList(spaced.split(" ")));
    }

    /** A string, URI or Hadoop path as it may be recorded under this field, or null. */
    static Object text(String field, Object value) {
        if (PROSE_FIELDS.contains(field)) {
            return Json.confidential(value.toString());
        }
        if (COLUMN_FIELDS.contains(field)) {
            return Masks.lone(value.toString());
        }
        return NAMING_FIELDS.contains(field) ? Addresses.scrub(value instanceof URI ? Addresses.decode((URI) value) : value.toString()) : null;
    }

    /** A number as text, since a record's integers are references; null unless it is listed. */
    static String number(String field, Object value) {
        return NUMBER_FIELDS.contains(field) ? value.toString() : null;
    }

    static Map<String, Object> options(Map<?, ?> all) {
        Map<String, Object> kept = new LinkedHashMap<>();
        all.forEach((rawKey, value) -> {
            String key = String.valueOf(rawKey).toLowerCase(Locale.ROOT).replace('_', '.');
            key = key.startsWith("doris.") ? key.substring("doris.".length()) : key;
            if (!(value instanceof String)) {
                return;
            }
            if (key.equals("comment") || SQL_OPTIONS.contains(key) || key.equals("dbtable") && SUBQUERY.matcher((String) value).find()) {
                kept.put(key, Json.confidential(value));
            } else if (NAMING_OPTIONS.contains(key)) {
                kept.put(key, Addresses.scrub((String) value));
            }
        });
        return kept;
    }
}
