package org.apache.hadoop.fs;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.permission.FsPermission;

public abstract class FileSystem implements java.io.Closeable {
    public static native URI getDefaultUri(Configuration conf);

    public static native FileSystem newInstance(URI uri, Configuration conf) throws IOException;

    public static native Class<? extends FileSystem> getFileSystemClass(String scheme, Configuration conf) throws IOException;

    public abstract FileStatus[] globStatus(Path pattern) throws IOException;

    public abstract Path getHomeDirectory();

    public abstract boolean exists(Path path) throws IOException;

    public abstract boolean mkdirs(Path path, FsPermission permission) throws IOException;

    public abstract FSDataOutputStream create(Path path, boolean overwrite) throws IOException;

    public abstract void setPermission(Path path, FsPermission permission) throws IOException;

    public abstract boolean rename(Path from, Path to) throws IOException;

    public abstract boolean delete(Path path, boolean recursive) throws IOException;

    public abstract FileStatus[] listStatus(Path folder) throws IOException;

    public abstract FSDataInputStream open(Path path) throws IOException;
}
