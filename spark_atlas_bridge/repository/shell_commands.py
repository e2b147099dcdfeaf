"""What the commands that carry SQL would do: the clients, and those that print or read text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from glob import escape
from pathlib import Path

from spark_atlas_bridge.repository.branches import DATE
from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.repository.scripts import Piece
from spark_atlas_bridge.repository.shell_clients import (
    Given,
    given_to_client,
    is_for_a_database,
    name_of,
)
from spark_atlas_bridge.repository.shell_words import UNKNOWN, Value, Words, unescaped
from spark_atlas_bridge.sql.text import Place
from spark_atlas_bridge.sql.variables import name_referred_to, reference

_REPLACEMENT = re.compile(r"s([^\w\s])((?:(?!\1).)+)\1((?:(?!\1).)*)\1(g?)", re.DOTALL)
_ESCAPE = re.compile(r"\\(\W)")
_RUNS_ITS_ARGUMENT = ("su", "sh", "bash", "runuser", "ssh")
_ONLY_NAME_IT = ("which", "type", "command", "chmod", "chown", "grep", "ls", "mkdir", "rm", "cd")


class Commands:
    """`evaluate` follows text as a script."""

    def __init__(
        self, finding: Finding, words: Words, evaluate: Callable[[str, Place, bool], str]
    ) -> None:
        self.saved: dict[str, str] = {}  # the files that the script has written
        self._finding = finding
        self._words = words
        self._evaluate = evaluate

    def assign(self, name: str, value: Value) -> None:
        """What is not known takes the variable's name, by which a user can then give it."""
        if isinstance(value, str) and name_referred_to(value) in ("value", *"123456789", name):
            value = self._finding.script.variables.get(name, reference(name))
        elif value == DATE:
            value = self._finding.script.variables.get(name, value)
        self._words.values[name] = value

    def save(self, file: str, text: str, appends: bool) -> None:
        self.saved[plain(file)] = self.saved.get(plain(file), "") * appends + text

    def content(self, file: str, at: Place) -> str:
        if (saved := self.saved.get(plain(file))) is not None:
            return saved
        found = self._finding.include(file, at)
        return self._finding.marks.marked(found[1], found[0], 1) if found else UNKNOWN

    def matching(self, word: str) -> list[str]:
        """The files of a pattern, such as sql/*.sql, beside the script."""
        pattern = re.sub(r".*\$\{[^}]*\}/", "", plain(word))
        if "*" not in pattern or "**" in pattern or pattern.startswith("/") or ".." in pattern:
            return [word]
        folder = Path(self._words.file).parent
        found = sorted(folder.glob("*".join(map(escape, pattern.split("*")))))
        return [str(each.relative_to(folder)) for each in found] or [word]

    def run(self, words: Sequence[str], given: str, at: Place) -> str:
        """Returns what it prints."""
        name, arguments = name_of(words[0]) if words else "", list(words[1:])
        operands = [each for each in arguments if not re.fullmatch(r"-\w*", plain(each))]
        match name:
            case "echo":
                text = " ".join(operands)
                return f"{unescaped(text) if '-e' in arguments else text}\n"
            case "printf" if arguments:
                values = iter(arguments[1:])
                return re.sub("%[sd]", lambda _: next(values, ""), unescaped(arguments[0]))
            case "cat":
                return "".join(self.content(each, at) for each in operands) if operands else given
            case "tee":
                for file in operands:
                    self.save(file, given, "-a" in arguments)
                return given
            case "sed" if "-i" not in arguments:
                return self._edited(operands, given, at)
            case "envsubst":
                return re.sub(r"\$\{?(\w+)\}?", self._exported, given)
            case "date":
                return DATE
            case "read" if operands:
                for variable in map(plain, operands):
                    self.assign(variable, given if given and "-d" in arguments else UNKNOWN)
            case "shift" if self._words.arguments:
                self._words.arguments = self._words.arguments[1:]
            case "source" | "." if operands:
                if found := self._finding.include(operands[0], at):
                    self._evaluate(found[1], (found[0], 1), True)
            case "eval":
                return self.follow(" ".join(arguments), at)
            case _ if name not in _ONLY_NAME_IT:
                return self._other(words, given, at)
        return ""

    def _other(self, words: Sequence[str], given: str, at: Place) -> str:
        client = given_to_client(words)
        if client and (client.sources or given):
            self._start(client, given, at)
        elif is_for_a_database(words):
            self._finding.pass_over(" ".join([*words, given]), at, "it is for another database")
        elif any(name_of(word) in _RUNS_ITS_ARGUMENT for word in words[:4]):
            return self.follow(given or words[-1], at)
        return UNKNOWN

    def follow(self, code: str, at: Place) -> str:
        """Text that is itself a command. Its lines are counted anew from its first."""
        places = self._finding.marks.places(code)
        self._finding.used.update(places if given_to_client(plain(code).split()) else ())
        kept = re.sub(r"\$\{date:[^}]*\}", "$(date)", plain(code))
        return self._evaluate(kept, places[0] if places else at, False) or UNKNOWN

    def _start(self, client: Given, given: str, at: Place) -> None:
        finding = self._finding
        pieces = [finding.piece(f"USE {client.database}", at)] if client.database else []
        has_own = any(option != "-i" for option, _ in client.sources)
        for option, value in [*client.sources, *([] if has_own else [("-e", given)])]:
            text = value if option == "-e" else self.saved.get(plain(value))
            if text is not None and not name_referred_to(plain(text).strip()):
                pieces.append(finding.piece(text, at))
            elif text is not None:
                finding.refuse(at, "its SQL is known only when it runs; run it under the listener")
            elif found := finding.include(value, at):
                own = tuple(finding.project.variables(found[0]).items())
                pieces.append(Piece(found[1], found[0], variables=own))
            elif option == "-f":
                finding.refuse(at, "the file after -f is not among those given; add its folder")
        finding.add(each._replace(variables=each.variables + client.variables) for each in pieces)

    def _exported(self, found: re.Match[str]) -> str:
        value = self._words.values.get(found[1])
        return value if isinstance(value, str) else reference(found[1])

    def _edited(self, operands: Sequence[str], given: str, at: Place) -> str:
        """Only plain replacements, as of a placeholder."""
        scripts = [plain(each) for each in operands if _REPLACEMENT.match(plain(each))]
        files = [each for each in operands if plain(each) not in scripts]
        text = "".join(self.content(each, at) for each in files) if files else given
        for script in scripts:
            if _REPLACEMENT.sub("", script).strip("; "):
                return UNKNOWN
            for _, old, new, everywhere in _REPLACEMENT.findall(script):
                if re.search(r"(?<!\\)[*\[^]|\\[\w(]", old):
                    return UNKNOWN
                old, new = _ESCAPE.sub(r"\1", old), _ESCAPE.sub(r"\1", new)
                self._finding.branches.step(len(text) + len(new) * text.count(old))
                lines = (
                    line.replace(old, new, -1 if everywhere else 1) for line in text.split("\n")
                )
                text = "\n".join(lines)
        return text if scripts else UNKNOWN
