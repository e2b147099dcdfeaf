"""Using the graph page as a person does, whether it is a file or served."""

from itertools import pairwise
from urllib.parse import quote

from playwright.sync_api import expect

import spark_atlas_bridge as bridge

EVIL = "</script><b>\"'<!--<img src=x onerror=alert(1)>\u2028{{ 7*7 }}&#%"
EXPORTS = "/data/lake/exports/partners/weekly/customer_addresses_europe"
# What a user may type, and the name that it stands for in the store of the fixture `site`.
SPELLINGS = {
    "spark_catalog.`CRM`.`Customers`": "crm.customers",
    "crm.customers.EMAIL@primary": "crm.customers.email",
    "bare.email": "default.bare.email",
    "S3://exports//ad_audience/": "s3a://exports/ad_audience",
    "s3n://id:secret@exports/ad_audience.email_hash@prod": "s3a://exports/ad_audience.email_hash",
    "s3a://exports/ad_audience/dt=2031-03-04/part-00000.csv": "s3a://exports/ad_audience",
    "s3a://lake/2031-05-06/orders.id": "s3a://lake/*/orders.id",
    f"{EXPORTS}_north": f"file:{EXPORTS}_north",
    f"file://{EXPORTS}_south/.x": f"file:{EXPORTS}_south.x",
    "`ÜNÏ`.größe.`Maß`": "ünï.größe.maß",
    "lake.events.payload.`Any`.key": "lake.events.payload.any.key",
}

_IDLE = "while (document.body.ariaBusy === 'true') await new Promise(done => setTimeout(done, 1));"
_READ_PANEL = """
    for (let more; more = document.querySelector("#panel .more"); ) more.click();
    const found = {};
    for (const section of document.querySelectorAll("#panel section:has(h3)")) {
        const entries = found[section.querySelector("h3").textContent] = {};
        let step = 0;
        for (const each of section.querySelectorAll("h4, .entry:not(.cut *)")) {
            const state = each.querySelector(".readable, .unknown, .concealed, .derived");
            if (each.matches("h4")) step = parseInt(each.textContent.slice(5));
            else entries[each.title] = [step || 1, state?.textContent ?? ""];
        }
    }"""
_VISIT = f"""async (links) => {{
    const all = [];
    for (const link of links) {{
        history.replaceState(null, "", link);
        dispatchEvent(new PopStateEvent("popstate"));
        {_IDLE} {_READ_PANEL}
        all.push(document.querySelector("#notice").hidden ? found : null);
    }}
    return all;
}}"""


def settled(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def click(page, name):
    button(page, name).click()
    settled(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def search(page, text):
    page.locator("#search").fill(text)
    press(page, "Enter")


def sign_in(page, token):
    page.get_by_label("read token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("#sign-in")).to_be_hidden()
    return settled(page)


def labels(page, selector):
    return set(page.locator(selector).evaluate_all("all => all.map(each => each.ariaLabel)"))


def focused(page):
    return page.evaluate("document.activeElement.ariaLabel")


def cards(page):
    boxes = page.locator(".card").evaluate_all(
        "all => all.map(each => [each.ariaLabel, each.getBoundingClientRect().toJSON()])"
    )
    return dict(boxes)


def assert_no_overlap(boxes):
    ordered = sorted(boxes.values(), key=lambda box: (box["left"], box["top"]))
    for upper, lower in pairwise(ordered):
        assert upper["right"] < lower["left"] or upper["bottom"] < lower["top"]


def section(page, heading):
    return page.locator("#panel section", has=page.get_by_role("heading", name=heading, exact=True))


def traced(page, heading):
    """Each name under that heading of the panel, with its state."""
    found = page.evaluate(f"async () => {{ {_IDLE} {_READ_PANEL} return found; }}")
    return {name: state for name, (_, state) in found.get(heading, {}).items()}


def traces(page, names):
    """For each name, as `walks` gives it; None if the page says that it does not hold the name."""
    panels = page.evaluate(_VISIT, [f"#name={quote(name)}" for name in names])
    headings = ("Comes from", "Ends up in", "May also come from", "May also reach")
    return [
        panel
        and [
            *(panel.get(h, {}) for h in headings[:2]),
            *(set(panel.get(h, ())) for h in headings[2:]),
        ]
        for panel in panels
    ]


def walks(name, **settings):
    """What `upstream` and `downstream` list, with steps and states, and then their gaps."""
    both = [ask(name, **settings) for ask in (bridge.upstream, bridge.downstream)]
    return [
        *({f.name: [s.depth, f.state] for s in walk for f in s.fields or [s]} for walk in both),
        *({gap.edge.far.name for s in (walk.start, *walk) for gap in s.gaps} for walk in both),
    ]
