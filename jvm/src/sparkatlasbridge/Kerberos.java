package sparkatlasbridge;

import java.io.File;
import java.io.IOException;
import java.security.PrivilegedActionException;
import java.security.PrivilegedExceptionAction;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import javax.security.auth.Subject;
import javax.security.auth.kerberos.KerberosTicket;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.auth.login.Configuration;
import javax.security.auth.login.LoginContext;
import javax.security.auth.login.LoginException;
import org.apache.hadoop.security.UserGroupInformation;
import org.ietf.jgss.GSSContext;
import org.ietf.jgss.GSSException;
import org.ietf.jgss.GSSManager;
import org.ietf.jgss.GSSName;
import org.ietf.jgss.Oid;

/** Makes SPNEGO tokens for the worker, since a login from a keytab exists only inside the JVM. */
final class Kerberos {
    private static final String SPNEGO = "1.3.6.1.5.5.2";
    private static final long RENEWAL_MILLIS = 60_000;

    private final String principal;
    private final String keytab;
    private Subject subject;
    private LoginException refusal;
    private long refusedKeytabTime;

    /** Both are empty unless Spark was given them. */
    Kerberos(String principal, String keytab) {
        this.principal = principal;
        this.keytab = keytab;
    }

    /** A new token each time, as a server refuses one that it has seen. It may wait for the KDC. */
    @SuppressWarnings("removal") // Subject.doAs has no successor in Java 8.
    synchronized String token(String host) throws Exception {
        PrivilegedExceptionAction<String> initiate = () -> initiate(host);
        UserGroupInformation hadoopUser = UserGroupInformation.getLoginUser();
        if (hadoopUser.isFromKeytab()) {
            hadoopUser.checkTGTAndReloginFromKeytab();
            return hadoopUser.doAs(initiate);
        }
        // With Hadoop's security off, Spark takes --keytab and logs nobody in.
        if (!hasTicket()) {
            subject = logIn();
        }
        try {
            return Subject.doAs(subject, initiate);
        } catch (PrivilegedActionException wrapped) {
            throw wrapped.getException();
        }
    }

    private static String initiate(String host) throws IOException {
        try {
            GSSManager manager = GSSManager.getInstance();
            GSSName service = manager.createName("HTTP@" + host, GSSName.NT_HOSTBASED_SERVICE);
            GSSContext context =
                    manager.createContext(service, new Oid(SPNEGO), null, GSSContext.DEFAULT_LIFETIME);
            try {
                return Base64.getEncoder().encodeToString(context.initSecContext(new byte[0], 0, 0));
            } finally {
                context.dispose();
            }
        } catch (GSSException error) {
            throw new IOException(error.getMessage(), error); // Hadoop's doAs hides other kinds.
        }
    }

    private boolean hasTicket() {
        long needed = System.currentTimeMillis() + RENEWAL_MILLIS;
        return subject != null
                && subject.getPrivateCredentials(KerberosTicket.class).stream()
                        .filter(ticket -> ticket.isCurrent() && ticket.getEndTime().getTime() > needed)
                        .anyMatch(ticket -> ticket.getServer().getName().startsWith("krbtgt/"));
    }

    /** A keytab that was refused is not tried again until it changes, as KDCs lock accounts. */
    private Subject logIn() throws LoginException {
        long keytabTime = new File(keytab).lastModified();
        if (refusal != null && keytabTime == refusedKeytabTime) {
            throw refusal;
        }
        LoginContext login = new LoginContext("spark-atlas-bridge", null, null, configuration());
        try {
            login.login();
        } catch (LoginException error) {
            boolean kdcWasReached = !(error.getCause() instanceof IOException);
            refusal = kdcWasReached && !keytab.isEmpty() ? error : null;
            refusedKeytabTime = keytabTime;
            throw error;
        }
        return login.getSubject();
    }

    /** Our own, so that the job's JAAS settings are neither needed nor changed. */
    private Configuration configuration() {
        Map<String, String> options = new HashMap<>();
        options.put("doNotPrompt", "true");
        if (keytab.isEmpty()) {
            options.put("useTicketCache", "true");
        } else {
            options.put("useKeyTab", "true");
            options.put("keyTab", keytab);
            options.put("principal", principal);
        }
        AppConfigurationEntry module =
                new AppConfigurationEntry(
                        "com.sun.security.auth.module.Krb5LoginModule",
                        AppConfigurationEntry.LoginModuleControlFlag.REQUIRED,
                        options);
        return new Configuration() {
            @Override
            public AppConfigurationEntry[] getAppConfigurationEntry(String name) {
                return new AppConfigurationEntry[] {module};
            }
        };
    }
}
