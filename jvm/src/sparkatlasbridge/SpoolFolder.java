package sparkatlasbridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedWriter;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;

/** A folder on any Hadoop file system, through an instance that the job cannot close under us. */
final class SpoolFolder implements Closeable {
    private final FileSystem files;
    private final Path folder;

    private SpoolFolder(FileSystem files, Path folder) {
        this.files = files;
        this.folder = folder;
    }

    /** An address without a scheme is a local path, as the store's is. */
    static SpoolFolder at(String address, SparkConf conf) throws IOException {
        boolean hasScheme = address.matches("[A-Za-z][A-Za-z0-9+.-]+:/.*");
        Path folder = new Path(hasScheme ? address : "file:" + new File(address).getAbsolutePath());
        return new SpoolFolder(FileSystem.newInstance(folder.toUri(), hadoop(conf)), folder);
    }

    /** The default spool on a cluster; null where the default file system is the local one. */
    static SpoolFolder inClusterHome(SparkConf conf) throws IOException {
        Configuration hadoop = hadoop(conf);
        URI cluster = FileSystem.getDefaultUri(hadoop);
        if (cluster.getScheme().equals("file")) {
            return null;
        }
        FileSystem files = FileSystem.newInstance(cluster, hadoop);
        return new SpoolFolder(files, new Path(files.getHomeDirectory(), ".spark-atlas-bridge/spool"));
    }

    private static Configuration hadoop(SparkConf conf) {
        Configuration hadoop = SparkHadoopUtil.get().newConfiguration(conf);
        hadoop.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem"); // no .crc files
        hadoop.set("fs.permissions.umask-mode", "077");
        hadoop.set("fs.automatic.close", "false");
        return hadoop;
    }

    /** The first line of an error, without the login that an address may hold. */
    static String explain(Throwable error) {
        return Addresses.scrub(error.toString().split("\n")[0]);
    }

    /** The file is private, and has its name only once it is whole. */
    void write(String name, String header, List<String> lines) throws IOException {
        // Some file systems set the mode even of a folder that exists, and a site may share this one.
        if (!exists()) {
            files.mkdirs(folder, new FsPermission((short) 0700));
        }
        Path partial = new Path(folder, name + ".partial");
        try {
            try (Writer file =
                    new BufferedWriter(new OutputStreamWriter(files.create(partial, false), UTF_8))) {
                files.setPermission(partial, new FsPermission((short) 0600));
                file.append(header).append('\n');
                for (String line : lines) {
                    file.append(line).append('\n');
                }
            }
            if (!files.rename(partial, new Path(folder, name))) {
                throw new IOException("cannot rename " + partial);
            }
        } catch (IOException error) {
            files.delete(partial, false);
            throw error;
        }
    }

    boolean exists() throws IOException {
        return files.exists(folder);
    }

    List<String> names() throws IOException {
        List<String> names = new ArrayList<>();
        for (FileStatus file : exists() ? files.listStatus(folder) : new FileStatus[0]) {
            names.add(file.getPath().getName());
        }
        return names;
    }

    InputStream open(String name) throws IOException {
        return files.open(new Path(folder, name));
    }

    void delete(String name) throws IOException {
        files.delete(new Path(folder, name), false);
    }

    @Override
    public void close() throws IOException {
        files.close();
    }

    @Override
    public String toString() {
        return Addresses.withoutLogin(folder.toString()).replaceFirst("^file:", "");
    }
}
