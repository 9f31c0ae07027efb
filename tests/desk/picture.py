"""`make picture`: take the README's picture of the page, from a running demo."""

import tempfile
from pathlib import Path

from tests.harness import Process
from tests.servers import Chromium

PICTURE = Path(__file__).parents[2] / "docs" / "desk.png"
PATIENCE_MS = 300_000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Process(Path(folder), "demo") as demo:
        demo.ready()
        with Chromium.launch() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            page.goto(demo.url)
            for filled in (".ranking .sparkline", "aside .entries", "aside .meter", "text=Typical error"):
                page.wait_for_selector(filled, timeout=PATIENCE_MS)
            page.reload()  # so that every panel is of the same moment
            page.wait_for_selector("text=Loading…", state="detached")
            page.wait_for_selector(".toast", state="detached")
            page.screenshot(path=PICTURE)
        demo.stop()
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
