"""Making reports with tierctl, and reading them."""

from html.parser import HTMLParser

from analytics.report.demo import write_parquet
from tests.support.cli import output_of

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)">{{ 7*7 }}&amp;'


class Page(HTMLParser):
    """The elements' attributes by tag, and the text that a reader sees."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self._words = source, {}, []
        self.feed(source)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.elements.setdefault(tag, []).append(dict(attributes))
        if tag in ("td", "th", "text", "p"):
            self._words.append(" ")

    def handle_data(self, data):
        if not self.cdata_elem:
            self._words.append(data)


def report_on(history, folder, *options):
    write_parquet(history, folder / "history.parquet")
    output_of("report", folder / "history.parquet", "-o", folder / "report.html", *options)
    return Page((folder / "report.html").read_text("utf-8"))
