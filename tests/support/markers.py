"""Marker secrets with every awkward character, and the places that they are planted in."""

import re
import string

AWKWARD = [*string.punctuation, " ", "\t", "\n", "é", "密", "😀", "%40", "//", "=="]
_PIECE = re.compile(r"zq\d+xj", re.IGNORECASE)

JDBC_URLS = [
    "jdbc:mysql://etl:{}@db.invalid/shop",
    "jdbc:mysql://etl:12{}@db.invalid:3306/shop?ssl=true",
    "jdbc:mysql://db.invalid/shop?user=etl&password={}",
    "jdbc:mysql://address=(host=db.invalid)(port=3306)(password={})/shop",
    "jdbc:postgresql://db.invalid/shop?password={}&ssl=true",
    "jdbc:sqlserver://db.invalid;databaseName=shop;password={}",
    "jdbc:teradata://db.invalid/DATABASE=shop,USER=etl,PASSWORD={}",
    "jdbc:oracle:thin:etl/{}@db.invalid:1521:shop",
    'jdbc:oracle:thin:etl/"{}"@//db.invalid:1521/shop',
    "jdbc:oracle:thin:@//db.invalid/shop?password={}",
    "jdbc:db2://db.invalid:50000/shop:password={};",
    "jdbc:hive2://db.invalid:10000/shop;password={}",
    "jdbc:derby:memory:shop;password={}",
]
PATHS = [
    "s3a://ID:{}@lake/shop",
    "s3a://ID:12/{}@lake/shop",
    "ftp://etl:{}@files.invalid/shop",
    "wasbs://c@acct.invalid/shop?sv=1&sig={}",
    "https://files.invalid/shop?token={}",
]


def unlike_names(secrets):
    """Without those that nothing tells from a column's name, such as Zq123xJ_Zq456xJ."""
    return [each for each in secrets if not re.fullmatch(r"[\w$.\x80-\U0010ffff]+", each)]


def secrets(rng, more=0):
    """One for each awkward character, and `more` with several. Each piece is a marker by itself."""
    between = [[each] for each in AWKWARD]
    between += [rng.choices(AWKWARD, k=rng.randint(2, 4)) for _ in range(more)]
    return [_piece(rng) + "".join(mark + _piece(rng) for mark in marks) for marks in between]


def _piece(rng):
    return f"Zq{rng.randrange(100, 1000)}xJ"


def quoted(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def backquoted(text):
    return "`" + text.replace("`", "``") + "`"


def stored(folder):
    """The stores in a folder, with their journals and whatever was deleted from them."""
    return {path.name: path.read_text("latin-1") for path in folder.glob("*.db*") if path.is_file()}


def requested(atlas):
    return "".join(each.target + each.body.decode() for each in atlas.requests)


def leaks(seen):
    """By place, the text around the first marker."""
    return {
        place: text[max(found.start() - 200, 0) : found.end() + 40]
        for place, text in seen.items()
        if (found := _PIECE.search(text))
    }
