package org.apache.hadoop.fs;

public class Path {
    public Path(String text) {}

    public Path(Path parent, String child) {}

    public native FileSystem getFileSystem(org.apache.hadoop.conf.Configuration conf) throws java.io.IOException;

    public native String getName();

    public native java.net.URI toUri();
}
