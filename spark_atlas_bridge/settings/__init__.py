"""Every setting, once: its name, type, default and help."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.settings import types
from spark_atlas_bridge.settings.site_file import SiteFile

PREFIX = "spark.atlas."
SITE_FILE = "atlas-application.properties"
_SITE_FOLDER_VARIABLES = ("ATLAS_CONF", "SPARK_CONF_DIR", "HIVE_CONF_DIR", "HADOOP_CONF_DIR")
_SCRATCH = (
    r"(^|[._])(tmp|temp|stg|stage|staging|scratch|work|swap)\d*([._]|$)"
    r"|_(new|old|bak|backup|prev)\d*$|(19|20)\d\d_?[01]\d_?[0-3]\d|_\d{10,}|_[0-9a-f]{16,}"
)
QUOTE_OR_COMMENT = re.compile(r"""^\s*["'“‘]|\s#""")  # noqa: RUF001

_T = TypeVar("_T")


class Spec(NamedTuple):
    """How one setting is spelled and read."""

    key: str  # after PREFIX
    read: Callable[[str], Any]
    default: str
    help: str
    site_keys: tuple[str, ...] = ()  # the same fact in SITE_FILE
    secret: bool = False  # never a command-line option, where `ps` would show it
    guards: bool = False  # nothing may be delivered while it is malformed

    @property
    def _words(self) -> list[str]:
        return re.sub("(?=[A-Z])", ".", self.key).lower().split(".")

    @property
    def attribute(self) -> str:
        return "_".join(self._words)

    @property
    def variable(self) -> str:
        return f"SPARK_ATLAS_{self.attribute.upper()}"

    @property
    def option(self) -> str:
        return f"--{'-'.join(self._words)}"


def _setting(key: str, read: Callable[[str], _T], default: str, help: str, **flags: Any) -> _T:
    spec = Spec(key, read, default, help, **flags)
    return field(default_factory=lambda: read(default), repr=not spec.secret, metadata={"": spec})


