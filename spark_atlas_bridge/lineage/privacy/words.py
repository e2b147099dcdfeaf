"""Tells the words that people name things with from the values that Spark puts into names.

The answer depends on the name alone, so every job that meets a name gives the same one.
"""

from __future__ import annotations

from spark_atlas_bridge.patterns import regex

# Every character beyond ASCII counts as a letter, as Java and Python class them differently.
_LETTER = r"[^\x00-@\[-`{-\x7f]"
_WORD = r"[^\x00-/:-@\[-`{-\x7f]+"
_PART = r"(?![0-9])[^\x00-#%-/:-@\[-^`{-\x7f]+"  # letters, digits, _ and $
_IDENTIFIER = regex(rf"{_PART}(?:\.{_PART})*")
_LONG_RUN = regex(r"[a-z0-9]{16,}")
_DIGITS = regex(r"[0-9]+")
_BLANKS = "".join(map(chr, range(33)))  # as in the last heading of a CSV file from Windows
_LONGEST_PHRASE = 255

# sum(amount), count(1) and (a + b). Nobody gives these a constant that is worth hiding.
_OPERAND = rf"{_PART}(?:\.{_PART})?"
_OF_COLUMNS = regex(
    r"(?<![a-z0-9])(?:count\(1\)|(?:abs|any_value|approx_count_distinct|avg|collect_list"
    r"|collect_set|count|datediff|day|first|last|length|lower|max|max_by|mean|median|min|min_by"
    r"|month|size|stddev|sum|to_date|trim|upper|variance|year)"
    rf"\((?:distinct )?{_OPERAND}(?:, {_OPERAND})*\))"
    rf"|(?<![a-z0-9_])\({_OPERAND} [-+*/] {_OPERAND}\)"
)
# The expressions that Spark prints as bare words.
_KEYWORD = regex(r"case when | i?like ")
_TUPLE = regex(r"\{([^{}]*)\}")  # PIVOT on several columns: {2031, Q1}
# What may follow a heading in brackets: Weight(kg), Amount (US dollars)
_UNIT = regex(rf" ?\((?:[%$]|{_LETTER}{{1,3}})\)| \(([^()]*)\)| \[([^\[\]]*)\]")
# Words with ordinary punctuation, as in the header of a CSV file: Order Date, Growth %, cf:name
_HEADING = regex(
    r"(?:[-%#$@_<>] ?)?"
    rf"(?:{_WORD}(?:(?:\.? +|_+|['`]| ?[-./:&+] ?| [%#] ){_WORD})*(?: ?[%#$?.:+_])?)?"
)
_STREET = regex(rf"[0-9]+{_LETTER}? {_WORD} {_WORD}")
# A year, a day or a time of this century. Earlier ones are likelier to be birthdays.
_DATE = regex(
    r"(?<![0-9])20[0-9]{2}(?:-?(?:0[1-9]|1[0-2])(?:-?[0-3][0-9]"
    r"(?:[t _-]?[0-2][0-9](?:(?:[:-]|%3a)?[0-5][0-9]){0,2}z?)?)?)?(?![0-9])"
)
_SHORT_WORD = regex(rf"{_LETTER}+|{_LETTER}{{0,4}}[0-9]+{_LETTER}{{0,3}}")
_WORDS = regex(_WORD)

_FOLDER_VALUE = regex(r"[^\x00-\x1f!-,/:-@\[-^`{-\x7f]*")  # also space, -, . and _
# Under these keys even a plain word is masked.
_PRIVATE_KEY = regex(
    r"user(?:_?name)?|(?:.*[_.-])?(?:(?:access|api)_?key|birth(?:day|_?date)?|dob|e?mail|passw(?:or)?d"
    r"|phone|pin|pwd|secret|sig|signature|ssn|token)(?:[_.-].*)?"
)
# These arrange a lake, so digits in their values, as in table=address1, come from no row.
_LAYOUT_KEY = regex(
    r"(?:cluster|database|dataset|db|env|environment|layer|model|region|schema|shard|source|stage"
    r"|table|tenant|topic|type|v|version|zone)(?:_?name)?"
)


def is_plain_name(name: str) -> bool:
    """True of `total`, `Q1`, `Amount (USD)` and `sum(x)`; not of `concat(k, salt)` or `a@b.org`."""
    name = name.lower().strip(_BLANKS)
    if _IDENTIFIER.fullmatch(name):
        return not _holds_token(name)
    if len(name) > _LONGEST_PHRASE or _holds_token(name) or _KEYWORD.search(name):
        return False
    while (simpler := _OF_COLUMNS.sub("x", name)) != name:
        name = simpler
    if _IDENTIFIER.fullmatch(name):
        return True
    name = _TUPLE.sub(lambda match: match[1].replace(", ", "/"), name)
    name = _DATE.sub("x", _UNIT.sub(r" \1\2", name)).strip(" ")
    return bool(_HEADING.fullmatch(name)) and not _STREET.match(name) and _is_few_digits(name, 4)


def is_plain_folder(key: str, value: str) -> bool:
    """True of `env=prod`, `v=2` and `dt=2031-03-04`; not of `id=123` or `email=ann`."""
    key, value = key.lower(), _DATE.sub("x", value.lower())
    if _PRIVATE_KEY.fullmatch(key) or not _FOLDER_VALUE.fullmatch(value) or _holds_token(value):
        return False
    return bool(_LAYOUT_KEY.fullmatch(key)) or _is_few_digits(value, 2)


def _holds_token(text: str) -> bool:
    """A key or a digest is a long run in which letters and digits alternate."""
    return any(len(_DIGITS.findall(run)) > 2 for run in _LONG_RUN.findall(text))


def _is_few_digits(text: str, most: int) -> bool:
    """With digits only in short words, such as `q1` and `30d`."""
    return sum(map(len, _DIGITS.findall(text))) <= most and all(
        map(_SHORT_WORD.fullmatch, _WORDS.findall(text))
    )
