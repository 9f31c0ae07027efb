import pytest
from playwright.sync_api import expect

from tests.servers import Chromium, require

PATIENCE_MS = 60_000
DESKTOP = {"viewport": {"width": 1280, "height": 900}}


@pytest.fixture(scope="module")
def browser():
    require(Chromium)
    expect.set_options(timeout=PATIENCE_MS)
    with Chromium.launch() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if that logs an error, or asks for anything outside its own address."""
    contexts, faults = [], []

    def open_page(address, view="", expected_errors=(), **device):
        def logged(message):
            if message.type == "error" and not any(each in message.text for each in expected_errors):
                faults.append(message.text)

        def asked(request):
            if not request.url.startswith((address, "blob:")):
                faults.append(f"asked for {request.url}")

        contexts.append(browser.new_context(**DESKTOP | device))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", asked)
        page.clock.install()  # it runs as usual, until a test skips a wait
        page.goto(address + view)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