@dataclass(frozen=True)
class Settings:
    """Typed settings. `Settings()` holds the defaults; `load` reads the user's."""

    url: tuple[str, ...] = _setting(
        "url",
        types.addresses,
        "",
        "Atlas's address, or several with commas.",
        site_keys=("atlas.rest.address",),
    )
    cluster: str = _setting(
        "cluster",
        str,
        "primary",
        "The `@suffix` of qualified names, as in the Hive hook.",
        site_keys=("atlas.metadata.namespace", "atlas.cluster.name"),
        guards=True,
    )
    user: str = _setting("user", str, "", "Atlas login. No default login is ever tried.")
    password: str = _setting("password", str, "", "Its password.", secret=True)
    password_file: str = _setting("passwordFile", str, "", "A file that holds its password.")
    token: str = _setting("token", str, "", "A bearer token for Atlas.", secret=True)
    token_file: str = _setting("tokenFile", str, "", "A file that holds it, reread as it rotates.")
    kerberos: bool = _setting(
        "kerberos",
        types.switch,
        "false",
        "Log in with the Kerberos ticket (SPNEGO).",
        site_keys=("atlas.authentication.method.kerberos",),
    )
    ca_file: str = _setting(
        "caFile", str, "", "PEM certificates to trust for TLS, beside the system's."
    )
    cert_file: str = _setting("certFile", str, "", "A PEM client certificate.")
    key_file: str = _setting("keyFile", str, "", "Its unencrypted key, if not in the same file.")
    request_timeout: float = _setting(
        "requestTimeout", types.positive_seconds, "60s", "The longest wait for one reply."
    )

    collector: str = _setting(
        "collector",
        types.address,
        "",
        "The site's collector. A job posts its records there, and starts no Python.",
    )
    collector_token: str = _setting(
        "collectorToken",
        str,
        "",
        "Its write token for a job, or its read token for a question.",
        secret=True,
    )
    collector_token_file: str = _setting(
        "collectorTokenFile", str, "", "A file that holds it, reread as it rotates."
    )

    enabled: bool = _setting(
        "enabled", types.switch, "true", "`false` turns one job off where we are on site-wide."
    )
    job: str = _setting(
        "job", str, "", "Who wrote it. Default: the scheduler's task, else the application's name."
    )
    python: str = _setting(
        "python", str, "", "The worker's interpreter. Default: Spark's driver Python, or `python3`."
    )
    store: str = _setting(
        "store", str, "", "The SQLite file. Default: in the user's state directory."
    )
    spool: str = _setting(
        "spool",
        str,
        "",
        "A folder (any Hadoop URI) for undelivered lineage. Default: in the user's home on "
        "`fs.defaultFS`, else beside the store.",
    )
    flush_timeout: float = _setting(
        "flushTimeout", types.seconds, "20s", "The longest that a job's exit is held."
    )
    plan_budget: int = _setting(
        "planBudget",
        types.count,
        "1000000",
        "Values walked in one plan; past it, only table lineage is kept, marked partial.",
    )
    conf_dir: str = _setting(
        "confDir",
        str,
        "",
        f"The folder of `{SITE_FILE}`. Default: Atlas's, Spark's, Hive's or Hadoop's.",
    )

    include: tuple[str, ...] = _setting(
        "include", types.items, "", "Record only these datasets: globs with commas.", guards=True
    )
    exclude: tuple[str, ...] = _setting(
        "exclude", types.items, "", "Never record these datasets: globs with commas.", guards=True
    )
    hook_ignore: tuple[str, ...] = _setting(
        "hookIgnore",
        types.patterns,
        "",
        "Regular expressions, with commas, for `db.table@cluster` names to leave out.",
        site_keys=("atlas.hook.hive.hive_table.ignore.pattern",),
        guards=True,
    )
    hook_ignore_entity: tuple[str, ...] = _setting(
        "hookIgnoreEntity",
        types.patterns,
        "",
        "The same, for the qualified name of any entity: a database, column, folder or topic too.",
        site_keys=("atlas.hook.entity.ignore.pattern",),
        guards=True,
    )
    hook_prune: tuple[str, ...] = _setting(
        "hookPrune",
        types.patterns,
        "",
        "Regular expressions for the `db.table@cluster` of tables to record without columns.",
        site_keys=("atlas.hook.hive.hive_table.prune.pattern",),
        guards=True,
    )
    scratch: str = _setting(
        "scratch",
        types.pattern,
        _SCRATCH,
        "A regular expression found in the `db.table` of staging tables; `^$` for none.",
    )
    scratch_hold: float = _setting(
        "scratchHold",
        types.seconds,
        "2h",
        "The longest that a staging table or a rename is held back to see what becomes of it.",
    )
    keep: float = _setting(
        "keep",
        types.seconds,
        "400d",
        "How long the store keeps the past. What is still current is kept for good.",
    )
    reads: bool = _setting(
        "reads",
        types.switch,
        "true",
        "Keep who reads what in queries that write nothing. No catalog is told.",
    )
    concealers: tuple[str, ...] = _setting(
        "concealers",
        types.items,
        "",
        "The site's own functions that hash, mask or encrypt, with commas.",
    )

    catalog_aliases: Mapping[str, str] = _setting(
        "catalogAliases",
        types.pairs,
        "",
        "`catalog=name` pairs, with commas; `lake=spark_catalog` for one on the same metastore.",
        guards=True,
    )
    host_aliases: Mapping[str, str] = _setting(
        "hostAliases",
        types.pairs,
        "",
        "`host:port=name` pairs, with commas, for a server that has several addresses.",
        guards=True,
    )
    s3_model: str = _setting(
        "s3Model",
        types.one_of("v1", "v2"),
        "v2",
        "Which of Atlas's S3 models the site uses.",
        site_keys=("atlas.hook.hive.aws_s3.atlas.model.version",),
        guards=True,
    )
    tags_stop_at: tuple[str, ...] = _setting(
        "tagsStopAt",
        types.some_of("derived", "hash", "mask"),
        "",
        "Kinds of edges that Atlas carries no tags over: any of `derived,hash,mask`.",
        guards=True,
    )
    hdfs_lowercase: bool = _setting(
        "hdfsLowercase",
        types.switch,
        "false",
        "Lower-case HDFS paths in qualified names.",
        site_keys=("atlas.hook.hive.hdfs_path.convert_to_lowercase",),
        guards=True,
    )

    hook_url: str = _setting(
        "hook.url",
        types.topic_address,
        "",
        "Atlas's Kafka topic, in place of REST: `kafka://host:9092[,host:9092][/ATLAS_HOOK]`.",
    )
    hook_client_file: str = _setting(
        "hook.clientFile", str, "", "A file of librdkafka properties for its TLS and login."
    )

    purview_url: str = _setting("purview.url", types.address, "", "Microsoft Purview's address.")
    purview_collection: str = _setting(
        "purview.collection",
        str,
        "",
        "The id (not the display name) of the collection for what we create. Default: the root.",
    )
    purview_login: str = _setting(
        "purview.login",
        types.one_of("secret", "azure-identity"),
        "secret",
        "A client secret, or whichever login the azure-identity package finds.",
    )
    purview_tenant_id: str = _setting("purview.tenantId", str, "", "The Entra ID tenant.")
    purview_client_id: str = _setting(
        "purview.clientId", str, "", "The application, or a user-assigned managed identity."
    )
    purview_client_secret: str = _setting(
        "purview.clientSecret", str, "", "Its secret.", secret=True
    )
    purview_client_secret_file: str = _setting(
        "purview.clientSecretFile", str, "", "A file that holds its secret."
    )
    purview_authority: str = _setting(
        "purview.authority",
        types.address,
        "https://login.microsoftonline.com",
        "Entra ID's address.",
        guards=True,
    )
    purview_names: Mapping[str, str] = _setting(
        "purview.names",
        types.rules,
        "",
        "`glob=type:name` rules, with commas, for assets that a scan names otherwise.",
        guards=True,
    )
    purview_mounts: Mapping[str, str] = _setting(
        "purview.mounts",
        types.mounts,
        "",
        "`/mnt/name=source` pairs, with commas, for Databricks mounts.",
        guards=True,
    )

    openmetadata_url: str = _setting(
        "openmetadata.url", types.address, "", "OpenMetadata's address."
    )
    openmetadata_token: str = _setting("openmetadata.token", str, "", "A bot's token.", secret=True)
    openmetadata_token_file: str = _setting(
        "openmetadata.tokenFile", str, "", "A file that holds it, reread as it rotates."
    )
    openmetadata_services: Mapping[str, str] = _setting(
        "openmetadata.services",
        types.rules,
        "",
        "`glob=service` or `glob=service.database` rules, with commas, for your datasets.",
        guards=True,
    )
    openmetadata_pipeline_service: str = _setting(
        "openmetadata.pipelineService", str, "spark", "The pipeline service that holds the jobs."
    )

    problems: tuple[str, ...] = ()  # what `load_leniently` passed over


