package sparkatlasbridge;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Reads Spark's and Scala's objects by name, so that one jar serves every version of both.
 * What a version lacks, or what throws, reads as null. An Option reads as its content or null.
 */
final class Reflect {
    private static final ClassValue<Shape> SHAPES = new ClassValue<Shape>() {
        @Override
        protected Shape computeValue(Class<?> type) {
            return new Shape(type);
        }
    };

    private Reflect() {}

    /** The class's name without its package, enclosing classes or Scala's trailing dollar. */
    static String name(Object object) {
        return object == null ? "" : SHAPES.get(object.getClass()).name;
    }

    /** Whether the object's class or any supertype has this short or full name. */
    static boolean is(Object object, String type) {
        return object != null && SHAPES.get(object.getClass()).supertypes.contains(type);
    }

    static boolean isAny(Object object, Set<String> types) {
        return !Collections.disjoint(SHAPES.get(object.getClass()).supertypes, types);
    }

    /** Follows a chain of accessors. */
    static Object get(Object object, String... accessors) {
        for (String accessor : accessors) {
            object = object == null ? null : invoke(SHAPES.get(object.getClass()).accessor(accessor), object);
        }
        return object;
    }

    static String text(Object object, String... accessors) {
        Object value = get(object, accessors);
        return value == null ? "" : value.toString();
    }

    /** Calls a method that takes one String or Object. */
    static Object lookUp(Object object, String method, Object key) {
        return object == null ? null : invoke(SHAPES.get(object.getClass()).keyed(method), object, key);
    }

    /** Reads a field without running any code, so a lazy value that does I/O stays unevaluated. */
    static Object field(Object object, String name) {
        Field field = object == null ? null : SHAPES.get(object.getClass()).fields().get(name);
        try {
            return field == null ? null : unwrap(field.get(object));
        } catch (IllegalAccessException e) {
            return null;
        }
    }

    static Set<String> fieldNames(Object object) {
        return SHAPES.get(object.getClass()).fields().keySet();
    }

    /** The names of a case class's parameters. */
    static List<String> parameters(Object product) {
        return SHAPES.get(product.getClass()).parameters();
    }

    /** The elements of an array, or of a Java or Scala collection; none for null. */
    static List<Object> list(Object items) {
        if (items instanceof Object[]) {
            return Arrays.asList((Object[]) items);
        }
        if (items instanceof Collection) {
            return new ArrayList<>((Collection<?>) items);
        }
        List<Object> list = new ArrayList<>();
        Object iterator = get(items, "iterator");
        if (iterator != null) {
            Shape shape = SHAPES.get(iterator.getClass());
            Method hasNext = shape.accessor("hasNext");
            Method next = shape.accessor("next");
            while (Boolean.TRUE.equals(invoke(hasNext, iterator))) {
                list.add(invoke(next, iterator));
            }
        }
        return list;
    }

    /** The entries of a Java or Scala map. */
    static Map<?, ?> map(Object entries) {
        if (entries instanceof Map) {
            return (Map<?, ?>) entries;
        }
        Map<Object, Object> map = new LinkedHashMap<>();
        for (Object pair : list(entries)) {
            map.put(get(pair, "_1"), get(pair, "_2"));
        }
        return map;
    }

    private static Object invoke(Method method, Object object, Object... arguments) {
        try {
            return method == null ? null : unwrap(method.invoke(object, arguments));
        } catch (ReflectiveOperationException e) {
            return null;
        }
    }

    private static Object unwrap(Object value) {
        if (value == null || value instanceof String || !SHAPES.get(value.getClass()).isOption) {
            return value;
        }
        return is(value, "scala.Some") ? get(value, "get") : null;
    }

    /** What is known of one class, found on first use. */
    private static final class Shape {
        final String name;
        final boolean isOption;
        final Set<String> supertypes = new HashSet<>();
        private final Class<?> type;
        private final Map<String, Method> methods = new HashMap<>();
        private Map<String, Field> fields;
        private List<String> parameters;

        Shape(Class<?> type) {
            this.type = type;
            name = shortName(type);
            addSupertypes(type);
            isOption = supertypes.contains("scala.Option");
        }

        synchronized Method accessor(String name) {
            Method method = methods.get(name);
            if (method == null && !methods.containsKey(name)) {
                method = find(name);
                methods.put(name, method);
            }
            return method;
        }

        synchronized Method keyed(String name) {
            return methods.computeIfAbsent(name + "(key)", key -> {
                Method method = find(name, String.class);
                return method != null ? method : find(name, Object.class);
            });
        }

        synchronized Map<String, Field> fields() {
            if (fields == null) {
                fields = new LinkedHashMap<>();
                // The JDK's own fields are closed to us from Java 16 on.
                for (Class<?> owner = type; !owner.getName().startsWith("java."); owner = owner.getSuperclass()) {
                    for (Field field : owner.getDeclaredFields()) {
                        if (!Modifier.isStatic(field.getModifiers())) {
                            field.setAccessible(true);
                            // Scala prefixes a private field that a closure uses with its class.
                            fields.putIfAbsent(field.getName().replaceFirst(".*\\$\\$", ""), field);
                        }
                    }
                }
            }
            return fields;
        }

        synchronized List<String> parameters() {
            if (parameters == null) {
                parameters = new ArrayList<>();
                for (Constructor<?> constructor : type.getConstructors()) {
                    for (Parameter parameter : constructor.getParameters()) {
                        if (!parameters.contains(parameter.getName())) {
                            parameters.add(parameter.getName());
                        }
                    }
                }
            }
            return parameters;
        }

        private Method find(String name, Class<?>... arguments) {
            try {
                Method method = type.getMethod(name, arguments);
                if (!Modifier.isPublic(method.getDeclaringClass().getModifiers())) {
                    method.setAccessible(true);
                }
                return method;
            } catch (NoSuchMethodException | RuntimeException | LinkageError e) {
                return null;
            }
        }

        private void addSupertypes(Class<?> each) {
            if (each != null && supertypes.add(each.getName())) {
                supertypes.add(shortName(each));
                addSupertypes(each.getSuperclass());
                for (Class<?> implemented : each.getInterfaces()) {
                    addSupertypes(implemented);
                }
            }
        }

        private static String shortName(Class<?> type) {
            String name = type.getName();
            int end = name.endsWith("$") ? name.length() - 1 : name.length();
            return name.substring(Math.max(name.lastIndexOf('.'), name.lastIndexOf('$', end - 1)) + 1, end);
        }
    }
}
