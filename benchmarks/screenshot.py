"""Saves the top of an HTML report as a PNG. It needs Playwright, and Chromium on PATH.

python benchmarks/screenshot.py report.html report.png [--width 1280] [--height 800] [--section debates]
"""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if (path := find_chromium()) is None:
        raise SystemExit("Chromium is not on PATH. Install it, for example with: apt-get install chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("report", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--width", type=int, default=1280)
    parser.add_argument("--height", type=int, default=800)
    parser.add_argument("--scale", type=float, default=1.5, help="pixels of the picture for each of the page")
    parser.add_argument("--section", help="start here: results, cost, why, replays or debates")
    args = parser.parse_args()
    with chromium() as browser:
        page = browser.new_page(viewport={"width": args.width, "height": args.height}, device_scale_factor=args.scale)
        page.goto(args.report.resolve().as_uri())
        page.wait_for_selector("#debate > *")
        if args.section:
            page.evaluate("id => document.getElementById(id).scrollIntoView()", args.section)
        page.screenshot(path=args.picture)


if __name__ == "__main__":
    main()
