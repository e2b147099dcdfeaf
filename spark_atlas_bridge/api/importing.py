"""Another system's catalog into the store, and on to the destinations."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import NamedTuple

from spark_atlas_bridge import importers
from spark_atlas_bridge.api.arguments import Tell, for_this_store, listed, quietly
from spark_atlas_bridge.api.sending import send
from spark_atlas_bridge.errors import StoreError, UsageError
from spark_atlas_bridge.importers.recording import Import, Report
from spark_atlas_bridge.importers.source import PASSWORD_VARIABLE, ImportSource, Selection, Tls
from spark_atlas_bridge.settings import Settings, secret
from spark_atlas_bridge.settings.routing import Route, targets
from spark_atlas_bridge.settings.types import items
from spark_atlas_bridge.store import Store
from spark_atlas_bridge.words import counted

_PROGRESS_SECONDS = 10.0


class Imported(NamedTuple):
    report: Report
    delivered: bool


def import_(
    system: str,
    address: str = "",
    *,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    remove_missing: bool = False,
    dry_run: bool = False,
    source_password_file: str = "",
    source_kerberos: bool = False,
    source_tls: str | None = None,
    source_ca_file: str = "",
    source_cert_file: str = "",
    source_key_file: str = "",
    conf: Mapping[str, str] | None = None,
    tell: Tell = quietly,
    **settings: object,
) -> Imported:
    """Reads a catalog, and sends on what changed. The arguments are the command's options.

    For example: `import_("mysql", "mysql://ann@db1/shop", include="shop.*").report.changed`.
    """
    if system.lower() not in importers.SYSTEMS:  # it is not echoed, as it may hold a password
        raise UsageError(
            f"Name one of {', '.join(importers.SYSTEMS)} first, as in "
            "`import mysql mysql://user@host/db`."
        )
    if source_tls and source_tls not in (modes := [each.value for each in Tls]):
        raise UsageError(f"--source-tls must be one of {', '.join(modes)}.")
    if system.lower() == "atlas":
        unused = {
            "--remove-missing": remove_missing,
            "--source-password-file": source_password_file,
            "--source-kerberos": source_kerberos,
            "--source-tls": source_tls,
            "--source-ca-file": source_ca_file,
            "--source-cert-file": source_cert_file,
            "--source-key-file": source_key_file,
            "--conf": conf,
        }
        for option in filter(unused.get, unused):
            raise UsageError(
                f"{option} does not apply to Atlas. It is read with --url, --user and the other "
                "settings that deliver to it, and what is gone there is always removed."
            )
        loaded = for_this_store({**settings, "url": address} if address else settings)
        selection = Selection(Route.of(loaded), _globs(include), _globs(exclude))
        return Imported(_import_atlas(loaded, selection, dry_run, tell), delivered=True)
    loaded, file = for_this_store(settings), source_password_file
    source = ImportSource(
        address,
        Selection(Route.of(loaded), _globs(include), _globs(exclude)),
        password=secret("" if file else os.environ.get(PASSWORD_VARIABLE, ""), file),
        kerberos=source_kerberos,
        tls=Tls(source_tls) if source_tls else None,
        ca_file=source_ca_file,
        cert_file=source_cert_file,
        key_file=source_key_file,
        conf=dict(conf or {}),
        catalog_aliases=loaded.catalog_aliases,
        host_aliases=loaded.host_aliases,
        timeout=loaded.request_timeout,
    )
    with Store.open(loaded) as store:
        with importers.connect(system.lower(), source) as catalog:
            tell(f"Reading {catalog.origin}.")
            report = Import(catalog, source.selection, store, dry_run).run(
                remove_missing, lambda count: tell(f"Read {count:,} so far.")
            )
        for problem in report.problems:
            tell(str(problem))
        for glob in source.selection.unmatched(report.read | report.removed):
            tell(f"--include {glob} took nothing. Its wildcards are * and ?.")
        return Imported(report, dry_run or _deliver(store, loaded, report, tell))


def _import_atlas(settings: Settings, selection: Selection, dry_run: bool, tell: Tell) -> Report:
    from spark_atlas_bridge.importers.atlas import AtlasImport  # which loads the HTTP client

    if not settings.url:
        raise UsageError("Give Atlas's address, as in `import atlas http://host:21000`, or --url.")
    told_at = time.monotonic()

    def progress(count: int) -> None:
        nonlocal told_at
        if time.monotonic() > told_at + _PROGRESS_SECONDS:
            told_at = time.monotonic()
            tell(f"Read {count:,} so far.")

    tell(f"Reading the cluster {settings.cluster} from Atlas at {', '.join(settings.url)}.")
    with Store.open(settings) as store, store.database.lock("import-atlas") as is_alone:
        if not is_alone:
            raise UsageError("Another `import atlas` is using this store. Wait for it to end.")
        with store.copy() if dry_run else nullcontext(store) as target:
            report = AtlasImport(settings, selection, target).run(progress)
    for problem in report.problems:
        tell(str(problem))
    return report


def _globs(given: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(glob for text in listed(given) for glob in items(text))


def _deliver(store: Store, settings: Settings, report: Report, tell: Tell) -> bool:
    count = len(report.changed | report.removed)
    if not (ours := targets(settings)):
        if count:
            tell("No destination is set, so it stays in the store. `flush --url` sends it on.")
        return True
    if count:
        tell(f"Sending {counted(count, 'dataset')} to {', '.join(map(str, ours))}.")
    with _telling_progress(settings, tell):
        delivered = send(store, settings, tell)
    if not delivered:
        tell("Not all of it was delivered. It waits in the store for `flush` or the next import.")
    return delivered


@contextmanager
def _telling_progress(settings: Settings, tell: Tell) -> Iterator[None]:
    """A catalog takes many minutes over thousands of tables."""
    done = threading.Event()

    def report() -> None:
        while not done.wait(_PROGRESS_SECONDS):
            with suppress(StoreError), Store.open(settings) as store:
                for backlog in store.outbox.backlogs():
                    if backlog.pending and backlog.target in targets(settings):
                        tell(f"{backlog.pending:,} still to send to {backlog.target}.")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
