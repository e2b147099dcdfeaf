"""sqlglot's token types, under the short name `T`."""

from types import ModuleType
from typing import TYPE_CHECKING

from sqlglot.tokenizer_core import TokenType

__all__ = ["T"]

if TYPE_CHECKING:
    T = TokenType
else:
    # Before Python 3.12, looking up an enum's member costs as much as several calls. A module's
    # attributes are the quickest of all.
    T = ModuleType("T")
    vars(T).update(TokenType.__members__)
