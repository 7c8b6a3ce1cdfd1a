"""index.html in a real browser."""

import os
import sys

from harness import FULL, MountTestCase, free_port, port_answers
from mount.browser import Browser

NAMES = ["50% #1?", "a,b=c/d e", "javascript:x", "<img src=x>&amp;\"'", "温度\\"]
TINY = ("step: 1m, sources: [{name: v, type: gauge}], samples: 0, "
        "archives: [{cf: average, resolution: 1m, keep: 1h}]")
IMAGES = "Array.from(document.querySelectorAll('main img'))"


def loaded(count: int, part: str = "") -> str:
    return (f"{IMAGES}.filter(image => image.complete && image.naturalWidth && "
            f"image.currentSrc.includes('{part}')).length >= {count}")


class Page(MountTestCase):
    config = ("templates:\n"
              f"  - {{match: 'many/*', {TINY}}}\n"
              f"  - {{match: '*prod', labels: {{env: live}}, {TINY}}}\n")

    def setUp(self) -> None:
        super().setUp()
        self.browser = Browser(self.tmp / "profile")
        self.addCleanup(self.browser.close)

    def type_filter(self, text: str) -> None:
        self.browser.value("document.querySelector('input').select()")
        self.browser.call("Input.insertText", text=text)

    def test_any_name_shows_from_a_file_and_through_a_web_server(self) -> None:
        for name in [*NAMES, os.fsdecode(b"\xff")]:
            (self.mnt / name).mkdir(parents=True)
            (self.mnt / name / "update").write_text("N:1\n")
        port = free_port()
        self.serve(sys.executable, "-m", "http.server", "-b", "127.0.0.1",
                   "-d", self.mnt, str(port), ready=lambda: port_answers(port))
        # Python's server cannot name a file with bytes that are not UTF-8.
        for url, count in (((self.mnt / "index.html").as_uri(), len(NAMES) + 1),
                           (f"http://127.0.0.1:{port}/", len(NAMES))):
            self.browser.call("Page.navigate", url=url)
            self.browser.wait_for(f"location.href == '{url}' && {loaded(count)}")
            self.assertCountEqual(self.browser.value(f"{IMAGES}.map(i => i.alt)"),
                                  [*NAMES, "\\xff"])
            for number, start in enumerate(("1h", "1d", "1w", "1M", "1y"), 1):
                self.browser.value(f"document.querySelectorAll('button')[{number}].click()")
                self.browser.wait_for(loaded(count, f",start=-{start},"))
        self.browser.value("document.body.remove(); location.reload()")
        self.browser.wait_for(loaded(len(NAMES), ",start=-1y,"))

    def test_of_very_many_metrics_only_those_in_view_are_drawn(self) -> None:
        count = 10000 if FULL else 500
        (self.mnt / ".rrdfs/update").write_text(
            "".join(f"many/m{n:05} N:1\n" for n in range(count)) + "prod N:1\n")
        before = self.fs.stats()["rrdfs_renderings_total"]
        self.browser.call("Page.navigate", url=(self.mnt / "index.html").as_uri())
        self.browser.wait_for(loaded(4))
        self.assertLess(self.fs.stats()["rrdfs_renderings_total"] - before, 40)
        self.assertEqual(self.browser.value("document.querySelector('output').value"),
                         f"{count + 1} metrics")
        self.browser.wait_for(f"scrollTo(0, 1e9), {IMAGES}.length > 48")
        for text, name in (("M00499 many", "many/m00499"), ("env:live", "prod")):
            self.type_filter(text)
            self.browser.wait_for(
                f"{IMAGES}.map(i => i.alt).join() == '{name}' && {loaded(1)}")
