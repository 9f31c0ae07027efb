"""The web page, in real Chromium, on a running service."""

import csv
import re
import time

import pytest
from playwright.sync_api import expect

from ripplecast.times import HOUR
from tests.api.stream import EVENTS, FANS, cascade
from tests.desk.proxy import behind_prefix
from tests.harness import T0, Process, delete, eventually, json_lines, passing, post, repost
from tests.learning import streams

NOW = T0 + 50 * HOUR
TWEET = "1725300000000000001"
MARKUP = "<img src=x onerror=alert(1)></a><script>alert(2)</script>"
ODD_ID = "at://a/b?c#d%20&id=<i>é"
LONG = "x" * 140
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
VIEWS = ["#/", f"#/cascade?id={TWEET}", "#/cascade?id=long", "#/alerts", "#/users", "#/accuracy"]


def crowd(id, size, time=NOW - 60):
    return [repost(id, time - number, f"{id}-{number}", followers=number) for number in range(size)]


STREAM = [
    *EVENTS,
    *(event for number in range(24) for event in cascade(f"filler-{number}", NOW - HOUR, FANS[:3])),
    post(TWEET, NOW - 600, "ana", text="Flood closes the bridge", followers=900),
    *crowd(TWEET, 60),
    *cascade(ODD_ID, NOW - 300, [MARKUP, *FANS], user=MARKUP, text=MARKUP),
    *cascade("long", NOW - 300, [LONG, *FANS], user=LONG, text=LONG),
    *(repost("joined late", NOW - 2 * HOUR, fan, root_reposts=500, text="Old news") for fan in FANS),
    post("trickle", NOW - 40 * HOUR, followers=1, text="Barely moving"),
    *(repost("trickle", NOW - hours * HOUR, f"slow-{hours}", followers=1) for hours in (39, 38, 0.5)),
    *passing(NOW),
]
RANKED = 34


def send(service, events):
    service.http.post("/events?wait=true", content=json_lines(events)).raise_for_status()


def refresh(page):
    """Skip the wait for the next poll."""
    page.clock.fast_forward(21_000)


def headlines(page):
    return page.locator(".ranking .headline")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Process(tmp_path_factory.mktemp("desk"), "serve") as process:
        send(process.ready(), STREAM)
        yield process


@pytest.fixture
def desk(served, visit):
    return lambda *view, **options: visit(served.url + "/", *view, **options)


def test_the_ranking_shows_the_services_figures_and_says_that_an_archive_is_not_live(served, desk):
    page = desk()
    top = served.http.get("/cascades?sort=remaining").json()["cascades"][0]
    row = page.locator(".ranking tbody tr").first
    expect(row.locator(".headline")).to_have_text("Flood closes the bridge")
    expect(row.locator("b")).to_have_text(["60", f"{round(top['final_size']):,}"])
    expect(row.get_by_role("img")).to_have_attribute("aria-label", re.compile("of the 60 reposts"))
    expect(row.get_by_text("Open on x.com")).to_have_attribute("href", f"https://x.com/i/status/{TWEET}")
    expect(page.locator("#notices")).to_contain_text("Not live")
    expect(page.get_by_role("table", name="Likeliest to react").locator("tbody tr")).to_have_count(5)


def test_search_and_filters_narrow_the_ranking_and_survive_a_reload(desk):
    page = desk()
    expect(headlines(page)).to_have_count(20)
    page.keyboard.press("/")
    page.keyboard.type("old NEWS")
    expect(headlines(page)).to_have_text(["Old news"])
    expect(page.locator(".ranking .state .badge").last).to_have_text("Partial")
    expect(page.locator(".ranking .expected small")).to_have_text("no range")  # and none is to come
    expect(page.locator(".scope")).to_contain_text("Only ranked cascades are searched")
    page.get_by_label("Posted").select_option("15m")
    expect(page.get_by_text("No ranked post matches")).to_be_visible()
    page.get_by_role("searchbox").clear()
    expect(headlines(page)).to_have_count(3)
    page.get_by_label("Forecast at least").fill("60")
    expect(headlines(page)).to_have_text(["Flood closes the bridge"])
    page.reload()
    expect(headlines(page)).to_have_text(["Flood closes the bridge"])
    expect(page.get_by_label("Posted")).to_have_value("15m")


def test_a_supercritical_trickle_is_not_shown_as_taking_off(served, desk):
    assert served.http.get("/cascades/trickle/forecast").json()["state"] == "supercritical"
    expect(desk("#/?q=barely").locator(".ranking .badge")).to_have_text("Trickling")


