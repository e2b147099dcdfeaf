package sparkatlasbridge;

import java.util.Collection;
import java.util.Map;

/** Writes maps, collections, strings, numbers and booleans as one line of ASCII JSON. */
final class Json {
    /** A value with one form for the worker's memory and another for a file. */
    abstract static class TwoForms {
        abstract void write(StringBuilder out, boolean confidential);
    }

    private Json() {}

    /** A value that may hold a literal: the worker gets it, and the spool gets null. */
    static Object confidential(Object value) {
        return either(value, null);
    }

    static Object either(Object forWorker, Object forSpool) {
        return new TwoForms() {
            @Override
            void write(StringBuilder out, boolean confidential) {
                Json.write(confidential ? forWorker : forSpool, out, confidential);
            }
        };
    }

    static String of(Object value, boolean confidential) {
        StringBuilder out = new StringBuilder();
        write(value, out, confidential);
        return out.toString();
    }

    /** For the worker, and for a file. Most plans have just one form. */
    static String[] bothForms(Object value) {
        StringBuilder out = new StringBuilder();
        boolean differs = write(value, out, true);
        String forWorker = out.toString();
        return new String[] {forWorker, differs ? of(value, false) : forWorker};
    }

    static String quote(String text) {
        return of(text, false);
    }

    /** Returns whether the value holds any that has two forms. */
    private static boolean write(Object value, StringBuilder out, boolean confidential) {
        boolean twoForms = false;
        if (value instanceof Integer) {
            out.append(((Integer) value).intValue());
        } else if (value instanceof String) {
            writeText((String) value, out);
        } else if (value instanceof TwoForms) {
            ((TwoForms) value).write(out, confidential);
            twoForms = true;
        } else if (value instanceof Map) {
            String separator = "";
            out.append('{');
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                if (entry.getValue() != null) {
                    writeText(entry.getKey().toString(), out.append(separator));
                    twoForms |= write(entry.getValue(), out.append(':'), confidential);
                    separator = ",";
                }
            }
            out.append('}');
        } else if (value instanceof Collection) {
            String separator = "";
            out.append('[');
            for (Object item : (Collection<?>) value) {
                twoForms |= write(item, out.append(separator), confidential);
                separator = ",";
            }
            out.append(']');
        } else {
            out.append(value instanceof Number || value instanceof Boolean ? value : null);
        }
        return twoForms;
    }

    private static void writeText(String text, StringBuilder out) {
        out.append('"');
        for (int i = 0; i < text.length(); i++) {
            char each = text.charAt(i);
            if (each == '"' || each == '\\') {
                out.append('\\').append(each);
            } else if (each < ' ' || each > '~') {
                out.append("\\u").append(Integer.toHexString(0x10000 | each), 1, 5);
            } else {
                out.append(each);
            }
        }
        out.append('"');
    }
}
