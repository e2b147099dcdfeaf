"""Headless Chromium, as found on PATH, with a page that notes its errors and requests."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def program():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program(), args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


def open_page(browser, place, **options):
    """Opens a file or a collector's address. Returns the page, and all that it should never do."""
    page = browser.new_page(**{"viewport": {"width": 1440, "height": 860}, **options})
    page.set_default_timeout(10_000)
    url = place if isinstance(place, str) else place.as_uri()
    own, faults = url.partition("#")[0], []

    def note(message):
        if not message.text.startswith("Failed to load resource"):  # the page itself tells of these
            faults.append(f"{message.type}: {message.text}")

    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(f"error: {error}"))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.goto(url)
    return page, faults