def test_the_pages_and_the_export_hold_each_cascade_once(served, desk):
    page = desk()
    expect(headlines(page)).to_have_count(20)
    links = "links => links.map(link => link.hash)"
    first = headlines(page).evaluate_all(links)
    page.get_by_role("button", name="Next").click()
    expect(headlines(page)).to_have_count(RANKED - 20)
    assert len({*first, *headlines(page).evaluate_all(links)}) == RANKED
    expect(page.get_by_role("button", name="Next")).to_be_disabled()
    page.get_by_role("button", name="Previous").click()
    expect(headlines(page)).to_have_count(20)

    # Small pages, so that the export has some to join.
    page.route("**/cascades?*format=*", lambda route: route.continue_(url=route.request.url + "&limit=7"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        ids = [row["id"] for row in csv.DictReader(file)]
    assert len(ids) == len(set(ids)) == RANKED and {f"'{TWEET}", ODD_ID} <= set(ids)


def test_a_refresh_changes_figures_but_neither_focus_nor_order_under_the_reader(served, desk):
    send(
        served,
        [*cascade("hare", NOW - 300, text="race a"), *cascade("snail", NOW - 300, FANS[:3], text="race b")],
    )
    try:
        page = desk("#/?q=race&sort=final_size")
        expect(headlines(page)).to_have_text(["race a", "race b"])
        headlines(page).first.focus()
        send(served, crowd("snail", 40))
        refresh(page)
        expect(page.locator(".ranking .so-far b")).to_have_text(["8", "43"])
        expect(headlines(page).first).to_be_focused()
        page.get_by_role("button", name="Show the new order").press("Enter")
        expect(headlines(page)).to_have_text(["race b", "race a"])

        page.get_by_role("button", name="Pause").click()
        send(served, [delete("snail", NOW)])
        asked = []
        page.on("request", asked.append)
        refresh(page)
        expect(page.get_by_text("Paused")).to_be_visible()
        assert [each.url for each in asked if "/cascades" in each.url] == []
        page.get_by_role("button", name="Resume").click()
        expect(headlines(page)).to_have_text(["race a"])
    finally:
        send(served, [delete("hare", NOW), delete("snail", NOW)])


def test_a_deleted_post_leaves_a_list_that_the_keyboard_is_in(served, desk):
    send(
        served,
        [*cascade("stays", NOW - 300, text="duel a"), *cascade("goes", NOW - 300, FANS[:3], text="duel b")],
    )
    try:
        page = desk("#/?q=duel&sort=final_size")
        expect(headlines(page)).to_have_text(["duel a", "duel b"])
        headlines(page).first.focus()
        send(served, [delete("goes", NOW)])
        refresh(page)
        expect(page.get_by_text("Left the list")).to_be_visible()
        page.clock.fast_forward(31_000)
        expect(headlines(page)).to_have_text(["duel a"])
        expect(headlines(page).first).to_be_focused()
    finally:
        send(served, [delete("stays", NOW), delete("goes", NOW)])


def test_a_cascades_page_is_reached_by_keyboard_and_shows_its_curves_and_amplifiers(desk):
    page = desk()
    headlines(page).first.press("Enter")
    expect(page.get_by_role("heading", name="Flood closes the bridge")).to_be_focused()
    expect(page.get_by_role("img", name="60 reposts in 10")).to_be_visible()
    expect(page.get_by_role("img", name="The final size as forecast")).to_be_visible()
    expect(page.get_by_role("table", name="Largest amplifiers").locator("td.name").first).to_have_text(
        f"{TWEET}-59"
    )
    page.get_by_label("Reposts", exact=True).fill("59")
    expect(page.get_by_text("Already passed")).to_be_visible()
    page.get_by_label("Reposts", exact=True).fill("500")
    expect(page.get_by_text("Not known until")).to_be_visible()
    page.go_back()
    expect(headlines(page)).to_have_count(20)


def test_an_unknown_cascade_is_said_to_be_so(desk):
    expect(desk("#/cascade?id=nothing", ["404"]).get_by_text("this cascade was never seen")).to_be_visible()


def test_markup_in_ids_names_and_text_stays_text(desk):
    page = desk()
    page.locator(".ranking").get_by_title(f"Posts by {MARKUP}").click()
    expect(headlines(page)).to_have_text([MARKUP])
    headlines(page).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".summary code")).to_have_text(ODD_ID)
    expect(page.locator("td.name").first).to_have_text(MARKUP)
    expect(page.locator("main :is(img, script, i)")).to_have_count(0)


def test_users_are_listed_by_the_chosen_model_and_can_be_looked_up(served, desk):
    page = desk("#/users")
    page.get_by_label("Model").select_option("mle")
    expect(page.locator(".scope")).to_contain_text("by mle from")
    predicted = served.http.get("/predict/users?model=mle").json()["users"]
    expect(page.locator("td.name")).to_have_text([each["user"] for each in predicted])
    page.get_by_role("searchbox").fill("nobody")
    expect(page.get_by_text("does not know this user")).to_be_visible()


