package sparkatlasbridge;

/** What Spark keeps in its singletons, for events that do not lead to it. Null if there is none. */
final class Running {
    private Running() {}

    static Object context() {
        return Reflect.get(singleton("org.apache.spark.SparkContext"), "getActive");
    }

    static Object session() {
        return Reflect.get(singleton("org.apache.spark.sql.SparkSession"), "getDefaultSession");
    }

    /** The id that the next new column will get. */
    static Object nextColumnId() {
        Object taken = Reflect.get(singleton("org.apache.spark.sql.catalyst.expressions.NamedExpression"), "newExprId", "id");
        return taken == null ? null : (Long) taken + 1;
    }

    private static Object singleton(String name) {
        try {
            return Class.forName(name + "$").getField("MODULE$").get(null);
        } catch (ReflectiveOperationException e) {
            return null;
        }
    }
}
