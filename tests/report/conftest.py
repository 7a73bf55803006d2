import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


# Playwright runs an event loop in the main thread, which must not outlive the module that uses it.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(path).exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """Any script error or breach of the page's own policy fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda note: faults.append(note.text) if "Security Policy" in note.text else None)
    yield page
    context.close()
    assert not faults
