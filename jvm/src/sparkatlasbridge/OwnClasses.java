package sparkatlasbridge;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.Collections;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** The jar that we run from. */
final class OwnClasses {
    private static final String SUFFIX = ".class";

    private OwnClasses() {}

    /**
     * Loads every class of ours now, since the jar may not be readable later: when a Thrift session
     * ends, Hive closes the class loader of {@code --jars}, and an upgrade may remove the file.
     */
    static void load() throws IOException, URISyntaxException, ClassNotFoundException {
        String folder = OwnClasses.class.getPackage().getName() + "/";
        File path = new File(OwnClasses.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        try (ZipFile jar = new ZipFile(path)) {
            for (ZipEntry entry : Collections.list(jar.entries())) {
                String name = entry.getName();
                if (name.startsWith(folder) && name.endsWith(SUFFIX)) {
                    String type = name.substring(0, name.length() - SUFFIX.length()).replace('/', '.');
                    Class.forName(type, false, OwnClasses.class.getClassLoader());
                }
            }
        }
    }
}
