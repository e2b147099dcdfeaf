"""A random query over one source: up to two steps that reshape its rows, and then a selection.

No step loses a row's trail or its number `n`, so the trails still tell which flows are current.
"""

from tests.dye.packing import Packer
from tests.dye.pipelines import COLUMNS
from tests.dye.shapes import TEXT, of, random_shape, struct
from tests.dye.unpacking import Value

_CARRIED = (*COLUMNS, "trail", "n")


class Query(Packer):
    def over(self, rows, columns, wanted):
        """The code of the reshaped rows, and that of a value for each of the `wanted` columns."""
        self.rows, self.columns = rows, {}
        self._offer({**dict.fromkeys(COLUMNS, TEXT), **columns}, favoured=columns)
        for _ in range(self.dice.choice((0, 0, 0, 1, 1, 2))):
            self.choose(
                {
                    self._project: 2,
                    self._star: 2,
                    self._restructure: 2,
                    self._generate: 5,
                    self._aggregate: 3,
                    self._window: 1,
                    self._filter: 1,
                    self._join_with: 0.3 * (not self.say.is_sql),
                }
            )
        return self.rows, {name: self.make(shape) for name, shape in wanted.items()}

    def _offer(self, columns, favoured=None):
        """What was made last is drawn most, so that most steps bear on the result."""
        self.columns |= columns
        names = [*self.columns, *[*(favoured or columns)] * 3]
        self.scope = [Value(self.say.column(name), self.columns[name]) for name in names]

    def _add(self, code, *shapes):
        names = [self.fresh("c") for _ in shapes]
        self._select(self.say.named(code, *names))
        self._offer(dict(zip(names, shapes, strict=True)))

    def _select(self, code):
        self.rows = self.say.select(self.rows, [self.say.column("*"), code])

    def _column(self, *kinds):
        """The name of a column of one of these kinds, which is made if there is none."""
        while not (names := [n for n, shape in self.columns.items() if shape.kind in kinds]):
            if (shape := random_shape(self.dice)).kind in kinds:
                self._add(self.make(shape, 1), shape)
        return self.dice.choice(names)

    def _value(self, *kinds):
        name = self._column(*kinds)
        return Value(self.say.column(name), self.columns[name])

    def _project(self):
        shape = random_shape(self.dice)
        self._add(self.make(shape), shape)

    def _star(self):
        name = self._column("struct")
        fields = dict(self.columns[name].fields)
        if self.columns.keys().isdisjoint(fields):
            self._select(self.say.column(f"{name}.*"))
            self._offer(fields)

    def _restructure(self):
        def zipped():
            one, inner = self._column("array"), random_shape(self.dice)
            self._add(self.make(of("array", inner), 0), of("array", inner))
            other = list(self.columns)[-1]
            shape = struct(**{name: self.columns[name].inner for name in (one, other)})
            self._add(
                self.call("arrays_zip", *map(self.say.column, shape.names)), of("array", shape)
            )

        def entries():
            code, shape = self._value("map", "keyed")
            entry = struct(key=TEXT, value=shape.inner)
            self._add(self.call("map_entries", code), of("array", entry))

        def bundled():
            names = self.dice.sample(list(self.columns), 2)
            shape = struct(**{name: self.columns[name] for name in names})
            self._add(self.call("struct", *map(self.say.column, names)), shape)

        def dropped():
            code, shape = self._value("struct")
            if len(shape.parts) > 1:
                gone = self.dice.choice(shape.names)
                left = struct(**{name: part for name, part in shape.fields if name != gone})
                self._add(f"{code}.dropFields({gone!r})", left)

        self.choose({zipped: 2, entries: 1, bundled: 2, dropped: 4 * (not self.say.is_sql)})

    def _generate(self):
        def exploded():
            code, shape = self._value("array", "map", "keyed")
            name = self.dice.choice(("explode", "explode", "explode_outer", "posexplode"))
            shapes = [TEXT] * (shape.kind != "array") + [shape.inner]
            if shape.kind == "array" and shape.inner.kind == "struct" and self.dice.random() < 0.5:
                name, shapes = "inline", shape.inner.parts
            return self.call(name, code), [None] * (name == "posexplode") + list(shapes)

        def inlined():
            shape = self._value("struct").shape
            return self.call("inline", self.make(of("array", shape), 0)), shape.parts

        def stacked():
            shapes = [TEXT, random_shape(self.dice)]
            rows = zip(*(self.alike(shape, 0) for shape in shapes), strict=True)
            cells = (cell for row in rows for cell in row)
            return self.call("stack", self.say.literal(2), *cells), shapes

        def tupled():
            shape = self._value("struct").shape
            fields = self.dice.sample(shape.fields, min(2, len(shape.parts)))
            document = self.make(of("json", shape), 0)
            code = self.call("json_tuple", document, *(repr(name) for name, _ in fields))
            return code, [part if part.is_string else of("json", part) for _, part in fields]

        code, shapes = self.choose({exploded: 5, inlined: 1, stacked: 2, tupled: 2})
        names = [self.fresh("c") for _ in shapes]
        if self.say.is_sql and self.dice.random() < 0.6:
            view = f"LATERAL VIEW {code} {self.fresh('g')} AS {', '.join(names)}"
            self.rows = f"(SELECT * FROM {self.rows} {view})"
        else:
            self._select(self.say.named(code, *names))
        self._offer({name: shape for name, shape in zip(names, shapes, strict=True) if shape})

    def _aggregate(self):
        """A group has the rows that an earlier step or statement made of one row."""
        made = {self.fresh("c"): self._aggregated() for _ in range(3)}
        named = [self.say.named(value.code, name) for name, value in made.items()]
        self.rows = self.say.group(self.rows, list(map(self.say.column, _CARRIED)), named)
        self.columns = dict.fromkeys(COLUMNS, TEXT)
        self._offer({name: value.shape for name, value in made.items()})

    def _aggregated(self):
        (code, shape), call = self.dice.choice(self.scope), self.call
        has_order = not shape.has("map", "keyed")

        def rank():
            """A different row of the group wins from one group to the next."""
            return call("hash", self.say.column("n"), self.say.cast(code, "string"))

        def latest():
            fields = [("rank", rank()), ("kept", code), ("other", self.make(TEXT, 0))]
            top = call("max", self.struct_of(fields))
            return Value(self.say.field(top, "kept"), shape)

        def counted():
            return Value(self.say.cast(call("count", code), "string"), TEXT)

        return self.choose(
            {
                lambda: Value(call(self.dice.choice(("max", "min")), code), shape): 2 * has_order,
                lambda: Value(call("first", code), shape): 0.5,
                lambda: Value(call("max_by", code, rank()), shape): 2,
                lambda: Value(call("max_by", code, self.make(TEXT, 0)), shape): 1,
                lambda: Value(call("collect_list", code), of("array", shape)): 3,
                lambda: Value(call("collect_set", code), of("array", shape)): has_order,
                latest: 3 * has_order,
                counted: 2,
            }
        )

    def _window(self):
        code, shape = self.dice.choice(self.scope)
        name = self.dice.choice(("lag", "lead", "last", "row_number", "count"))
        value = self.call(name) if name == "row_number" else self.call(name, code)
        order = [self.say.column("n"), self.make(TEXT, 0)]
        value = self.say.over(value, [self.say.column("trail")], order)
        if name in ("row_number", "count"):
            value, shape = self.say.cast(value, "string"), TEXT
        self._add(value, shape)

    def _filter(self):
        """It reads a value, and keeps every row."""
        length = self.call("length", self.call("concat_ws", "' '", self.make(TEXT, 0)))
        self.rows = self.say.where(self.rows, f"({length} >= 0)")

    def _join_with(self):
        pair = f"join_with({self.rows})"
        carried = [self.say.column(f"_1.{name}") for name in _CARRIED]
        names = {self.fresh("c"): self.dice.choice(list(self.columns)) for _ in range(3)}
        taken = [
            self.say.named(self.say.column(f"_{self.dice.choice('12')}.{old}"), new)
            for new, old in names.items()
        ]
        self.rows = self.say.select(pair, carried + taken)
        shapes = {new: self.columns[old] for new, old in names.items()}
        self.columns = dict.fromkeys(COLUMNS, TEXT)
        self._offer(shapes)
