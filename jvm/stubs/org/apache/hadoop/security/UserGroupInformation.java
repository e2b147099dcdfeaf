package org.apache.hadoop.security;

import java.io.IOException;
import java.security.PrivilegedExceptionAction;

public abstract class UserGroupInformation {
    public static native UserGroupInformation getCurrentUser() throws IOException;

    public static native UserGroupInformation getLoginUser() throws IOException;

    public abstract String getShortUserName();

    public abstract boolean isFromKeytab();

    public abstract void checkTGTAndReloginFromKeytab() throws IOException;

    public abstract <T> T doAs(PrivilegedExceptionAction<T> action)
            throws IOException, InterruptedException;
}
