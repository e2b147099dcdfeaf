"""The same steps as SQL and as PySpark. Each method takes code and gives code."""


class Sql:
    is_sql = True

    def column(self, name):
        return name

    def literal(self, value):
        return "NULL" if value is None else repr(value)

    def call(self, name, *arguments):
        return f"{name}({', '.join(arguments)})"

    def field(self, value, name):
        return f"{value}.{name}"

    def cast(self, value, ddl):
        return f"CAST({value} AS {ddl})"

    def named(self, value, *names):
        return f"{value} AS {names[0]}" if len(names) == 1 else f"{value} AS ({', '.join(names)})"

    def function(self, names, body):
        return f"{names[0]} -> {body}" if len(names) == 1 else f"({', '.join(names)}) -> {body}"

    def case(self, condition, one, other):
        return f"CASE WHEN {condition} THEN {one} ELSE {other} END"

    def over(self, value, partition, order):
        return f"{value} OVER (PARTITION BY {', '.join(partition)} ORDER BY {', '.join(order)})"

    def select(self, rows, columns):
        return f"(SELECT {', '.join(columns)} FROM {rows})"

    def where(self, rows, condition):
        return f"(SELECT * FROM {rows} WHERE {condition})"

    def group(self, rows, keys, columns):
        return f"(SELECT {', '.join([*keys, *columns])} FROM {rows} GROUP BY {', '.join(keys)})"


class Frames:
    is_sql = False

    def column(self, name):
        return f"F.col({name!r})"

    def literal(self, value):
        return f"F.lit({value!r})"

    def call(self, name, *arguments):
        return f"F.{'create_map' if name == 'map' else name}({', '.join(arguments)})"

    def field(self, value, name):
        return f"{value}.getField({name!r})"

    def cast(self, value, ddl):
        return f"{value}.cast({ddl!r})"

    def named(self, value, *names):
        return f"{value}.alias({', '.join(map(repr, names))})"

    def function(self, names, body):
        return f"lambda {', '.join(names)}: {body}"

    def case(self, condition, one, other):
        return f"F.when({condition}, {one}).otherwise({other})"

    def over(self, value, partition, order):
        window = f"Window.partitionBy({', '.join(partition)}).orderBy({', '.join(order)})"
        return f"{value}.over({window})"

    def select(self, rows, columns):
        return f"{rows}.select({', '.join(columns)})"

    def where(self, rows, condition):
        return f"{rows}.where({condition})"

    def group(self, rows, keys, columns):
        return f"{rows}.groupBy({', '.join(keys)}).agg({', '.join(columns)})"
