"""Headless Chromium, whose pages may log no error and ask nothing of another origin.

from tests.live.stack.browser import browser, chromium  # noqa: F401

def test_it(browser):
    page = browser.open(url)
"""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.live.stack.programs import system_program

WIDE = (1280, 800)
NARROW = (390, 800)
PATIENCE = 120_000

# Without these, Chromium calls its maker's servers at every start.
_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


class Browser:
    """The pages of one test. Each has cookies of its own."""

    def __init__(self, chromium):
        self._chromium = chromium
        self._contexts = []
        self.faults = []

    def open(self, url, size=WIDE, expected_statuses=(), **options):
        """Chromium logs an error for a status such as 403, so name those that the test asks for.

        `options` are those of Playwright's `new_context`, such as `color_scheme`.
        """
        viewport = dict(zip(("width", "height"), size, strict=True))
        context = self._chromium.new_context(viewport=viewport, **options)
        self._contexts.append(context)
        context.route(lambda asked: not _belongs_to(url, asked), self._refuse)
        context.on("console", lambda message: self._note(message, expected_statuses))
        context.on("weberror", lambda raised: self.faults.append(f"raised {raised.error}"))
        page = context.new_page()
        page.goto(url)
        return page

    def close(self):
        for context in self._contexts:
            context.close()

    def _refuse(self, route):
        self.faults.append(f"asked for {route.request.url}")
        route.abort()

    def _note(self, message, expected_statuses):
        is_expected = any(f"a status of {each}" in message.text for each in expected_statuses)
        if message.type == "error" and not is_expected:
            self.faults.append(f"logged {message.text} at {message.location['url']}")


def press(page, *names):
    """Reach each link or button in turn by Tab, and press Enter."""
    for name in names:
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText").strip() == name:
                break
        else:
            raise AssertionError(f"Tab never reaches {name!r}")
        with page.expect_navigation(timeout=PATIENCE):
            page.keyboard.press("Enter")


def sign_in(page, user, password, project=""):
    page.get_by_label("User name").fill(user)
    page.get_by_label("Password").fill(password)
    page.get_by_label("Project").fill(project)
    with page.expect_navigation(timeout=PATIENCE):
        page.keyboard.press("Enter")


def _belongs_to(page_url, url):
    page, asked = urlsplit(page_url), urlsplit(url)
    if page.scheme == "file":
        # A file has no origin to share, even with the files beside it.
        return page[:3] == asked[:3]
    return page[:2] == asked[:2]


# One for each module that imports it: Playwright cannot be started twice at a time.
@pytest.fixture(scope="module")
def chromium():
    program = system_program("chromium", "chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        running = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield running
        running.close()


@pytest.fixture
def browser(chromium):
    browser = Browser(chromium)
    yield browser
    browser.close()
    assert not browser.faults, browser.faults
