package sparkatlasbridge;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds the client's request behind an execution of the Thrift server or of Spark Connect. */
final class Clients {
    private static final int MAX_OPERATIONS = 1000;

    static final class Operation {
        String user;
        /** Thrift's only, with its variables filled in. */
        String statement = "";
        /** Whether an execution has shown that it failed. */
        boolean failed;
        /** Whether an execution of it has ended. */
        boolean ended;
        /** Thrift's job group, or Connect's job tag. */
        private String mark;
    }

    private final Map<String, Operation> running = new Recent<>(MAX_OPERATIONS);

    void onThriftStart(Object event) {
        Operation operation = start(Reflect.text(event, "id"), Reflect.text(event, "userName"));
        operation.mark = Reflect.text(event, "groupId");
        operation.statement = Reflect.text(event, "statement");
    }

    void onConnectStart(Object event) {
        String name = Reflect.text(event, "userName");
        String tag = Reflect.text(event, "jobTag");
        start(tag, name.isEmpty() ? Reflect.text(event, "userId") : name).mark = tag;
    }

    /** Returns Thrift's operation, or null. */
    Operation onFinish(Object event) {
        running.remove(Reflect.text(event, "jobTag"));
        return running.remove(Reflect.text(event, "id"));
    }

    /** Null for the application's own statements, and where two users run the same text at once. */
    Operation of(Object start) {
        if (running.isEmpty()) {
            return null;
        }
        String description = Reflect.text(start, "description");
        Object group = Reflect.get(start, "jobGroupId");
        List<Object> tags = Reflect.list(Reflect.get(start, "jobTags"));
        List<Operation> byText = new ArrayList<>(); // Spark 3 puts no job group in an execution's events
        for (Operation operation : running.values()) {
            if (operation.mark.equals(group) || tags.contains(operation.mark)) {
                return operation;
            }
            if (!description.isEmpty() && operation.statement.equals(description)) {
                byText.add(operation);
            }
        }
        return byText.stream().map(operation -> operation.user).distinct().count() == 1 ? byText.get(0) : null;
    }

    /** Thrift's operation that ran a job in this group, or null. */
    Operation byGroup(String group) {
        return running.values().stream().filter(operation -> operation.mark.equals(group)).findAny().orElse(null);
    }

    /** Of several users who run the same text at once, one to whom no execution was put down yet. */
    Operation claim(String description) {
        for (Operation operation : running.values()) {
            if (!operation.ended && !description.isEmpty() && operation.statement.equals(description)) {
                return operation;
            }
        }
        return null;
    }

    private Operation start(String id, String user) {
        Operation operation = new Operation();
        operation.user = user;
        running.put(id, operation);
        return operation;
    }
}
