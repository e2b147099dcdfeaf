import org.apache.spark.sql.SparkSession;

/** Runs each argument after the first, pausing for that many milliseconds, and prints when it ended. */
public final class YarnJob {
    public static void main(String[] arguments) throws InterruptedException {
        SparkSession spark = SparkSession.builder().getOrCreate();
        System.out.println("ran on " + spark.version() + ", Java " + System.getProperty("java.specification.version"));
        for (int i = 1; i < arguments.length; i++) {
            spark.sql(arguments[i]);
            System.out.println("ended " + System.currentTimeMillis());
            Thread.sleep(Long.parseLong(arguments[0]));
        }
        spark.stop();
    }
}
