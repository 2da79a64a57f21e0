"""One real `geo demo`: its tour, and how its pages hold up."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.commands import serving

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 360, "height": 740}
MAIN_PAGES = {
    "analyst": ["/runs/new/", "/runs/", "/documents/"],
    "operator": ["/simulator/", "/finance/", "/admin/", "/admin/routing/tasktype/1/change/"],
}
# The rules whose verdict depends on the theme or the width.
LOOKS = {"runOnly": ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]}
# Keeps every state of the answer that the page shows, however briefly.
RECORD_DRAFTS = """() => {
    window.drafts = [];
    document.addEventListener("htmx:afterRequest", () => {
        const draft = document.querySelector(".answer .writing");
        if (draft) drafts.push(draft.textContent.length);
    });
}"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEO_HOME", str(folder / "home"))
        with serving(folder, "demo") as server:
            yield server


@pytest.fixture
def visitor(page, demo):
    """Also fails the test on an error in the console, which is where a breach of the CSP is reported."""
    errors = []
    page.on(
        "console",
        lambda message: message.type == "error" and errors.append((message.text, message.location["url"])),
    )
    page.emulate_media(reduced_motion="reduce")
    page.goto(demo.url)
    yield page
    assert errors == []


def press(page, *buttons):
    for name in buttons:
        with page.expect_navigation():
            page.get_by_role("button", name=name).press("Enter")


def test_the_tour_leads_through_a_run_a_fallback_and_a_ceiling(visitor):
    status, find = visitor.locator("#status"), visitor.locator
    press(visitor, "Enter as analyst", "Plan a sample request")
    expect(status).to_have_text("planned")

    press(visitor, "Next step", "Take xAI down", "Approve and run")
    visitor.evaluate(RECORD_DRAFTS)
    find("#summary-1").click()
    expect(status).to_have_text("done")
    assert 0 < min(visitor.evaluate("drafts")) < len(find(".answer .prose").text_content())
    expect(find(".node.good")).to_have_count(6)
    expect(find(".node .rerouted")).to_have_count(2)
    expect(find("#body-1 tbody tr").filter(has_text="xai").first).to_contain_text("HTTP 503")
    expect(find("#body-1 tbody tr").last).to_contain_text("openrouter")
    expect(find("#summary-1")).to_be_focused()

    press(visitor, "Bring it back", "Next step", "Lower the ceiling", "Plan a sample request")
    expect(status).to_have_text("failed")
    expect(find("#outcome")).to_contain_text("the daily ceiling for tenant default")
    expect(find("#figures .figure").nth(1)).to_have_text("US$ 0.00")

    press(visitor, "See the alert")
    expect(find(".alerts h2").first).to_contain_text("tenant default turned a call away")
    press(visitor, "Put it back", "Label a sheet", "End the tour")
    expect(find("#tour")).to_be_hidden()
    expect(find(".demo-banner")).to_have_text("Simulated demo: no real models, no real money. Show the tour")


@pytest.mark.long
def test_a_plan_grows_is_checked_and_waits_for_a_sign_off(visitor, demo):
    status, find = visitor.locator("#status"), visitor.locator
    press(visitor, "Enter as analyst", "Let a plan adapt", "Plan a comparison")
    expect(status).to_have_text("planned")
    expect(find(".node")).to_have_count(5)

    press(visitor, "Approve and run")
    visitor.evaluate("window.isSamePage = true")
    expect(status).to_have_text("waiting")
    expect(find(".node")).to_have_count(9)
    expect(find(".pause .prose")).to_contain_text("Done again")
    assert visitor.evaluate("window.isSamePage") and flaws_of(visitor) == []

    find(".pause summary", has_text="Send it back").click()
    visitor.get_by_label("What should change?").fill("Add a table")
    press(visitor, "Send it back")
    expect(find(".pause .prose")).to_contain_text("Add a table")
    press(visitor, "Go on")
    expect(status).to_have_text("done")
    expect(find(".answer .card-head")).to_contain_text("translate")


@pytest.mark.long
def test_the_tour_calls_the_gateway_reads_a_page_and_labels_a_sheet(visitor):
    status, main = visitor.locator("#status"), visitor.locator("main")
    press(visitor, "Enter as finance", "Call the gateway", "Send the two calls")
    expect(main).to_contain_text("The same call again cost US$ 0.00.")
    assert flaws_of(visitor) == []

    press(visitor, "See the log", "Connect a program")
    expect(visitor.locator("h1")).to_have_text("Connect")

    press(visitor, "Next step", "Plan an audit", "Approve and run")
    expect(visitor.locator(".answer")).to_contain_text("asks search engines to leave it out")

    press(visitor, "Next step", "Price a sample sheet", "Run with local labels")
    expect(status).to_have_text("done", timeout=120_000)
    expect(main).to_contain_text("Local classifier")
    press(visitor, "See the savings")
    expect(visitor.locator("h1")).to_have_text("Savings")


def flaws_of(page):
    """As a desktop shows it in light, and a phone in dark."""
    flaws = []
    for size, theme, options in [(DESKTOP, "light", {}), (PHONE, "dark", LOOKS)]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        # Axe's preloading looks for a stylesheet's imports beside the page, and logs a 404 for each.
        asked = {"resultTypes": ["violations"], "preload": False, **options}
        found = Axe().run(page, options=asked).response["violations"]
        flaws += [
            (page.url, theme, rule["id"], rule["nodes"][0]["html"])
            for rule in found
            if rule["impact"] in ("serious", "critical")
        ]
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            flaws.append((page.url, theme, "scrolls sideways"))
    return flaws


@pytest.mark.long
def test_the_main_pages_are_accessible_in_light_and_dark_and_fit_a_phone(visitor, demo):
    flaws = flaws_of(visitor)
    for role, paths in MAIN_PAGES.items():
        visitor.context.clear_cookies()
        visitor.goto(demo.url)
        press(visitor, f"Enter as {role}")
        for path in paths:
            assert visitor.goto(demo.url + path).ok
            if path == "/runs/":
                visitor.get_by_role("link", name="Tent buying guide").click()
                expect(visitor.locator(".answer")).to_be_visible()
            flaws += flaws_of(visitor)
    assert flaws == []

    visitor.get_by_role("button", name="Menu", exact=True).press("Enter")
    expect(visitor.get_by_role("link", name="Ladders", exact=True)).to_be_visible()
