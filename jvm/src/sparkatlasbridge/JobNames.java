package sparkatlasbridge;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;

/** On a shared server, a statement may belong to another job than the application's. */
final class JobNames {
    private static final String SETTING = "spark.atlas.job";
    /** Set by attach(spark, job=...), whose name wins over the one that the session had then. */
    private static final String OVERRIDDEN = "spark.sparkatlasbridge.overriddenJob";
    /** The comment that dbt puts before or after each statement. */
    private static final Pattern DBT_NODE =
            Pattern.compile("/\\* \\{\"app\": \"dbt\",[^\\n]{0,2000}?\"node_id\": \"([^\"\\n]{1,500})\"");

    private final String overridden;

    JobNames(SparkConf conf) {
        overridden = conf.get(OVERRIDDEN, "");
    }

    /** What the session had SET when the execution started, or null. */
    String ofSession(Object start) {
        Object set = Reflect.lookUp(Reflect.get(start, "modifiedConfigs"), "get", SETTING);
        String name = set == null ? "" : set.toString().trim();
        return name.isEmpty() || name.equals(overridden) ? null : name;
    }

    /** Such as model.shop.orders, or null. */
    static String ofDbt(String statement) {
        int comment = statement.indexOf("/* {\"app\"");
        Matcher node = comment < 0 ? null : DBT_NODE.matcher(statement);
        return node != null && node.find(comment) ? node.group(1) : null;
    }
}
