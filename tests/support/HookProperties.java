import java.io.File;
import java.io.PrintStream;
import org.apache.commons.configuration.Configuration;
import org.apache.commons.configuration.PropertiesConfiguration;

/** Prints key|value|value for each key of a file, loaded as Atlas's ApplicationProperties does. */
public class HookProperties {
    public static void main(String[] arguments) throws Exception {
        Configuration read = new PropertiesConfiguration(new File(arguments[0]).toURI().toURL()).interpolatedConfiguration();
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        read.getKeys().forEachRemaining(key -> out.println(key + "|" + String.join("|", read.getStringArray(key))));
    }
}
