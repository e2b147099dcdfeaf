import re

import javaproperties
import pytest

from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.settings import (
    PREFIX,
    SITE_FILE,
    SPECS,
    Settings,
    load,
    load_leniently,
    secret,
)
from tests.support import settings_page


def test_a_setting_wins_over_its_variable_which_wins_over_the_sites_file(tmp_path):
    (tmp_path / SITE_FILE).write_text("atlas.cluster.name=site\natlas.rest.address=http://site:1")
    environ = {"ATLAS_CONF": str(tmp_path)}
    assert load({}, environ).cluster == "site"
    environ["SPARK_ATLAS_CLUSTER"] = "variable"
    assert load({}, environ).cluster == "variable"
    given = load({"spark.atlas.cluster": "given"}, environ)
    assert (given.cluster, given.url) == ("given", ("http://site:1",))


def test_the_sites_file_is_read_as_java_and_editors_write_it(tmp_path):
    text = (
        "\ufeffatlas.metadata.namespace : Prod \r\n# a comment\r\n\r\natlas.cluster.name=other\r\n"
        "atlas.rest.address=http\\://a:1/,\\\r\n  HTTP://B:2\r\n"
        "atlas.hook.hive.hive_table.ignore.pattern=tmp\\\\..*,x\\\\d{2,4}@.*\r\n"
    )
    (tmp_path / SITE_FILE).write_bytes(text.encode())
    settings = load({"confDir": tmp_path}, {})
    assert (settings.cluster, settings.url) == ("Prod", ("http://a:1", "http://b:2"))
    assert settings.hook_ignore == (r"tmp\..*", r"x\d{2,4}@.*")


@pytest.mark.parametrize("key", ["spark.atlas.flushTimeout", "flushtimeout", "flush_timeout"])
@pytest.mark.parametrize(("text", "seconds"), [("500ms", 0.5), (" 2M ", 120), (7, 7)])
def test_spellings(key, text, seconds):
    assert load({key: text}, {}).flush_timeout == seconds


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"spark.atlas.clustr": "x"}, "Did you mean spark.atlas.cluster?"),
        ({"flushTimeout": "soon"}, "spark.atlas.flushTimeout must be a time"),
        ({"url": "atlas:21000"}, "spark.atlas.url must be an address"),
        ({"url": "http://atlas:port"}, "spark.atlas.url must be an address"),
        ({"url": "http://me:hunter2@atlas"}, "must not hold a login"),
        ({"requestTimeout": "0"}, "requestTimeout must be longer than 0"),
        ({"enabled": "maybe"}, "must be true or false"),
        ({"scratch": "("}, "bad regular expression"),
        ({"catalogAliases": "lake"}, "name=value"),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(UsageError, match=re.escape(message)) as raised:
        load(given, {})
    assert "hunter2" not in str(raised.value)


def test_a_job_goes_on_after_a_mistake_but_delivers_nothing_past_a_broken_filter():
    harmless = load_leniently({"url": "http://a", "flushTimeout": "soon"}, {})
    assert (harmless.url, harmless.flush_timeout, len(harmless.problems)) == (("http://a",), 20, 1)
    assert load_leniently({"url": "http://a", "hookIgnore": "("}, {}).url == ()


@pytest.mark.parametrize("key", ["exclude", "cluster", "hookIgnore"])
@pytest.mark.parametrize("text", ['"hr"', "'hr', 'pay'", "hr  # private"])
def test_quotes_and_comments_do_not_silently_disarm_a_filter_or_change_names(key, text):
    settings = load_leniently({"url": "http://a", key: text}, {})
    assert settings == Settings(problems=settings.problems)
    assert settings.problems[0].startswith(f"{PREFIX}{key} has quotes")


def test_secrets_stay_out_of_reprs():
    assert "hunter2" not in repr(load({"password": "hunter2", "token": "hunter2"}, {}))


@pytest.mark.parametrize(
    "saved", [b" p\xc3\xa9 ", b" p\xc3\xa9 \n  \n", b"\xef\xbb\xbf p\xc3\xa9 \r\n\r\n"]
)
def test_a_password_file_loses_only_line_ends_and_blank_lines(tmp_path, saved):
    (tmp_path / "password").write_bytes(saved)
    assert secret("", str(tmp_path / "password")) == " pé "


@pytest.mark.parametrize(
    ("name", "scratch"),
    [
        *[(name, True) for name in ("tmp.a", "d.tmp_a", "d.a_stg", "d.a_new", "d.a_2031_03_04")],
        *[(name, False) for name in ("d.attempts", "d.temperature", "d.new_users", "d.sales_2024")],
    ],
)
def test_what_looks_like_scratch(name, scratch):
    assert bool(re.search(Settings().scratch, name)) == scratch


def test_the_manual_lists_every_setting_as_it_is():
    assert settings_page.PAGE.read_text("utf-8") == settings_page.current_text(), "run: make docs"


def test_the_examples_hold_only_real_settings():
    examples = settings_page.PAGE.parents[1] / "conf"
    uncommented = re.sub(
        "(?m)^# (?=spark.atlas)", "", (examples / "spark-defaults.conf").read_text()
    )
    given = {k: v for k, v in javaproperties.loads(uncommented).items() if k.startswith(PREFIX)}
    assert load(given, {}).catalog_aliases == {"lake": "spark_catalog"}
    variables = re.findall(r"export (\w+)", (examples / "environment.sh").read_text())
    assert set() < set(variables) <= {spec.variable for spec in SPECS}
    site = javaproperties.loads((examples / SITE_FILE).read_text())
    assert set(site) <= {key for spec in SPECS for key in spec.site_keys}
    assert load({"confDir": examples}, {}).hook_prune == (r"logs\..*",)


def test_a_key_that_the_sites_file_repeats_is_read_as_atlas_reads_it(tmp_path):
    (tmp_path / SITE_FILE).write_text(
        "atlas.hook.hive.hive_table.ignore.pattern=hr.*\natlas.cluster.name=first\n"
        "atlas.hook.hive.hive_table.ignore.pattern=pay.*\natlas.cluster.name=second\n"
    )
    settings = load({"confDir": tmp_path}, {})
    assert (settings.hook_ignore, settings.cluster) == (("hr.*", "pay.*"), "first")


def test_a_named_folder_without_the_sites_file_stops_delivery(tmp_path):
    settings = load_leniently({"confDir": tmp_path, "url": "http://a:1"}, {})
    assert settings.url == ()
    assert str(tmp_path) in settings.problems[0]


def test_the_sites_folder_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / SITE_FILE).write_text("atlas.cluster.name=site")
    assert load({"confDir": "~"}, {}).cluster == "site"


def test_a_password_file_in_the_home_of_an_unknown_user_is_reported():
    with pytest.raises(UsageError, match="Cannot read ~nobody-here"):
        secret("", "~nobody-here/password")
