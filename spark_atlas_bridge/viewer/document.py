"""The page's one HTML document: with its content inside, or asking a collector for it."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

import jinja2

from spark_atlas_bridge.viewer.content import RULE

_STYLES = ("page", "canvas", "panel")
_CANVAS = ("dom", "names", "address", "graph", "view", "place", "draw", "camera")
_CONTROLS = ("lists", "panel", "tabs", "search", "keys")
_FOR_A_FILE = ("trace", "matching", "embedded")
_FOR_A_COLLECTOR = ("served", "fleet")


class Document(NamedTuple):
    html: str
    policy: str  # its Content-Security-Policy


def document(title: str = "", embedded: Mapping[str, object] | None = None) -> Document:
    """Only its own script and style may run, and no text can be turned into markup."""
    is_live = embedded is None
    style = _joined((*_STYLES, "fleet") if is_live else _STYLES, "css")
    source = _FOR_A_COLLECTOR if is_live else _FOR_A_FILE
    script = _joined((*_CANVAS, *_CONTROLS, *source, "main"), "js")
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ) + ("; connect-src 'self'" if is_live else "")
    loader = jinja2.PackageLoader(__package__, "assets")
    templates = jinja2.Environment(loader=loader, autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    html = templates.get_template("page.html").render(
        title=title,
        is_live=is_live,
        policy=policy,
        style=style,
        script=script,
        content={**(embedded or {}), "rule": RULE},
    )
    return Document(html, policy)


def _joined(names: Iterable[str], extension: str) -> str:
    assets = files(__package__) / "assets"
    return "\n".join((assets / f"{name}.{extension}").read_text("utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
