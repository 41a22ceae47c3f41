"""Flask's client, used as a browser would be."""

from html.parser import HTMLParser

from jinja2 import BytecodeCache

OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response, self.status = response, response.status_code
        self.elements, self._words = [], []
        (self.feed if response.mimetype == "text/html" else self.handle_data)(response.text)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self._words.append(data)

    def values(self, tag, attribute):
        return [
            found[attribute] for name, found in self.elements if name == tag and attribute in found
        ]

    @property
    def links(self):
        return [href.removeprefix("/console") for href in self.values("a", "href")]


class _Compiled(BytecodeCache):
    """Each test has an application of its own, and compiling would take most of its time."""

    def __init__(self):
        self._code = {}

    def load_bytecode(self, bucket):
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket):
        self._code[bucket.key] = bucket.code


class Visitor:
    _compiled = _Compiled()

    def __init__(self, app):
        app.wsgi_app.mounts["/console"].jinja_env.bytecode_cache = self._compiled
        self.client = app.test_client()

    def get(self, path, **query):
        return Page(
            self.client.get(f"/console{path}", query_string=query or None, follow_redirects=True)
        )

    def post(self, path, headers=OWN_PAGE, **form):
        return Page(
            self.client.post(f"/console{path}", data=form, headers=headers, follow_redirects=True)
        )

    def crawl(self):
        """Every page that links lead to, by its address."""
        pages, waiting = {}, ["/"]
        while waiting:
            if (path := waiting.pop()) not in pages:
                pages[path] = self.get(path)
                waiting += [link for link in pages[path].links if link.startswith("/")]
        return pages
