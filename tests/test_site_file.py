"""atlas-application.properties, held against the library that Atlas's hooks read it with."""

import os
import subprocess
from pathlib import Path

import pytest

from spark_atlas_bridge.settings import SITE_FILE, load, load_leniently
from spark_atlas_bridge.settings.site_file import SiteFile
from tests.support import maven

NAMESPACE = "atlas.metadata.namespace"
IGNORE = "atlas.hook.hive.hive_table.ignore.pattern"
AWKWARD = r"""
repeated=a
repeated : b, c
blank   v w
escaped\ key=\u00e9\=\:\#\t.
one=tmp\..*
two=tmp\\..*
comma=x\\d{2\,4},(a\,b),c\\,d
variable=${repeated}_${later}_${env:HOME}
later=${two}
continued=a,\
   b,\
# a comment

   c
trailing=a # no comment
! a comment
included=first
INCLUDE=sub/one.properties, two.properties
included=last
"""


def read(folder, text, **environ):
    (folder / SITE_FILE).write_text(text)
    return load({"confDir": folder}, environ)


@pytest.mark.parametrize(
    ("text", "cluster"),
    [
        (f"{NAMESPACE}=a\n{NAMESPACE}=b", "b"),
        (f"{NAMESPACE}=a, b", "b"),
        (f"{NAMESPACE}=a\natlas.cluster.name=c\n{NAMESPACE}=b", "b"),
        ("atlas.cluster.name=a,b\natlas.cluster.name=c", "a"),
        (f"{NAMESPACE}=\natlas.cluster.name=c", "c"),
        (f"{NAMESPACE}=${{atlas.cluster.name}}_${{env:ZONE}}\natlas.cluster.name=c", "c_eu"),
        (f"{NAMESPACE}=a\ninclude=local.properties", "local"),
        (f"include=local.properties\n{NAMESPACE}=a", "a"),
        ("includeOptional=absent.properties,file:${env:HERE}/local.properties", "local"),
        (f"{NAMESPACE}=a\nunused=${{sys:atlas.home}}/data", "a"),
    ],
)
def test_the_cluster_is_the_hooks(tmp_path, text, cluster):
    (tmp_path / "local.properties").write_text(f"{NAMESPACE}=local")
    assert read(tmp_path, text, ZONE="eu", HERE=str(tmp_path)).cluster == cluster


def test_switches_and_the_s3_model_are_the_hooks(tmp_path):
    settings = read(
        tmp_path,
        "atlas.authentication.method.kerberos=Yes\natlas.authentication.method.kerberos=false\n"
        "atlas.hook.hive.hdfs_path.convert_to_lowercase=on,off\n"
        "atlas.hook.hive.aws_s3.atlas.model.version=2",
    )
    assert (settings.kerberos, settings.hdfs_lowercase, settings.s3_model) == (True, True, "v1")


def test_an_escaped_comma_ends_no_pattern(tmp_path):
    settings = read(tmp_path, IGNORE + r"=hr[\,_]pay.*,t\\d{2\,4}@.*,u\\d{2,}@.*")
    assert settings.hook_ignore == (r"hr[\,_]pay.*", r"t\d{2,4}@.*", r"u\d{2,}@.*")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"include=absent.properties", "absent.properties"),
        (f"include={SITE_FILE}".encode(), "includes itself"),
        (f"{NAMESPACE}=${{a}}\na=${{{NAMESPACE}}}".encode(), "defined by itself"),
        (f"{NAMESPACE}=${{sys:zone}}".encode(), "${sys:zone}, which has no value here"),
        (f"{IGNORE}=hr.*".encode("utf-16"), "not UTF-8"),
        (b"atlas.hook.hive.hdfs_path.convert_to_lowercase=1", "must be true or false"),
    ],
)
def test_nothing_is_delivered_under_a_file_that_cannot_be_followed(tmp_path, content, said):
    (tmp_path / SITE_FILE).write_bytes(content)
    settings = load_leniently({"confDir": tmp_path, "url": "http://a:1"}, {})
    assert settings.url == ()
    assert said in settings.problems[0]


def test_a_setting_stands_in_for_a_value_that_only_the_hooks_know(tmp_path):
    settings = read(tmp_path, f"{NAMESPACE}=${{sys:zone}}", SPARK_ATLAS_CLUSTER="eu")
    assert settings.cluster == "eu"


@pytest.mark.servers
def test_every_list_is_the_one_that_commons_configuration_reads(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / SITE_FILE).write_text(AWKWARD)
    (tmp_path / "sub/one.properties").write_text("included=one\ninclude=two.properties")
    (tmp_path / "sub/two.properties").write_text("included=beside one")
    (tmp_path / "two.properties").write_text("included=two")
    jars = maven.classpath("commons-configuration:commons-configuration:1.10")
    program = Path(__file__).parent / "support/HookProperties.java"
    java = ["java", "-cp", os.pathsep.join(map(str, jars)), program]
    printed = subprocess.check_output([*java, tmp_path / SITE_FILE], encoding="utf-8")
    theirs = {key: values for key, *values in (line.split("|") for line in printed.splitlines())}
    site = SiteFile(tmp_path / SITE_FILE, os.environ)
    assert len(theirs) == 11
    assert {key: site.values(key) for key in theirs} == theirs
