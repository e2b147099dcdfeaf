"""The page in real Chromium. Every test also fails on a console message or a request."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

import spark_atlas_bridge as bridge
from spark_atlas_bridge.lineage.events import Describe
from spark_atlas_bridge.lineage.model import Column, Dataset, Gap, Kind
from spark_atlas_bridge.settings import load
from spark_atlas_bridge.viewer import selection
from tests.support.pages import (
    EVIL,
    assert_no_overlap,
    button,
    cards,
    focused,
    labels,
    search,
    section,
    traced,
)
from tests.support.values import column, dataset, drop, run, write
from tests.support.warehouse import stored, table_name, writes

pytestmark = pytest.mark.servers

EMAIL = {
    "crm.customers.email",
    "dw.dim_customer.email",
    "mart.customer_value.email_hash",
    "mart.newsletter.email",
    "s3a://exports/ad_audience.email_hash",
}


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    store = tmp_path_factory.mktemp("warehouse") / "store.db"
    bridge.load(Path(__file__).parents[1] / "fixtures/warehouse", store=store)
    return bridge.graph(store=store)


@pytest.fixture
def page(show, warehouse):
    return show(warehouse.html)


def test_tables_are_laid_out_left_to_right_within_the_window(page):
    boxes = cards(page)
    chain = ["crm.customers", "dw.dim_customer", "mart.customer_value", "s3a://exports/ad_audience"]
    assert sorted(chain, key=lambda name: boxes[name]["left"]) == chain
    assert_no_overlap(boxes)
    assert all(box["right"] < 1440 and box["bottom"] < 860 for box in boxes.values())


def test_a_click_lights_a_columns_whole_path_and_nothing_else(page):
    button(page, "dw.dim_customer.email").click()
    assert labels(page, ".row.lit") == EMAIL
    assert labels(page, ".row.concealed") == {name for name in EMAIL if name.endswith("hash")}
    expect(page.locator(".wire.lit")).to_have_count(4)
    for text in ("lower(trim(email))", "dimensions.sql", "in the local store", "CREATE TABLE dw."):
        expect(page.locator("#panel")).to_contain_text(text)
    page.mouse.click(700, 780)
    expect(page.locator(".lit")).to_have_count(0)
    expect(page.locator("#panel")).to_be_hidden()


def test_a_wire_starts_and_ends_at_its_columns(page):
    button(page, "shop.orders.placed_at").click()
    ends = page.locator(".wire.lit.transform").evaluate(
        """wire => [0, wire.getTotalLength() - 10.6].map(
            at => wire.getPointAtLength(at).matrixTransform(wire.getScreenCTM()).y)"""
    )
    for y, name in zip(ends, ("shop.orders.placed_at", "dw.fact_orders.day"), strict=True):
        row = button(page, name).bounding_box()
        assert y == pytest.approx(row["y"] + row["height"] / 2, abs=1.5)


def test_a_filter_is_shown_apart_from_values(page):
    button(page, "shop.orders.status").click()
    assert labels(page, ".row.lit") == {"shop.orders.status"}
    expect(page.locator(".wire.lit.indirect")).to_have_count(1)
    expect(page.locator("#panel")).to_contain_text("Chooses the rows ofdw.fact_orders")


def test_closed_tables_still_show_the_traced_columns(page):
    button(page, "Hide columns").click()
    expect(page.locator(".row")).to_have_count(0)
    page.get_by_role("combobox").fill("CRM email")
    page.get_by_role("option").click()
    assert labels(page, ".row") == EMAIL


def test_the_keyboard_alone_searches_walks_traces_and_clears(page):
    page.keyboard.press("/")
    page.keyboard.type("nothing like it")
    expect(page.locator("#matches")).to_have_text("Nothing on this page has that name")
    for key in ("Escape", "/", *"customers", "Enter"):
        page.keyboard.press(key)
    assert focused(page) == "crm.customers"
    for key in ("ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert focused(page) == "dw.dim_customer.email"
    assert labels(page, ".row.lit") == EMAIL
    for key in ("Escape", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    assert labels(page, '[aria-expanded="false"].fold') == {"Columns of dw.dim_customer"}
    expect(page.locator(".lit")).to_have_count(0)


def test_pan_and_zoom(page):
    first = cards(page)["crm.customers"]
    page.mouse.move(first["x"] + 60, first["y"] + 20)
    page.mouse.down()
    page.mouse.move(first["x"] + 160, first["y"] - 30, steps=5)
    page.mouse.up()
    assert cards(page)["crm.customers"]["x"] == pytest.approx(first["x"] + 100, abs=1)
    expect(page.locator("#panel")).to_be_hidden()
    page.mouse.wheel(0, -300)
    page.evaluate("new Promise(requestAnimationFrame)")
    assert cards(page)["crm.customers"]["width"] > first["width"] * 1.2
    page.keyboard.press("0")
    assert cards(page)["crm.customers"] == pytest.approx(first)


def test_it_follows_the_systems_theme_until_switched(show, warehouse):
    page = show(warehouse.html, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(12, 15, 23)")
    button(page, "Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 251)")


def test_markup_in_any_text_stays_text_also_in_a_notebook(show, tmp_path):
    table = f"d.{EVIL}"
    event = write(table, {EVIL: "d.a.x"}, run(job=EVIL), sql=EVIL, gaps=(Gap(EVIL, EVIL),))
    facts = Dataset(dataset(table), (Column(EVIL, EVIL),), owner=EVIL, comment=EVIL)
    store = stored(tmp_path / "store.db", event, Describe(run(2), facts))
    graph = bridge.graph(table, store=store)
    for scope in (show(graph.html), show(graph._repr_html_()).frame_locator("iframe")):
        expect(scope.locator("h1")).to_contain_text(EVIL)
        for selector in ("#panel h2", "#panel pre", "#panel p.gap", ".card.selected .row"):
            expect(scope.locator(selector)).to_contain_text(EVIL)
        scope.get_by_role("combobox").fill("</script>")
        expect(scope.get_by_role("option")).to_have_count(3)
        expect(scope.locator("img, h1 b, h2 b, .row b, #matches b")).to_have_count(0)


def test_the_panel_tells_runs_deliveries_gaps_and_superseded_flows(show, tmp_path):
    settings = load({"url": "http://atlas.invalid"}, {})
    hashed = write("d.b", {"x": "d.a.new d.b.x"}, run(86_400_000), kind=Kind.HASH)
    store = stored(
        tmp_path / "store.db",
        write("d.mid", {"x": "d.a.old"}, run(1)),
        write("d.b", {"x": "d.mid.x"}, run(2), gaps=(Gap("an RDD"),), indirect=(column("d.a.f"),)),
        replace(hashed, rows=1234),
        drop("d.mid", run(3)),
        settings=settings,
    )
    page = show(bridge.graph("d.b.x", store=store).html)
    for text in ("1970-01-02 00:00 UTC", "1,234", "pending for Atlas", "Gap: an RDD"):
        expect(page.locator("#panel")).to_contain_text(text)
    expect(page.locator(".wire.lit.superseded")).to_have_count(1)
    button(page, "d.mid.x").first.click()
    expect(page.locator("#panel")).to_contain_text("superseded")
    button(page, "d.a.f").click()
    expect(page.locator("#panel")).to_contain_text("d.bgapan RDD")


def test_a_large_graph_opens_collapsed_around_the_name(show, tmp_path):
    store, name = stored(tmp_path / "store.db", *writes(300)), table_name(150, 300)
    page = show(bridge.graph(name, store=store).html)
    shown = cards(page)
    assert name in shown
    assert len(shown) <= 25
    assert labels(page, '.fold[aria-expanded="true"]') == {f"Columns of {name}"}
    button(page, "22 more…").click()
    expect(page.locator(".row")).to_have_count(36)
    page.locator(".reveal").first.press("Enter")
    assert len(cards(page)) > len(shown)
    button(page, "Show all tables").click()
    expect(page.locator(".reveal")).to_have_count(0)
    assert_no_overlap(cards(page))
    for key in ("Escape", *"-" * 6):
        page.keyboard.press(key)
    expect(page.locator(".distant")).to_have_count(1)
    button(page, name).press("Enter")
    expect(page.locator(".distant")).to_have_count(0)


def test_a_long_list_in_the_panel_unfolds_on_request(show, tmp_path):
    readers = (write(f"d.t{number}", {"x": "d.hub.x"}) for number in range(120))
    page = show(bridge.graph("d.hub.x", store=stored(tmp_path / "store.db", *readers)).html)
    for listed, more in ((8, "112 more…"), (108, "12 more…")):
        expect(page.locator("a.entry")).to_have_count(listed)
        button(page, more).press("Enter")
    expect(page.locator(".entry")).to_have_count(120)
    expect(page.locator(".entry").nth(108)).to_be_focused()


def test_an_empty_store_says_what_to_do(show, tmp_path):
    page = show(bridge.graph(store=stored(tmp_path / "store.db")).html)
    expect(page.get_by_text("No lineage yet")).to_be_visible()
    page.keyboard.press("0")


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    (folder / "more.sql").write_text(
        """CREATE TABLE dw.tokens AS SELECT tokenise(email) AS token FROM mart.mailing;
        CREATE TABLE dw.opened AS SELECT aes_decrypt(token, 'k') AS email FROM dw.tokens;
        CREATE TABLE dw.log (s STRING);
        INSERT INTO dw.log SELECT to_json(named_struct('email', email)) FROM mart.mailing;
        INSERT INTO dw.log SELECT to_json(named_struct('a', s, 'b', s)) FROM dw.log;
        CREATE TABLE ext.feed (line STRING)"""
    )
    store = folder / "store.db"
    bridge.load([Path(__file__).parents[1] / "fixtures/fields", folder / "more.sql"], store=store)
    bridge.link("dw.tokens", "ext.feed", store=store)
    return {"store": store, "concealers": "tokenise"}


def test_a_trace_labels_columns_with_the_four_words(show, fields):
    page = show(bridge.graph("crm.people.email", **fields).html)
    rows = page.locator(".row:has(.state)").evaluate_all(
        "all => all.map(each => [each.ariaLabel, each.lastChild.textContent])"
    )
    assert dict(rows) == {
        **dict.fromkeys(("bus.events.payload", "lake.events.payload", "dw.log.s"), "readable"),
        **dict.fromkeys(("mart.mailing.email", "dw.opened.email"), "readable"),
        **dict.fromkeys(("mart.keys.key", "dw.labels.label", "dw.tokens.token"), "concealed"),
        "dw.labels.size": "derived",
        "ext.feed.line": "unknown",
    }
    expect(page.locator("#panel")).to_contain_text("exposure also follows time")


def test_search_finds_fields_and_their_traces_are_those_of_the_commands(show, fields):
    page = show(bridge.graph(**fields).html)
    for typed, name in (
        ("people address zip", "crm.people.profile.address.zip"),
        ("CRM.people.`homes`.rooms", "crm.people.homes.rooms"),
        ("bus.events.payload.key", "bus.events.payload.key"),
        ("lake.events.payload.place.city", "lake.events.payload.place.city"),  # that no job names
        ("dw.opened.email", "dw.opened.email"),
        ("dw.log.s.a.b.email", "dw.log.s.a.b.email"),
    ):
        search(page, typed)
        expect(page.locator("#panel h2")).to_have_text(name.split(".", 2)[2])
        for heading, ask in (("Comes from", bridge.upstream), ("Ends up in", bridge.downstream)):
            found = {f.name: f.state for step in ask(name, **fields) for f in step.fields or [step]}
            assert traced(page, heading) == found, name
    page.get_by_role("combobox").fill("crm.people.profile.missing")
    expect(page.locator("#matches")).to_have_text("Nothing on this page has that name")


def test_the_page_opens_on_a_field_and_markup_in_a_key_stays_text(show, fields):
    page = show(bridge.graph("dw.copy.profile.address.zip", **fields).html)
    expect(page.locator(".row.selected")).to_have_text("profile.address.zipstring")
    assert traced(page, "Ends up in") == {"mart.places.zip": "readable"}
    page.locator("#panel").get_by_title("dw.copy.profile.age").click()
    assert traced(page, "Ends up in") == {"mart.ages.age": "readable"}
    search(page, "crm.people.email.<img/src=x/onerror=alert(1)>")
    expect(page.locator("#panel h2")).to_contain_text("<img/src=x")
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("how", ["limit", "depth", "name"])
def test_a_page_that_was_cut_never_looks_complete(show, tmp_path, monkeypatch, how):
    store = stored(
        tmp_path / "store.db",
        write("d.side", {"x": "d.far.x"}, run(1)),
        write("d.aside", {"x": "d.side.x"}, run(2)),
        write("d.blind", {"z": "d.side.z"}, run(2), gaps=(Gap("an RDD"),)),
        write("d.b", {"x": "d.side.x", "y": "d.a.y"}, run(3)),
    )
    if how == "limit":
        monkeypatch.setattr(selection, "MOST_TABLES", 3)
    asked = {"limit": (), "depth": ("d.b", 1), "name": ("d.a",)}[how]
    page = show(bridge.graph(*asked, store=store).html)
    expect(page.locator("#part")).to_contain_text("3 more tables" if how == "limit" else "only")
    assert labels(page, ".card") == {"d.a", "d.b", "d.side"}
    assert "2 tables downstream, not on this page" in labels(page, ".beyond")

    search(page, "d.side.x")
    assert traced(page, "Comes from") == {"d.far.x": "readable"}
    for heading, command in (("Comes from", "upstream"), ("Ends up in", "downstream")):
        for text in ("At least 1 column", "Cut short", f"spark-atlas-bridge {command} d.side.x"):
            expect(section(page, heading)).to_contain_text(text)
    expect(page.locator(".cut .entry")).to_have_text([re.compile("d.aside"), re.compile("d.blind")])
    search(page, "d.a.y")
    expect(page.locator(".cut")).to_have_count(0)

    page.get_by_role("combobox").fill("elsewhere")
    expect(page.locator("#matches")).to_contain_text("holds only a part of the store")
    search(page, "d.aside")
    expect(page.locator("#notice")).to_contain_text("d.aside is not on this page")


def test_a_file_says_which_command_has_the_history(page):
    search(page, "shop.orders")
    page.get_by_role("link", name="History").click()
    expect(page.locator("#panel")).to_contain_text("spark-atlas-bridge history shop.orders")


def test_all_of_a_long_chain_is_set_in_bands(show, tmp_path):
    chain = (write(f"d.t{number + 1}", {"x": f"d.t{number}.x"}) for number in range(156))
    page = show(bridge.graph(store=stored(tmp_path / "store.db", *chain)).html)
    button(page, "Show all tables").click()
    assert min(box["width"] for box in cards(page).values()) > 60
    assert_no_overlap(cards(page))
