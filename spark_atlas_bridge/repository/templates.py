"""Jinja as Airflow uses it, in Jinja's sandbox. What only a run knows becomes a `${variable}`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.tests import test_defined
from jinja2.utils import missing

from spark_atlas_bridge.repository.branches import DATE, TooMuch
from spark_atlas_bridge.repository.marks import plain
from spark_atlas_bridge.repository.project import Finding
from spark_atlas_bridge.sql import SqlError
from spark_atlas_bridge.sql.text import Place
from spark_atlas_bridge.sql.variables import reference

_DATES = re.compile(
    r"(?:(?:prev|next|yesterday|tomorrow)_)?(?:ds|ts|execution_date)(?:_nodash\w*|_success)?"
    r"|logical_date|(?:prev_)?data_interval_\w+|ds_add|ds_format|datetime|dateutil|timedelta"
)
_DATE_FILTERS = ("ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz")
# These hold a job's own values, as in params.db or var.value.db.
_HOLDERS = frozenset({"params", "var", "value", "json", "dag_run", "conf", "macros"})
_OF_DBT = frozenset({"ref", "source", "config"})
_STEP = "_step"
_LARGEST_FACTOR = 10_000


def rendered(
    text: str, at: Place, finding: Finding, given: Mapping[str, object], is_marked: bool = False
) -> list[str]:
    """Once with each unknown condition true, and once with each false. Raises SqlError."""
    found = []
    try:
        for truth in (True, False):
            values = _Values({**finding.script.variables, **given}, truth)
            found.append(_Sandbox(finding, values, at, is_marked).render(text))
            if not values.was_asked:
                break
    except SqlError:
        raise
    except jinja2.TemplateSyntaxError as error:
        line = at[1] + error.lineno - 1
        raise SqlError(f"its Jinja is malformed or has an unknown filter (line {line})") from None
    except jinja2.TemplateNotFound:
        raise SqlError("a template that it includes is not among the files") from None
    except jinja2.exceptions.SecurityError:
        raise SqlError("its Jinja does what the sandbox forbids") from None
    except Exception as error:  # a template can raise anything, with its own text in the message
        raise SqlError(f"its Jinja fails with {type(error).__name__}; check its values") from None
    return list(dict.fromkeys(found))


class _Values:
    def __init__(self, given: Mapping[str, object], truth: bool) -> None:
        self.was_asked = False
        self._given = given
        self._truth = truth

    def get(self, name: str, *default: object) -> object:
        if name in self._given and name not in _HOLDERS:
            value = self._given[name]
            return {"true": True, "false": False}.get(str(value).lower(), value)
        return default[0] if default else _Later(self, DATE if _DATES.fullmatch(name) else name)

    def guess(self) -> bool:
        self.was_asked = True
        return self._truth


class _Later(jinja2.Undefined):
    """A value that only a run has. Whatever is made of it is unknown too."""

    __slots__ = ("_name", "_values")

    def __init__(self, values: _Values, name: str) -> None:
        super().__init__()
        self._values, self._name = values, name

    def __str__(self) -> str:
        return DATE if self._name == DATE else reference(self._name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("unsafe_callable", "alters_data", "jinja_pass_arg"):
            raise AttributeError(name)
        if self._name == DATE or (name == "get" and self._name in _HOLDERS):
            return self
        return self._values.get(name)

    def __getitem__(self, key: object) -> Any:
        return self.__getattr__(key) if isinstance(key, str) else self._derived()

    def __call__(self, *arguments: object, **_: object) -> Any:
        if self._name in _OF_DBT:
            raise SqlError("this is a dbt model; run `dbt compile`, and give its manifest.json")
        if self._name in _HOLDERS and arguments and isinstance(arguments[0], str):
            return self._values.get(arguments[0], *arguments[1:2])
        return self

    def __iter__(self) -> Iterator[Any]:
        yield self

    def _derived(self, *_: object) -> _Later:
        return self if self._name == DATE else _Later(self._values, f"from_{self._name}")

    def _guessed(self, *_: object) -> bool:
        return self._values.guess()

    def __add__(self, other: object) -> object:  # type: ignore[override]
        return f"{self}{other}" if isinstance(other, str) else self._derived()

    def __radd__(self, other: object) -> object:  # type: ignore[override]
        return f"{other}{self}" if isinstance(other, str) else self._derived()

    __sub__ = __rsub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = _derived  # type: ignore[assignment]
    __bool__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = _guessed  # type: ignore[assignment]
    __hash__ = object.__hash__


class _Context(Context):
    def resolve_or_missing(self, key: str) -> object:
        assert isinstance(self.environment, _Sandbox)
        found = super().resolve_or_missing(key)
        return self.environment.values.get(key) if found is missing else found


class _Sandbox(ImmutableSandboxedEnvironment):
    context_class = _Context
    intercepted_binops = frozenset({"*", "**", "+", "%"})

    def __init__(self, finding: Finding, values: _Values, at: Place, is_marked: bool) -> None:
        super().__init__(loader=jinja2.FunctionLoader(self._included), optimized=False)
        self.values = values
        self.tests["defined"] = lambda it: (
            values.guess() if isinstance(it, _Later) else test_defined(it)
        )
        self.filters.update(dict.fromkeys(_DATE_FILTERS, lambda _: DATE))
        self.globals[_STEP] = finding.branches.step
        self._finding, self._at, self._is_marked = finding, at, is_marked
        self._files: dict[str, str] = {}

    def render(self, text: str) -> str:
        parts = []
        for part in self.from_string(text).generate():
            self._finding.branches.step(len(part))
            parts.append(part)
        return "".join(parts)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        factors = [each for each in (left, right) if isinstance(each, int)]
        if operator == "**" or (operator == "*" and max(factors, default=0) > _LARGEST_FACTOR):
            raise TooMuch
        found = super().call_binop(context, operator, left, right)
        self._finding.branches.step(len(found) if isinstance(found, str | list | tuple) else 0)
        return found

    def _included(self, name: str) -> tuple[str, str, Callable[[], bool]] | None:
        found = self._finding.include(name, self._at)
        return found and (found[1], found[0], lambda: True)

    def _parse(self, source: str, name: str | None, filename: str | None) -> nodes.Template:
        """Marks its text, and counts the rounds of its loops and the calls of its macros."""
        if self._is_marked and not filename:  # a mark within a tag would be no Jinja
            source = re.sub(r"(?s)\{\{.*?\}\}|\{%.*?%\}", lambda tag: plain(tag[0]), source)
        tree = super()._parse(source, name, filename)
        file, first = (filename, 1) if filename else self._at
        for data in tree.find_all(nodes.TemplateData) if filename or not self._is_marked else ():
            data.data = self._finding.marks.marked(data.data, file, first + data.lineno - 1)
        for block in list(tree.find_all((nodes.For, nodes.Macro))):
            call = nodes.Call(nodes.Name(_STEP, "load"), [], [], None, None)
            block.body.insert(0, nodes.ExprStmt(call).set_lineno(block.lineno))  # type: ignore[attr-defined]
        return tree.set_environment(self)  # type: ignore[return-value]
