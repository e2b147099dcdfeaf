"""The self-contained jar: the listener's classes, and under python/ all that the worker imports."""

from __future__ import annotations

import hashlib
import marshal
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator
from importlib import metadata
from importlib.util import MAGIC_NUMBER, source_hash
from pathlib import Path

from spark_atlas_bridge import settings
from spark_atlas_bridge.errors import BridgeError
from spark_atlas_bridge.ingest.application import SCHEDULER_VARIABLES
from spark_atlas_bridge.settings.types import address, addresses

_NAME = "spark-atlas-bridge"
_HERE = Path(__file__).parent
_LIBRARIES = ("javaproperties", "requests", "sqlglot")
_NOT_FOR_THE_WORKER = {
    "answers",
    "api",
    "backfill",
    "cli",
    "importers",
    "jobs",
    "repository",
    "server",
    "viewer",
}
_LICENCE = re.compile("licen[sc]e|copying|notice", re.IGNORECASE)
_UNCHECKED_HASH = (1).to_bytes(4, "little")  # PEP 552: no timestamp, so builds are reproducible

Entries = dict[str, bytes]


def build_jar() -> Path:
    """The jar of this installation, built on first use. It never changes once it has its name."""
    ours = {**_classes(), **_package()}
    libraries = sorted(_with_requirements(_LIBRARIES))
    digest = hashlib.sha256(MAGIC_NUMBER)
    digest.update(repr([(name, metadata.version(name)) for name in libraries]).encode())
    for name, content in sorted(ours.items()):
        digest.update(name.encode() + hashlib.sha256(content).digest())
    relative = Path(digest.hexdigest()[:16], f"{_NAME}-{metadata.version(_NAME)}.jar")

    for folder in _cache_folders():
        jar = folder / relative
        try:
            if not jar.exists():
                _write(jar, ours, libraries)
        except OSError as error:
            failure = error
        else:
            return jar
    raise BridgeError(f"Cannot write the jar: {failure}. Set XDG_CACHE_HOME to a folder with room.")


def _cache_folders() -> Iterator[Path]:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if Path(cache).is_absolute():  # containers often have no home
        yield Path(cache, _NAME, "jars")
    yield Path(tempfile.mkdtemp(prefix=f"{_NAME}-"))


def _write(jar: Path, ours: Entries, libraries: list[str]) -> None:
    jar.parent.mkdir(parents=True, exist_ok=True)
    entries = dict(ours)
    for library in libraries:
        entries.update(_library(library))
    entries.update(_bytecode(entries))
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        partial = Path(scratch, jar.name)
        with zipfile.ZipFile(partial, "w") as archive:
            for name, content in sorted(entries.items()):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        partial.replace(jar)


def _classes() -> Entries:
    try:
        with zipfile.ZipFile(_HERE / "classes.jar") as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
    except FileNotFoundError:
        raise BridgeError(
            "The listener is not compiled. Run `pip install .` in the checkout, with a JDK on PATH."
        ) from None
    return {**entries, "sparkatlasbridge/spooled.properties": _spooled_settings().encode()}


def _spooled_settings() -> str:
    """What the JVM may copy into a header, spelled as its Options class compares names."""
    kinds = dict.fromkeys(SCHEDULER_VARIABLES, "text")
    for spec in settings.SPECS:
        if spec.secret or spec.key == "spool":  # whose address may hold an access key
            kinds[spec.variable] = "never"
        else:
            kinds[spec.variable] = "address" if spec.read in (address, addresses) else "text"
    lines = [f"{name.lower().replace('_', '')}={kind}\n" for name, kind in kinds.items()]
    return "".join([*lines, f"jar.version={metadata.version(_NAME)}\n"])


def _package() -> Entries:
    package = _HERE.parent
    entries = {
        f"python/{path.relative_to(package.parent).as_posix()}": path.read_bytes()
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in _NOT_FOR_THE_WORKER
    }
    entries["python/__main__.py"] = entries.pop("python/spark_atlas_bridge/runtime/bootstrap.py")
    entries["python/sqlglot_release.py"] = f"RELEASE = {metadata.version('sqlglot')!r}\n".encode()
    return entries


def _with_requirements(names: tuple[str, ...] | list[str]) -> set[str]:
    found = set(names)
    for name in names:
        unconditional = [line for line in metadata.requires(name) or () if ";" not in line]
        found |= _with_requirements([re.split(r"[^\w.-]", line)[0] for line in unconditional])
    return found


def _library(name: str) -> Entries:
    """Its pure Python and its licence. Each of ours works without its native modules."""
    files = metadata.files(name)
    if not files:
        raise BridgeError(f"{name} was installed with no list of its files. Reinstall it with pip.")
    entries = {}
    for file in files:
        if file.parts[0].endswith(".dist-info"):
            if _LICENCE.match(file.name):
                entries[f"META-INF/licenses/{name}/{file.name}"] = file.read_binary()
        elif file.parts[0] != ".." and file.suffix in (".py", ".pem"):
            entries[f"python/{file.as_posix()}"] = file.read_binary()
    return entries


def _bytecode(entries: Entries) -> Entries:
    """Python caches nothing for a zip. Another version of it passes over these, for the source."""
    return {
        f"{name}c": MAGIC_NUMBER
        + _UNCHECKED_HASH
        + source_hash(source)
        + marshal.dumps(compile(source, name, "exec", dont_inherit=True, optimize=0))
        for name, source in entries.items()
        if name.endswith(".py")
    }
