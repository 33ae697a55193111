"""A real browser for tests: the Chromium on PATH, with its own background traffic turned off."""

import os
import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_chromium():
    for program in PROGRAMS:
        if path := shutil.which(program):
            return path
    reason = f"no browser on PATH: install one of {', '.join(PROGRAMS)}"
    # A skip in CI would pass for a green run.
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@asynccontextmanager
async def open_page(url, *, width=1100, height=720):
    """Yield a Playwright page showing `url`. A script error on the page fails the test."""
    executable = find_chromium()
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable, args=FLAGS)
        try:
            page = await browser.new_page(viewport={"width": width, "height": height})
            errors = []

            def note(error):
                errors.append(error.message)

            page.on("pageerror", note)
            await page.goto(url)
            yield page
            assert not errors
        finally:
            await browser.close()
