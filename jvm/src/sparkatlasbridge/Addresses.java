package sparkatlasbridge;

import java.net.URI;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What may be recorded of a URL or a path. */
final class Addresses {
    private static final Set<String> ADDRESS_KEYS = Secrets.words(
            "description description_list address_list address protocol host port connect_data"
            + " service_name sid server load_balance failover");

    private static final Pattern LOGIN = Pattern.compile("(?<=://)[^/@:;?\\[]*:(?!\\d*(?:[/;?,]|$))[^?]*@");
    /** A token may stand in for the user, except in Azure's container@account. */
    private static final Pattern USER = Pattern.compile("(?i)(?<=://)(?<!(?:abfs|wasb)s?://)[^/;?]*@");
    private static final Pattern ORACLE_LOGIN = Pattern.compile("(?i)^(jdbc:oracle:\\w+:)[^@].*@");
    private static final Pattern QUERY_STRING = Pattern.compile("(?s)\\?[\\w.-]+=.*");
    private static final Pattern PROPERTY = Pattern.compile("[?;,:(/&]\\s*([\\w. -]+?)\\s*=");
    private static final Pattern DATABASE = Pattern.compile("(?i)[;,/]database(?:Name)?=([\\w$ .-]*)");

    private Addresses() {}

    /** Takes the login and the parameters out of a URL; other text stays as it is. */
    static String scrub(String text) {
        if (text.indexOf('@') >= 0) {
            text = USER.matcher(LOGIN.matcher(text).replaceAll("")).replaceAll("");
            text = ORACLE_LOGIN.matcher(text).replaceFirst("$1@");
        }
        if (text.regionMatches(true, 0, "jdbc:", 0, "jdbc:".length())) {
            return addressOnly(text);
        }
        return text.indexOf('?') >= 0 ? QUERY_STRING.matcher(text).replaceFirst("") : text;
    }

    /** Each driver quotes values in its own way, so nothing after an unknown key can be trusted. */
    private static String addressOnly(String url) {
        for (Matcher property = PROPERTY.matcher(url); property.find(); ) {
            if (!ADDRESS_KEYS.contains(property.group(1).toLowerCase(Locale.ROOT))) {
                Matcher database = DATABASE.matcher(url);
                return url.substring(0, property.start()) + (database.find() ? ";database=" + database.group(1) : "");
            }
        }
        return url;
    }

    static String decode(URI uri) {
        return (uri.getScheme() == null ? "" : uri.getScheme() + ":")
                + (uri.getAuthority() == null ? "" : "//" + uri.getAuthority())
                + (uri.getPath() == null ? "" : uri.getPath());
    }
}
