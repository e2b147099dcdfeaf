package sparkatlasbridge;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;

/**
 * For "import hive": lets Spark's built-in Hive 2.3 client read a metastore of 4.0.1 or later.
 * That has dropped the two calls by which the client reads tables. The client's Thrift stub knows
 * their successors, so they are made in their place, on the same connection and login.
 *
 * <p>It reaches into the client's private fields, and so is never used in a job's JVM.
 */
public final class MetastoreCalls implements InvocationHandler {
    private final Object stub;
    private final Class<?> api;

    private MetastoreCalls(Object stub, Class<?> api) {
        this.stub = stub;
        this.api = api;
    }

    /** Holds until the client reconnects. False if it holds already, or the catalog has another client. */
    public static boolean renew(Object catalog) {
        try {
            Object sparkClient = Reflect.get(catalog, "unwrapped", "client");
            Method accessor = sparkClient.getClass().getDeclaredMethod("msClient");
            accessor.setAccessible(true);
            Object synchronizing = Proxy.getInvocationHandler(accessor.invoke(sparkClient));
            Object retrying = Proxy.getInvocationHandler(Reflect.field(synchronizing, "client"));
            Object client = Reflect.field(retrying, "base");
            Field stub = client.getClass().getSuperclass().getDeclaredField("client");
            stub.setAccessible(true);
            if (Proxy.isProxyClass(stub.get(client).getClass())) {
                return false;
            }
            Class<?> api = stub.getType();
            // The check keeps old clients from misreading insert-only tables' rows, and we read none.
            api.getMethod("setMetaConf", String.class, String.class)
                    .invoke(stub.get(client), "metastore.client.capability.check", "false");
            InvocationHandler calls = new MetastoreCalls(stub.get(client), api);
            stub.set(client, Proxy.newProxyInstance(api.getClassLoader(), new Class<?>[] {api}, calls));
            return true;
        } catch (ReflectiveOperationException | RuntimeException e) {
            return false;
        }
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        try {
            switch (method.getName()) {
                case "get_table":
                    Object table = request("GetTableRequest", String.class, String.class).newInstance(arguments);
                    return Reflect.get(call("get_table_req", table), "getTable");
                case "get_table_objects_by_name":
                    Object tables = request("GetTablesRequest", String.class).newInstance(arguments[0]);
                    tables.getClass().getMethod("setTblNames", List.class).invoke(tables, arguments[1]);
                    return Reflect.get(call("get_table_objects_by_name_req", tables), "getTables");
                default:
                    return method.invoke(stub, arguments);
            }
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    private Constructor<?> request(String name, Class<?>... parameters) throws ReflectiveOperationException {
        return api.getClassLoader().loadClass("org.apache.hadoop.hive.metastore.api." + name).getConstructor(parameters);
    }

    private Object call(String name, Object request) throws ReflectiveOperationException {
        return api.getMethod(name, request.getClass()).invoke(stub, request);
    }
}
