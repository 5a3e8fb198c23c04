"""Real Chromium, with pages that fail their test on a console error or a request to anywhere else."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.service import PATIENCE

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("There is no chromium on PATH.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@contextmanager
def watched_page(browser, url, refusals=(), **options):
    """A page at `url`. Chromium logs each refused request as an error, so `refusals` lists the statuses to expect."""
    faults = []

    def check_message(message):
        if message.type == "error" and not any(f"status of {status}" in message.text for status in refusals):
            faults.append(message.text)

    def check_request(request):
        if not request.url.startswith((url.partition("#")[0], "data:", "blob:")):
            faults.append(f"asked for {request.url}")

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", check_message)
        page.on("pageerror", faults.append)
        page.on("request", check_request)
        page.goto(url)
        yield page
    assert faults == []


def drop(page, name, text):
    """Drop a file on the page, as from a file manager."""
    transfer = page.evaluate_handle(
        "([name, text]) => { const held = new DataTransfer(); held.items.add(new File([text], name)); return held; }",
        [name, text],
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": transfer})


def wait_for_report(page):
    expect(page.get_by_role("heading", name="Try a row")).to_be_visible(timeout=PATIENCE * 1000)
