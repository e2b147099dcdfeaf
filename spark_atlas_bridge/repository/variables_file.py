"""The file that gives variables their values, for each file or glob."""

from __future__ import annotations

import configparser
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.patterns import regex

NAME = "spark-atlas-bridge.ini"
_QUOTED = regex(r'^"([^"]*)"$')  # single quotes stay, as they make a literal of SQL


@dataclass(slots=True)
class VariablesFile:
    """Its sections are paths from `folder`. Of those that cover a file, the later ones win."""

    path: str = ""
    folder: str = "."
    sections: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    stands_in: tuple[str, str] = ("", "")  # a folder, and the one whose paths the sections have
    _numbers: dict[str, int] = field(init=False)
    _globs: list[str] = field(init=False)
    _used: set[str] = field(init=False, default_factory=set)

    def __post_init__(self) -> None:
        self._numbers = {name: number for number, name in enumerate(self.sections)}
        self._globs = [name for name in self.sections if "*" in name or "?" in name]

    def of(self, file: str) -> dict[str, str]:
        if not self.sections:
            return {}
        if file.startswith(own := str(PurePath(self.stands_in[0]))) and own != ".":
            file = self.stands_in[1] + file.removeprefix(own)
        path = PurePath(os.path.relpath(file, self.folder))
        names = [each.as_posix() for each in (path, *path.parents)]
        found = {name for name in names if name in self.sections}
        found.update(each for each in self._globs if _matches(names[0], each))
        self._used |= found
        ordered = (self.sections[name] for name in sorted(found, key=self._numbers.__getitem__))
        return {name: value for section in ordered for name, value in section.items()}

    def stale(self) -> Iterator[str]:
        """The sections that name a file which is not there."""
        for name in self.sections.keys() - self._used - {*self._globs}:
            if not Path(self.folder, name).exists():
                yield f"{self.path} has a section [{name}], but there is no such file."


def _matches(path: str, glob: str) -> bool:
    return fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", ""))


def find(given: str | None, paths: Sequence[str]) -> VariablesFile:
    """The one that is given, else the first in a folder that is given or in the working one."""
    places = (Path(each, NAME) for each in (*paths, "."))
    file = Path(given) if given else next((each for each in places if each.is_file()), None)
    if file is None:
        return VariablesFile()
    parser = configparser.ConfigParser(
        delimiters=("=",),
        inline_comment_prefixes=("#",),
        interpolation=None,
        strict=False,
        default_section="\0",
    )
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        lines = file.read_text("utf-8-sig").splitlines()
        parser.read_file(["[*]", *map(str.strip, lines)])  # or an indented line would continue one
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}. Check --var-file.") from None
    except UnicodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it so.") from None
    except configparser.ParsingError as error:
        line = error.errors[0][0] - 1
        raise UsageError(f"{file}:{line}: write `name = value`, or `[a file or glob]`.") from None
    sections = {
        PurePath(name.strip().replace("\\", "/")).as_posix(): {
            key: _QUOTED.sub(r"\1", value) for key, value in parser[name].items() if value
        }
        for name in parser.sections()
    }
    return VariablesFile(str(file), str(file.parent), sections)
