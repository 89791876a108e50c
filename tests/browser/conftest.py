"""A page in the system's Chromium. Any script error, or any request that leaves loopback, fails."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from processes import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, tunemq):
    """It comes after `tunemq`, so that it closes before the servers do."""
    problems = []

    def on_console(message):
        # The browser logs each failed request, as in an outage; the page's answer is what counts.
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            problems.append(request.url)

    with browser.new_context(viewport={"width": 1360, "height": 900}) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", on_console)
        page.on("request", on_request)
        yield page
        assert page.evaluate("window.injected") is None
    assert problems == []