def test_a_rule_is_made_changed_and_deleted_and_its_alert_arrives_by_itself(served, desk):
    page = desk("#/alerts")
    rules = page.get_by_role("region", name="Rules")
    page.get_by_label("Alert on a post when").select_option("lower_bound")
    page.get_by_label("Size, in reposts").fill("5000")
    page.get_by_label("Name").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(rules.locator("h3 bdi")).to_have_text(MARKUP)
    expect(rules).to_contain_text(re.compile("Cannot fire yet.*calibrated interval"))

    rules.get_by_role("button", name="Edit").click()
    page.get_by_label("Alert on a post when").select_option("author")
    page.get_by_label("Author", exact=True).fill("watched")
    page.get_by_label("Size, in reposts").clear()
    page.get_by_role("button", name="Save the rule").click()
    expect(rules).to_contain_text(re.compile("Watching.*By watched"))

    page.get_by_role("link", name="Trending").click()
    send(served, cascade("scoop", NOW - 300, user="watched", text="A scoop"))
    expect(page.locator(".toast")).to_contain_text("Alert: A scoop")
    expect(page).to_have_title("(1) Trending · Ripplecast")
    page.get_by_role("link", name="Alerts and rules").click()
    expect(page.get_by_role("region", name="Fired")).to_contain_text(MARKUP)
    expect(page.get_by_role("region", name="Fired")).to_contain_text(re.compile("as of .*2023"))
    expect(page).to_have_title("Alerts · Ripplecast")

    send(served, [delete("scoop", NOW)])
    page.on("dialog", lambda dialog: dialog.accept())
    rules.get_by_role("button", name="Delete").click()
    expect(rules).to_contain_text("no rules yet")
    assert served.http.get("/alerts/rules").json()["rules"] == []


def test_every_view_fits_a_phone_and_names_its_controls(desk):
    page = desk(**PHONE, color_scheme="dark")
    for view in VIEWS:
        page.evaluate("view => { location.hash = view; }", view)
        page.wait_for_function("view => location.hash === view", arg=view)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
        assert not re.search(
            r"- (button|link|img|\w+box|spinbutton|radio)(:|$)", page.locator("body").aria_snapshot(), re.M
        )


def test_once_posts_have_finished_the_page_shows_ranges_chances_and_accuracy(tmp_path, visit):
    # Enough to calibrate and score SEISMIC, and too few to spend time on training.
    past = streams.matured_stream(streams.cascades(streams.slow_burns, T0, 150))
    young = cascade("young", past[-1]["time"] - HOUR, FANS[:4])
    with Process(tmp_path, "serve", settings={"horizon": "12h", "retrain": "learned"}) as served:
        send(served.ready(), past + young)
        scores = eventually(lambda: served.http.get("/status").json()["forecasts"]["by_age"], 240)
        forecast = served.http.get("/cascades/young/forecast?above=12").json()
        page = visit(served.url + "/", "#/cascade?id=young")
        expect(page.locator(".stats")).to_contain_text(f"{forecast['low']:.0f}\u2013{forecast['high']:.0f}")
        expect(page.locator(".chart .ahead .area")).to_be_visible()
        page.get_by_label("Reposts", exact=True).fill("12")
        expect(page.locator(".verdict")).to_have_text(
            f"{forecast['probability_above']:.0%} chance of more than 12 reposts"
        )
        page.get_by_role("link", name="Accuracy").click()
        errors = page.get_by_role("table", name="Accuracy by age").locator("[data-label='Typical error']")
        expect(errors).to_have_text([f"{each['median_ape']:.0%}" for each in scores])
        page.close()  # before the service goes, which it would log


def test_behind_a_prefix_and_a_token_a_newcomer_goes_from_nothing_to_live_to_stale_to_lost(tmp_path, visit):
    token = "a-long-secret"
    with (
        Process(tmp_path, "serve", settings={"token": token}) as served,
        behind_prefix(served.port) as address,
    ):
        served.ready().http.headers["Authorization"] = f"Bearer {token}"
        page = visit(address, expected_errors=["401", "net::ERR_"])
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.get_by_label("Token", exact=True).fill("wrong é")
        page.keyboard.press("Enter")
        expect(page.get_by_text("not accepted")).to_be_visible()
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"ripplecast feed events.jsonl --url {address}")).to_be_visible()

        page.reload()
        expect(page.get_by_role("heading", name="No events yet")).to_be_visible()
        served.http.post("/alerts/rules", json={"kind": "forecast", "size": 2}).raise_for_status()
        send(served, [event | {"simulated": True} for event in cascade("first", time.time() - 250)])
        expect(page.locator(".toast")).to_contain_text("Alert: first")
        expect(headlines(page)).to_have_text(["first"])
        expect(page.locator("#clock")).to_contain_text("Live")
        expect(page.locator("#notices")).to_have_text(re.compile("^Simulated data[^:]*made up.$"))

        page.clock.fast_forward(130_000)
        expect(page.locator("#notices")).to_contain_text("No event has arrived")
        assert [url for url in urls if token in url] == []

        served.kill()
        refresh(page)
        expect(page.get_by_role("alert").get_by_text("Connection lost")).to_be_visible()
        expect(page.locator(".ranking.outdated .headline")).to_have_text(["first"])
        served.start().ready()
        refresh(page)
        expect(page.get_by_text("Connection lost")).to_have_count(0)
        expect(page.locator(".outdated")).to_have_count(0)
