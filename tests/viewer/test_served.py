"""The page of a running `serve` in real Chromium, and all that it must do just as a file does."""

import re
import shutil
import signal

import pytest
from playwright.sync_api import expect

import spark_atlas_bridge as bridge
from tests.support.collector import READ_TOKEN, WRITE_TOKEN, collecting
from tests.support.pages import (
    EVIL,
    EXPORTS,
    SPELLINGS,
    assert_no_overlap,
    button,
    cards,
    click,
    focused,
    labels,
    press,
    search,
    section,
    settled,
    sign_in,
    traced,
    traces,
    walks,
)
from tests.support.values import run, write
from tests.support.warehouse import stored

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def collector(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("collector")
    shutil.copy(site, folder / "collector.db")
    with collecting(folder) as started:
        yield started


@pytest.fixture(scope="module")
def file(site, tmp_path_factory):
    return bridge.graph(store=site).save(tmp_path_factory.mktemp("file") / "page.html")


@pytest.fixture
def served(visit, collector):
    return sign_in(visit(f"{collector.url}/"), READ_TOKEN)


@pytest.fixture(params=["file", "served"])
def page(request, visit):
    found = request.getfixturevalue(request.param)
    return settled(visit(found)) if request.param == "file" else found


def tab(page, name):
    page.locator(".tabs").get_by_text(name).click()
    return settled(page).locator("#details")


def test_traces_are_the_commands_walks_in_cycles_through_fields_and_at_gaps(page, site):
    names = ["loop.a.x", "loop.b.x", "gap.a.x", "gap.out.x", "past.b.x", "fan.hub", "shop.orders"]
    names += ["crm.people.email", "crm.people.profile.address.zip", "bus.events.payload.key"]
    assert traces(page, names) == [walks(name, store=site) for name in names]
    search(page, "loop.a.x")
    assert traced(page, "Comes from") == {"loop.b.x": "readable"}
    assert traced(page, "Ends up in") == {"loop.b.x": "concealed"}
    search(page, "gap.out.x")
    expect(section(page, "May also come from")).to_contain_text("gap.midgapan RDD (rdd_job)")


def test_the_panel_has_totals_steps_in_order_and_a_choice_of_state(page):
    search(page, "crm.customers.email")
    ends = section(page, "Ends up in")
    expect(ends.locator(".total")).to_have_text("5 columns in 5 tables, over 3 steps")
    expect(ends.locator("h4")).to_have_text(["Step 1", "Step 2", "Step 3"])
    click(page, "3 readable")
    assert set(traced(page, "Ends up in").values()) == {"readable"}
    page.reload()
    assert len(traced(page, "Ends up in")) == 3


def test_reload_back_and_a_link_keep_the_view(page):
    def view():
        shown = {name: (round(b["x"]), round(b["y"])) for name, b in cards(settled(page)).items()}
        return (
            shown,
            labels(page, ".row"),
            labels(page, ".lit"),
            page.locator("#panel").inner_text(),
        )

    search(page, "mart.newsletter.email")
    first = view()
    page.locator(".reveal").first.press("Enter")
    settled(page)
    click(page, "Columns of crm.customers")
    press(page, "Shift+ArrowUp")
    page.wait_for_timeout(400)  # the camera is noted once it rests
    second, link = view(), page.url
    assert len(second[0]) > len(first[0]) and second[1] > first[1]
    page.reload()
    assert view() == second
    search(page, "fanning")
    for expected in (second, first):
        page.go_back()
        assert view() == expected
    page.goto("about:blank")
    page.goto(link)
    assert view()[0].keys() == second[0].keys() and view()[1:] == second[1:]

    page.goto(f"{link.partition('#')[0]}#table=no.such")
    expect(page.locator("#notice")).to_contain_text("no.such is not")
    assert cards(page) and page.url.endswith("#table=no.such")


def test_a_column_and_a_table_of_one_name_have_their_own_links(page):
    search(page, "d.a")
    page.locator(".row").get_by_text("x", exact=True).click()
    settled(page).reload()
    expect(page.locator("#panel > header p")).to_have_text("d.a · string")
    search(page, "d.a.x")
    assert set(traced(page, "Comes from")) == {"fan.t0", "fan.hub"}


def test_an_edge_is_opened_by_a_click_or_by_the_keyboard(page):
    search(page, "crm.customers.email")
    middle = page.locator(".wire.lit.transform").evaluate(
        """wire => [wire.getPointAtLength(40).matrixTransform(wire.getScreenCTM())].map(
            point => ({x: point.x, y: point.y}))[0]"""
    )
    page.mouse.click(middle["x"], middle["y"] + 1)
    for text in ("Column edge", "transformed", "lower(trim(email))", "dimensions.sql"):
        expect(page.locator("#panel")).to_contain_text(text)
    assert labels(page, ".row.lit") == {"crm.customers.email", "dw.dim_customer.email"}
    search(page, "crm.opt_outs")
    page.get_by_role("link", name="The edge to mart.newsletter").press("Enter")
    settled(page).reload()
    expect(section(page, "Rows are chosen by")).to_contain_text("crm.opt_outs.customer_id")


def test_the_panel_is_a_few_tabs_away_and_gives_the_focus_back(page):
    search(page, "fan.hub")
    for _ in range(4):
        press(page, "Tab")
        if focused(page) == "Close":
            break
    press(page, "Enter")
    expect(page.locator("#panel")).to_be_hidden()
    assert focused(page) == "fan.hub"
    press(page, "PageDown")
    assert focused(page).startswith("fan.t")


def test_search_takes_every_spelling_of_the_commands(page, site):
    for typed, name in SPELLINGS.items():
        assert bridge.upstream(typed, store=site).start.name == name
        search(page, typed)
        assert page.title() == f"Lineage of {name}", typed
        assert "secret" not in page.url
        press(page, "Escape")


def test_search_lists_more_on_request_and_finds_jobs(page):
    page.locator("#search").fill("fan t1")
    expect(page.locator("#matches li")).to_have_count(13)
    press(page, "ArrowUp", "Enter")
    expect(page.locator("#matches li")).to_have_count(113)
    search(page, "RDD_job")
    assert (set(traced(page, "Writes")), set(traced(page, "Reads for that"))) == (
        {"gap.mid"},
        {"gap.a"},
    )
    assert labels(page, ".card.lit") == {"gap.a", "gap.mid"}


def test_long_names_keep_their_ends(page):
    search(page, "gap.a")
    for end in ("north", "south"):
        title = button(page, f"file:{EXPORTS}_{end}")
        seen = title.evaluate(
            """title => [...title.querySelectorAll(".names > *")].map(line => {
                const text = line.lastChild.lastChild, range = new Range();
                range.setStart(text, text.length - 5), range.setEnd(text, text.length);
                const [end, room] = [range, line].map(each => each.getBoundingClientRect());
                return end.left >= room.left && end.right <= room.right + 1 && `${range}`;
            })"""
        )
        assert seen == ["eekly", end]


def test_neighbours_come_on_request_and_all_tables_fill_the_window(page, site):
    search(page, "fan.hub")
    before = len(cards(page))
    click(page, "Show 151 more tables downstream")
    assert len(cards(page)) == before + 25
    click(page, "Show all tables")
    boxes = cards(page)
    assert len(boxes) == bridge.graph(store=site).tables
    assert max(b["right"] for b in boxes.values()) - min(b["left"] for b in boxes.values()) > 600
    assert_no_overlap(boxes)


def test_markup_stays_text_and_the_policy_bars_any_other_script(page):
    search(page, f"d.{EVIL}")
    page.reload()
    expect(page.locator("#panel h2")).to_have_text(EVIL)
    search(page, "d.a")
    for name in ("History", "Readers", "Exposure", "Lineage"):
        tab(page, name)
        expect(page.locator("img, body script:not([id], [type]), b b")).to_have_count(0)
    policy = page.locator("meta[http-equiv]").get_attribute("content")
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_only_the_read_token_signs_in_and_the_link_outlives_that(visit, collector):
    page = visit(f"{collector.url}/#name=loop.a.x")
    for token, refusal in (("wrong", "did not get it"), (WRITE_TOKEN, "not its"), ("é", "again")):
        page.get_by_label("read token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_contain_text(refusal)
    assert not cards(page) and "crm.customers" not in page.content()
    sign_in(page, f" {READ_TOKEN} ")
    assert traced(page, "Ends up in") == {"loop.b.x": "concealed"}
    kept = "[document.cookie, localStorage.length, sessionStorage.length, token.value]"
    assert page.evaluate(kept) == ["", 0, 0, ""]
    page.context.clear_cookies()  # as when the session ends
    button(page, "loop.b.x").click()
    expect(page.locator("#stage")).to_be_hidden()
    sign_in(page, READ_TOKEN)
    button(page, "Sign out").click()
    expect(page.locator("#sign-in")).to_be_visible()
    assert not cards(page) and READ_TOKEN not in collector.log


def test_the_routes_refuse_whoever_may_not_read(collector):
    reply = collector.request("GET", "/")
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]
    for path, token, status in (
        ("overview", None, 401),
        ("overview", WRITE_TOKEN, 403),
        ("overview", READ_TOKEN, 200),
        ("trace", READ_TOKEN, 400),
        ("_node", READ_TOKEN, 404),
    ):
        assert collector.request("POST", f"/page/{path}", token, json={}).status_code == status


def test_a_table_shows_its_history_readers_and_exposure(served, site):
    search(served, "past.mid")
    events = tab(served, "History").locator(".event > p:first-of-type")
    expect(events).to_have_text([each.detail for each in bridge.history("past.mid", store=site)])
    search(served, "past.out")
    expect(tab(served, "Readers").locator(".event")).to_contain_text(
        ["dashboardreadableetl · 1 read"]
    )
    search(served, "past.a")
    tab(served, "Exposure")
    served.reload()
    holders = [each.name + each.state for each in bridge.exposure("past.a", store=site)]
    assert "past.out.xreadable" in holders  # which no current flow shows
    expect(served.locator("#details .entry")).to_have_text(holders)
    expect(served.locator("#details")).to_contain_text("Queried by 1 reader")


def test_an_overwritten_way_is_one_click_away(served):
    search(served, "past.a.x")
    assert not traced(served, "Ends up in")
    served.get_by_role("link", name="See that way.").click()
    assert set(traced(served, "Ends up in")) == {"past.mid.x", "past.out.x"}
    served.get_by_label("As of").fill("whenever")
    press(served, "Enter")
    expect(served.locator("#notice")).to_contain_text("neither a time")


def test_the_fleet_lists_troubled_jobs_first(served, collector):
    for name, lost in (("calm", 0), (f"lossy {EVIL}", 3)):
        conf = {"spark.atlas.job": name}
        collector.take(
            [], sender=name[:4], application=name[:4], conf=conf, lost=lost, heartbeat=60
        )
    click(served, "Fleet")
    rows = served.locator("#fleet tbody tr")
    expect(rows).to_have_text([re.compile(r"lossy </script>.*9\.91030$", re.S), re.compile("calm")])
    served.get_by_label("Filter the jobs").fill("CALM")
    served.reload()
    expect(rows).to_have_count(1)
    served.go_back()
    expect(served.locator("#stage")).to_be_visible()


def test_new_lineage_shows_at_once_and_a_collector_that_is_away_is_told_of(visit, tmp_path):
    with collecting(tmp_path, tokens=False) as collector:
        page = settled(visit(f"{collector.url}/"))
        expect(page.get_by_text("No lineage yet")).to_be_visible()
        expect(button(page, "Sign out")).to_be_hidden()
        stored(collector.store, write("d.b", {"x": "d.a.x"}, run(1)))
        search(page, "d.a.x")
        assert labels(page, ".row.lit") == {"d.a.x", "d.b.x"}
        expect(page.locator("#counts")).to_have_text("2 tables · 1 job")
        collector.stop(signal.SIGKILL)
        click(page, "d.b.x")
        expect(page.locator("#notice")).to_contain_text("did not answer")
        assert labels(page, ".row.selected") == {"d.a.x"}
