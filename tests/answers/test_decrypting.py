"""A value that a later statement decrypts is readable again."""

import re

import pytest

import spark_atlas_bridge as bridge
from tests.support import browser as browsers

SCRIPT = """
CREATE TABLE raw.users (email STRING);
CREATE TABLE dw.vault AS SELECT base64(aes_encrypt(email, 'k')) AS cipher,
  md5(email) AS digest, mask(email) AS stars FROM raw.users;
CREATE TABLE dw.locked AS
  SELECT cipher, aes_encrypt(digest, 'k') AS digest, aes_encrypt(stars, 'k') AS stars FROM dw.vault;
CREATE TABLE mart.open AS SELECT upper(plain) AS email, digest, stars, md5(plain) AS again FROM (
  SELECT try_aes_decrypt(unbase64(cipher), 'k') AS plain, aes_decrypt(digest, 'k') AS digest,
    aes_decrypt(stars, 'k') AS stars FROM dw.locked);
CREATE TABLE mart.mailing AS SELECT email FROM mart.open
"""
READABLE = {"mart.open.email", "mart.mailing.email"}


def load(cli, script):
    file = cli.store.with_name("job.sql")
    file.write_text(script)
    cli("load", file)


def readable(steps):
    return {step["name"] for step in steps if not step["concealed"]}


def test_downstream_only_what_was_decrypted_is_readable(cli):
    load(cli, SCRIPT)
    assert readable(cli.json("downstream", "raw.users.email")) == READABLE


@pytest.mark.parametrize(
    ("start", "is_readable"),
    [
        ("mart.mailing.email", True),
        ("mart.open.digest", False),
        ("mart.open.stars", False),
        ("mart.open.again", False),
        ("dw.locked.cipher", False),
    ],
)
def test_upstream_agrees(cli, start, is_readable):
    load(cli, SCRIPT)
    assert ("raw.users.email" in readable(cli.json("upstream", start))) == is_readable


@pytest.mark.servers
def test_the_page_agrees(cli, tmp_path):
    load(cli, SCRIPT)
    file = tmp_path / "page.html"
    file.write_text(bridge.graph("raw.users.email", store=cli.store).html, encoding="utf-8")
    with browsers.chromium() as browser:
        page, faults = browsers.open_page(browser, file)
        page.get_by_text("3 more").click()
        shown = page.locator("#panel section", has_text="Ends up in").inner_text()
    verdicts = dict(re.findall(r"(\w+\.\w+\.\w+)\s*(readable|concealed)", shown))
    assert len(verdicts) == 11
    assert {name for name in verdicts if verdicts[name] == "readable"} == READABLE
    assert not faults


def test_a_staging_table_that_held_the_ciphertext_hides_nothing(cli):
    load(
        cli,
        """
        CREATE TABLE tmp_1 AS SELECT aes_encrypt(email, 'k') AS cipher FROM raw.users;
        CREATE TABLE mart.open AS SELECT aes_decrypt(cipher, 'k') AS email FROM tmp_1;
        DROP TABLE tmp_1
        """,
    )
    steps = cli.json("downstream", "raw.users.email")
    assert [(s["name"], s["kind"], s["concealed"]) for s in steps] == [
        ("mart.open.email", "transform", False)
    ]
