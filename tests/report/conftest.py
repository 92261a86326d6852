import shutil

import pytest

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="browser tests need playwright (the dev extra)")
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if executable is None:
        pytest.skip("browser tests need chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_FLAGS)


@pytest.fixture
def open_page(browser):
    """Opens an HTML file. The test fails if the page logs an error, makes a request or has a bad image."""
    context = browser.new_context(offline=True)
    problems = []

    def open_page(path):
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
        page.goto(path.resolve().as_uri())
        problems.extend(page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)"))
        return page

    yield open_page
    context.close()
    assert problems == []
