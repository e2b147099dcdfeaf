"""Random expressions of a wanted type, which pack, repack, conceal or measure what is in scope."""

from contextlib import contextmanager

from tests.dye.shapes import ITEM, KEYS, PLACE, TEXT, of
from tests.dye.unpacking import SECRET, Unpacker, Value


class Packer(Unpacker):
    """`scope` lists the values to draw from. `depth` bounds the steps that a type does not need."""

    scope = ()
    has_udfs = False

    def make(self, shape, depth=2):
        holders = [each for each in self.scope if each.shape.holds(shape)]

        def taken():
            return self.extract(self.dice.choice(holders), shape)

        def built():
            return getattr(self, f"_{shape.kind}")(shape, depth - 1)

        def either():
            return self.say.case(self.condition(), *self.alike(shape, depth - 1))

        def first_present():
            one, other = self.alike(shape, depth - 1)
            if self.dice.random() < 0.8:
                one = self.say.case(self.coin(), one, self.say.literal(None))
            return self.call("coalesce", one, other)

        def recast():
            twin = {PLACE: ITEM, ITEM: PLACE}.get(shape, shape)
            return self.say.cast(self.make(twin, depth - 1), shape.ddl(self.dice))

        def through_json():
            return self.extract(
                Value(self._json(of("json", shape), depth - 1), of("json", shape)), shape
            )

        is_free = depth > 0
        return self.choose(
            {
                taken: 10 * bool(holders),
                built: 6 * (is_free or not holders),
                either: 0.7 * is_free,
                first_present: 0.3 * is_free,
                recast: 1.5 * (is_free and shape.has("struct")),
                through_json: 0.7 * (is_free and not shape.is_string),
            }
        )

    def alike(self, shape, depth):
        """Two values whose fields are in the same order, as an array or a condition needs them."""
        if not shape.has("struct"):
            return [self.make(shape, depth) for _ in range(2)]
        if shape.is_flat and self.dice.random() < 0.6:
            fields = shape.shuffled(self.dice)
            return [self.struct_of([(n, self.make(TEXT, 0)) for n, _ in fields]) for _ in range(2)]
        ddl = shape.ddl(self.dice)
        return [self.say.cast(self.make(shape, min(depth, 0)), ddl) for _ in range(2)]

    def condition(self):
        """It holds for about half of the rows, and may read a value."""
        if self.dice.random() < 0.5:
            return self.coin()
        return f"({self.call('isnull', self.make(TEXT, 0))} == {self.coin()})"

    def struct_of(self, fields):
        if self.dice.random() < 0.5:
            return self.call("struct", *(self.say.named(code, name) for name, code in fields))
        pairs = ((self.say.literal(name), code) for name, code in fields)
        return self.call("named_struct", *(each for pair in pairs for each in pair))

    def _text(self, _, depth):
        say, call = self.say, self.call

        def text():
            return self.make(TEXT, depth)

        def reworded():
            name, *more = self.dice.choice(
                [
                    ("upper",),
                    ("trim",),
                    ("regexp_replace", "' +'", "' '"),
                    ("substring", "1", "9999"),
                ]
            )
            return call(name, text(), *more)

        def joined():
            return self.choose(
                {
                    lambda: call("concat", text(), say.literal(" "), text()): 2,
                    lambda: call("concat_ws", "' '", call("md5", text()), text()): 2,
                    lambda: call("format_string", "'<%s>'", text()): 1,
                }
            )

        def hashed():
            name, *more = self.dice.choice([("md5",), ("sha1",), ("sha2", "256"), ("mask",)])
            return call(name, text(), *more)

        def measured():
            name = self.dice.choice(("length", "length", "isnull", "xxhash64", "crc32"))
            return say.cast(call(name, text()), "string")

        def printed():
            code, shape = self.dice.choice(self.scope)
            if shape.is_string:
                return code
            return call("to_json", code) if self.dice.random() < 0.6 else say.cast(code, "string")

        def by_udf():
            name = self.dice.choice(("shout", "shout", "shout", "scramble"))
            return f"{name}({text()})"

        return self.choose(
            {
                reworded: 2,
                joined: 3,
                hashed: 4,
                measured: 2,
                printed: 2 * bool(self.scope),
                by_udf: 0.25 * self.has_udfs,
                lambda: self._cipher(of("cipher", TEXT), depth): 0.5,
                lambda: say.literal("-"): 0.5,
            }
        )

    def _struct(self, shape, depth):
        holders = [each for each in self.scope if each.shape.holds(shape)]
        if self.say.is_sql or not holders or self.dice.random() < 0.4:
            fields = shape.shuffled(self.dice)
            return self.struct_of([(name, self.make(part, depth)) for name, part in fields])
        code = self.extract(self.dice.choice(holders), shape)
        name, part = self.dice.choice(shape.fields)
        if shape.is_flat and self.dice.random() < 0.4:
            code += f".dropFields({name!r})"
        while part.kind == "struct" and self.dice.random() < 0.7:
            below, part = self.dice.choice(part.fields)
            name += f".{below}"
        return f"{code}.withField({name!r}, {self.make(part, depth)})"

    def _array(self, shape, depth):
        arrays = [each for each in self.scope if each.shape.kind == "array"]
        inner, call = shape.inner, self.call

        def mapped():
            code, its = self.dice.choice(arrays)
            return call("transform", code, self._function([its.inner], inner, depth))

        def paired():
            codes, shapes = zip(*self.dice.choices(arrays, k=2), strict=True)
            return call("zip_with", *codes, self._function([s.inner for s in shapes], inner, depth))

        def zipped():
            lists = (self.make(of("array", part), depth) for part in inner.parts)
            return self.say.cast(call("arrays_zip", *lists), shape.ddl(self.dice))

        def filtered():
            name = self.fresh("e")
            length = call("length", self.say.cast(name, "string"))
            keeps = self.say.function(
                [name], f"({call('isnull', name)} == {call('isnull', length)})"
            )
            return call("filter", self.make(shape, depth), keeps)

        return self.choose(
            {
                lambda: call("array", *self.alike(inner, depth)): 3,
                lambda: call("array", self.make(inner, depth)): 2,
                mapped: 6 * bool(arrays),
                paired: bool(arrays),
                zipped: 2 * (inner.kind == "struct"),
                filtered: depth >= 0,
                lambda: call("reverse", self.make(shape, depth)): 0.5 * (depth >= 0),
                lambda: call("concat", *self.alike(shape, depth)): 0.5 * (depth >= 0),
            }
        )

    def _map(self, shape, depth):
        maps = [each for each in self.scope if each.shape.kind == "map"]
        if maps and self.dice.random() < 0.5:
            code, its = self.dice.choice(maps)
            function = self._function([None, its.inner], shape.inner, depth)
            return self.call("transform_values", code, function)
        keys, values = list(map(self.say.literal, KEYS)), self.alike(shape.inner, depth)
        if self.dice.random() < 0.3:
            lists = (self.call("array", *each) for each in (keys, values))
            return self.call("map_from_arrays", *lists)
        return self.call("map", keys[0], values[0], keys[1], values[1])

    def _keyed(self, shape, depth):
        key = self.call("concat_ws", "' '", self.say.literal("k_"), self.make(TEXT, 0))
        value = self.make(shape.inner, depth)
        if self.dice.random() < 0.5:
            return self.call("map", key, value)
        entry = self.struct_of([("word", key), ("meaning", value)])
        return self.call("map_from_entries", self.call("array", entry))

    def _json(self, shape, depth):
        inner, chance = shape.inner, self.dice.random()
        if inner.is_flat and chance < 0.05:
            pairs = ((self.say.literal(name), self.make(TEXT, depth)) for name in inner.names)
            return self.call("to_json", self.call("map", *(each for p in pairs for each in p)))
        code = self.make(inner, depth + 1 if depth > 0 else depth)
        if self.has_variants and chance > 0.9:
            code = self.call("to_variant_object", code)
        return self.call("to_json", code)

    def _cipher(self, shape, depth):
        secret = self.say.literal(SECRET)
        return self.call("base64", self.call("aes_encrypt", self.make(shape.inner, depth), secret))

    def _function(self, arguments, result, depth):
        """A lambda that draws mostly from its arguments, but for those that have no shape."""
        names = [self.fresh("e") for _ in arguments]
        own = [Value(*each) for each in zip(names, arguments, strict=True) if each[1]]
        with self._within(own):
            return self.say.function(names, self.make(result, depth))

    @contextmanager
    def _within(self, values):
        outer = self.scope, self.has_udfs
        # Spark runs no Python function within a lambda.
        self.scope, self.has_udfs = [*values * len(self.scope), *self.scope], False
        yield
        self.scope, self.has_udfs = outer
