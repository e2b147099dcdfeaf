"""Random expressions that take a part out of a value. They know types, and nothing of lineage."""

from itertools import count
from typing import NamedTuple

from tests.dye.shapes import KEYS, TEXT, Shape, of

SECRET = "0123456789abcdef"


class Value(NamedTuple):
    code: str
    shape: Shape


class Unpacker:
    def __init__(self, dice, dialect, has_variants):
        self.dice, self.say, self.call = dice, dialect, dialect.call
        self.has_variants = has_variants
        self._numbers = count(1)

    def choose(self, weights):
        """Runs one of {function: weight}. A weight that is false rules its function out."""
        return self.dice.choices(list(weights), [each or 0 for each in weights.values()])[0]()

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def by_row(self, bound):
        """A number below the bound that differs from row to row."""
        salt = self.say.literal(self.dice.randrange(1000))
        return self.call("pmod", self.call("hash", self.say.column("n"), salt), bound)

    def extract(self, value, wanted):
        while value.shape != wanted:
            value = getattr(self, f"_from_{value.shape.kind}")(value, wanted)
        return value.code

    def _from_struct(self, value, wanted):
        name, part = self._field_with(value.shape, wanted)
        return Value(self.say.field(value.code, name), part)

    def _from_array(self, value, wanted):
        code, inner = value.code, value.shape.inner

        def joined():
            name = self.fresh("e")
            each = self.say.function([name], self.extract(Value(name, inner), TEXT))
            return Value(self.call("array_join", self.call("transform", code, each), "' '"), TEXT)

        def folded():
            total, name = self.fresh("e"), self.fresh("e")
            body = self.call("concat_ws", "' '", total, self.extract(Value(name, inner), TEXT))
            step = self.say.function([total, name], body)
            return Value(self.call("aggregate", code, self.say.literal(""), step), TEXT)

        def any_element():
            return Value(self.call("get", code, self.by_row(self.call("size", code))), inner)

        def first_element():
            return Value(f"{code}[0]", inner)

        is_text = wanted == TEXT
        return self.choose({joined: 3 * is_text, folded: is_text, any_element: 4, first_element: 1})

    def _from_map(self, value, _):
        code, shape = value

        def values():
            return Value(self.call("map_values", code), of("array", shape.inner))

        def any_key():
            key = self.say.case(self.coin(), *map(self.say.literal, KEYS))
            return Value(self.call("element_at", code, key), shape.inner)

        def one_key():
            return Value(f"{code}[{self.dice.choice(KEYS)!r}]", shape.inner)

        return self.choose({values: 3, any_key: 3, one_key: 1})

    def _from_keyed(self, value, wanted):
        if wanted == TEXT and self.dice.random() < 0.5:
            return Value(self.call("map_keys", value.code), of("array", TEXT))
        return Value(self.call("map_values", value.code), of("array", value.shape.inner))

    def _from_cipher(self, value, _):
        plain = self.call(
            "aes_decrypt", self.call("unbase64", value.code), self.say.literal(SECRET)
        )
        return Value(self.say.cast(plain, "string"), value.shape.inner)

    def _from_json(self, value, wanted):
        code, inner = value.code, value.shape.inner
        path, part = "$", inner
        while (
            part.kind == "struct" and part != wanted and (path == "$" or self.dice.random() < 0.8)
        ):
            name, part = self._field_with(part, wanted)
            path += f".{name}" if self.dice.random() < 0.9 else f'["{name}"]'

        def parsed():
            return Value(self.call("from_json", code, repr(inner.ddl(self.dice))), inner)

        def by_path():
            found = self.call("get_json_object", code, repr(path.replace('"', "'")))
            return Value(found, part if part.is_string else of("json", part))

        def as_variant():
            variant = self.call("parse_json", code)
            found = self.call("variant_get", variant, repr(path), repr(part.ddl(self.dice)))
            return Value(found, part)

        def as_map():
            found = self.call("from_json", code, "'map<string,string>'")
            return Value(f"{found}[{self.dice.choice(inner.names)!r}]", TEXT)

        return self.choose(
            {
                parsed: 4,
                by_path: 5 * (path != "$"),
                as_variant: 2 * self.has_variants,
                as_map: 0.5 * (inner.is_flat and wanted == TEXT),
            }
        )

    def coin(self):
        return f"({self.by_row(self.say.literal(2))} == 0)"

    def _field_with(self, shape, wanted):
        return self.dice.choice([each for each in shape.fields if each[1].holds(wanted)])