SPECS: tuple[Spec, ...] = tuple(each.metadata[""] for each in fields(Settings) if each.metadata)


def load(
    given: Mapping[str, object] | None = None, environ: Mapping[str, str] = os.environ
) -> Settings:
    """Like `load_leniently`, but any problem is a `UsageError`."""
    settings = load_leniently(given or {}, environ)
    if settings.problems:
        raise UsageError(" ".join(settings.problems))
    return settings


def load_leniently(given: Mapping[str, object], environ: Mapping[str, str]) -> Settings:
    """Read `given`, then `environ`, then the site's file. A job must start whatever they hold.

    Keys of `given` may be spelled `spark.atlas.flushTimeout`, `flushTimeout` or `flush_timeout`.
    """
    texts = {spec: environ[spec.variable] for spec in SPECS if environ.get(spec.variable)}
    problems = []
    for key, value in given.items():
        if (spec := find(key)) is None:
            problems.append(unknown(key))
        elif isinstance(value, list | tuple):
            texts[spec] = ",".join(map(str, value))
        elif value is not None:
            texts[spec] = str(value)

    # Such a value would be well-formed, but match nothing or name every table anew.
    misread = [spec for spec in texts if spec.guards and QUOTE_OR_COMMENT.search(texts[spec])]
    problems += (
        f"{PREFIX}{spec.key} has quotes around it or a # comment after it, which Spark takes as "
        "part of the value. Remove them."
        for spec in misread
    )
    texts |= dict.fromkeys(misread, "")
    deliverable = not misread
    try:
        site = SiteFile(_site_file(texts.get(_BY_NAME["confdir"], ""), environ), environ)
        texts |= {spec: site.setting(spec.site_keys) for spec in SPECS if spec not in texts}
    except (OSError, ValueError) as error:
        deliverable = False
        problems.append(f"Cannot read {SITE_FILE}: {error}. Mend it, or set {PREFIX}confDir.")

    values: dict[str, Any] = {}
    for spec in SPECS:
        text = texts.get(spec, "")
        try:
            values[spec.attribute] = spec.read(
                (text if spec.secret else text.strip()) or spec.default
            )
        except ValueError as error:
            problems.append(f"{PREFIX}{spec.key} {error}.")
            deliverable &= not spec.guards
    if not deliverable:
        values = {name: value for name, value in values.items() if not name.endswith("url")}
    return Settings(**values, problems=tuple(problems))


def find(key: str) -> Spec | None:
    return _BY_NAME.get(_plain(key))


def _plain(key: str) -> str:
    return re.sub("[._-]", "", key.lower().removeprefix(PREFIX))


_BY_NAME = {_plain(spec.key): spec for spec in SPECS}


def unknown(key: str) -> str:
    from difflib import get_close_matches

    near = get_close_matches(_plain(key), _BY_NAME, n=1)
    advice = f"Did you mean {PREFIX}{_BY_NAME[near[0]].key}?" if near else "See docs/settings.md."
    return f"{key} is not a setting. {advice}"


def _site_file(folder: str, environ: Mapping[str, str]) -> Path | None:
    folders = [environ[name] for name in _SITE_FOLDER_VARIABLES if environ.get(name)]
    if home := environ.get("SPARK_HOME"):
        folders.append(f"{home}/conf")
    for each in [folder] if folder else folders:
        # One that was named must be there: it holds the cluster's name and what to leave out.
        if (path := _expanded(each) / SITE_FILE).exists() or folder:
            return path
    return None


def _expanded(path: str) -> Path:
    """Unlike `Path.expanduser`, this does not raise where there is no such home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def secret(value: str, file: str) -> str:
    """A secret given directly or in a file; empty if neither."""
    if value or not file:
        return value
    try:
        lines = _expanded(file).read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise UsageError(
            f"Cannot read {file}: {error.strerror}. Check its path and mode."
        ) from None
    except UnicodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    return "\n".join(filter(str.strip, lines))  # spaces beside it may be part of a password
