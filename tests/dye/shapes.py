"""The types of the columns that hold fields, and the source tables with a marker in each leaf.

Fields of one type may stand in any order, so that Spark's pairing by position and its pairing by
name give different rows. Every order is valid wherever its type is.
"""

import json
from dataclasses import dataclass

KEYS = ("k_one", "k_two")  # of every map whose keys are no data
KEY = "key"  # ends the marker in a map's key
ROWS = 32  # of a source: enough for each branch of a few conditions in turn to be taken


@dataclass(frozen=True)
class Shape:
    """`kind` is text, struct, array, map, keyed (a map whose keys are data), json or cipher.

    The last two are strings, which hold their one part as JSON or encrypted.
    """

    kind: str
    parts: tuple["Shape", ...] = ()
    names: tuple[str, ...] = ()

    @property
    def inner(self):
        return self.parts[0]

    @property
    def fields(self):
        return list(zip(self.names, self.parts, strict=True))

    @property
    def is_string(self):
        return self.kind in ("text", "json", "cipher")

    @property
    def is_flat(self):
        return self.kind == "struct" and set(self.parts) == {TEXT}

    def holds(self, other):
        return self == other or any(part.holds(other) for part in self.parts)

    def has(self, *kinds):
        """As Spark sees it, which does not look into strings."""
        return self.kind in kinds or (not self.is_string and any(p.has(*kinds) for p in self.parts))

    def shuffled(self, dice):
        """The fields, of which those of one type have changed places."""
        names = {part: [n for n, its in self.fields if its == part] for part in self.parts}
        for each in names.values():
            dice.shuffle(each)
        return [(names[part].pop(), part) for part in self.parts]

    def ddl(self, dice=None):
        if self.is_string:
            return "string"
        if self.kind == "struct":
            fields = self.shuffled(dice) if dice else self.fields
            return f"struct<{','.join(f'{name}:{part.ddl(dice)}' for name, part in fields)}>"
        return f"{'array<' if self.kind == 'array' else 'map<string,'}{self.inner.ddl(dice)}>"

    def inferred(self):
        """What Spark takes it for in JSON files that are read with no schema."""
        if self.kind == "map":
            return struct(**dict.fromkeys(KEYS, self.inner.inferred()))
        if self.is_string:
            return self
        return Shape(self.kind, tuple(part.inferred() for part in self.parts), self.names)


def struct(**fields):
    return Shape("struct", tuple(fields.values()), tuple(fields))


def of(kind, inner):
    return Shape(kind, (inner,))


# Names are in the order of the alphabet, as they are in an inferred schema.
TEXT = Shape("text")
PLACE = struct(city=TEXT, zip=TEXT)
ITEM = struct(code=TEXT, note=TEXT)
PERSON = struct(email=TEXT, name=TEXT, place=PLACE)

SOURCE_COLUMNS = {
    "s1": {"person": PERSON, "tags": of("array", TEXT)},
    "s2": {"items": of("array", ITEM), "homes": of("map", PLACE)},
    "s3": {"doc": of("json", PERSON), "props": of("map", TEXT)},
}


def random_shape(dice):
    shape = dice.choice((TEXT, TEXT, PLACE, ITEM, PERSON))
    for _ in range(dice.choice((0, 1, 1, 1, 2))):
        kinds = {"array": 4, "map": 2, "keyed": 0.5, "struct": 2}
        kinds |= {"cipher": 5} if shape.is_string else {"json": 8}
        (kind,) = dice.choices(list(kinds), list(kinds.values()))
        shape = struct(body=shape, label=TEXT) if kind == "struct" else of(kind, shape)
    return shape


def random_columns(dice):
    """Those that all datasets of one pipeline have, beside the ones that every pipeline has."""
    return {"x": random_shape(dice), "y": random_shape(dice), "z": TEXT}


def filled(shape, name):
    """A value in which each leaf holds its own name."""
    if shape.kind == "struct":
        return {field: filled(part, f"{name}.{field}") for field, part in shape.fields}
    if shape == TEXT:
        return name
    inner = filled(shape.inner, name)
    if shape.kind == "map":  # its keys are a part of its column too, so one of them is marked
        return dict.fromkeys((*KEYS, f"k_ {name}.{KEY}"), inner)
    return [inner] * 2 if shape.kind == "array" else json.dumps(inner)


def leaves(shape, name):
    if shape.kind == "struct":
        return [each for field, part in shape.fields for each in leaves(part, f"{name}.{field}")]
    keys = [f"{name}.{KEY}"] * (shape.kind == "map")
    return keys + leaves(shape.inner, name) if shape.parts else [name]
