"""Atlas's own web page, in a real browser."""

import pytest

from spark_atlas_bridge.destinations.atlas import connect
from tests.support import browser
from tests.support.atlas_server import PASSWORD, USER
from tests.support.values import dataset, write


@pytest.mark.servers
@pytest.mark.skipif(not browser.program(), reason="needs chromium on PATH")
def test_the_link_to_a_table_leads_to_its_lineage_graph(real_atlas):
    destination = connect(real_atlas.settings(url=real_atlas.direct))
    destination.deliver([write("dw.daily", {"total": "ods.orders.amount"})])
    with browser.chromium() as chromium:
        page = chromium.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{real_atlas.direct}/login.jsp")
        page.fill("#username", USER)
        page.fill("#password", PASSWORD)
        page.click("#signIn")
        page.wait_for_url("**/index.html*")
        page.goto("about:blank")
        page.goto(destination.locate(dataset("dw.daily"))[1])
        page.get_by_role("link", name="daily", exact=True).click()
        page.get_by_role("tab", name="Lineage").click()
        nodes = page.locator("#tab-lineage svg g.node")
        nodes.nth(2).wait_for()
        labels = {text.strip() for text in nodes.locator("text").all_text_contents()}
    name = real_atlas.processes("dw.daily")[0]["attributes"]["name"]
    assert labels >= {"orders", f"{name[:17]}...", "daily"}
