"""Just enough of Keystone, Swift, Glance and Aodh on loopback for the stock central pollsters."""

import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Glance lists every field, even those that are not set.
_IMAGE = {
    **dict.fromkeys(("name", "container_format", "disk_format", "checksum", "virtual_size")),
    **dict.fromkeys(("created_at", "updated_at"), "2024-01-01T00:00:00Z"),
    "owner": "p",
    "status": "active",
    "visibility": "private",
    "protected": False,
    "min_disk": 0,
    "min_ram": 0,
    "tags": [],
}


class FakeCloud(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects = {}
        self.images = {}
        self.broken_projects = set()
        self.requests = Counter()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def credentials(self):
        return (
            f"[service_credentials]\nauth_type = v3password\nauth_url = {self.url}/v3\n"
            "user_id = ceilometer\npassword = unused\nproject_id = service\ninterface = public\n"
        )

    def answer(self, path):
        """The status, the headers and the body."""
        if path.startswith("/swift/v1/AUTH_"):
            return self._account(path.rpartition("_")[2])
        bodies = {
            "/v3": {"version": self._version("v3.14", "/v3")},
            "/v3/auth/tokens": {"token": self._token()},
            "/v3/domains": {"domains": [{"id": "default", "name": "Default", "enabled": True}]},
            "/v3/projects": {
                "projects": [{"id": p, "name": p, "domain_id": "default"} for p in self.objects]
            },
            "/image": {"versions": [self._version("v2.16", "/image/v2")]},
            "/image/v2/images": {
                "images": [_IMAGE | {"id": i, "size": n} for i, n in self.images.items()]
            },
            # Ceilometer 25 reads images with glanceclient, which asks for this first.
            "/image/v2/schemas/image": {"name": "image", "properties": {}},
            "/alarming/v2/metrics": {
                "evaluation_results": [
                    {"alarm_id": "a", "project_id": "p", "state_counters": {"ok": 5, "alarm": 2}}
                ]
            },
            "/widgets": {"widgets": [{"id": "w1", "size": 3}, {"id": "w2", "size": 4}]},
        }
        return (
            (200, {"X-Subject-Token": "token"}, bodies[path]) if path in bodies else (404, {}, {})
        )

    def _account(self, project):
        if project in self.broken_projects:
            return 500, {}, {}
        count = self.objects[project]
        headers = {
            "X-Account-Object-Count": count,
            "X-Account-Bytes-Used": 1000 * count,
            "X-Account-Container-Count": 1,
        }
        return 200, headers, [{"name": "photos", "count": count, "bytes": 1000 * count}]

    def _version(self, name, path):
        return {
            "id": name,
            "status": "CURRENT",
            "links": [{"rel": "self", "href": self.url + path}],
        }

    def _token(self):
        paths = {
            "identity": "/v3",
            "object-store": "/swift/v1/AUTH_service",
            "image": "/image",
            "alarming": "/alarming",
            "widget": "/",
        }
        catalog = [
            {"type": kind, "endpoints": [{"interface": "public", "url": self.url + path}]}
            for kind, path in paths.items()
        ]
        named = {"id": "service", "name": "service", "domain": {"id": "default", "name": "Default"}}
        expiry = "2999-01-01T00:00:00Z"
        return {"expires_at": expiry, "user": named, "project": named, "catalog": catalog}


class _Handler(BaseHTTPRequestHandler):
    def _respond(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].rstrip("/")
        self.server.requests[self.command, path] += 1
        status, headers, body = self.server.answer(path)
        data = json.dumps(body).encode()
        self.send_response(status)
        sized = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in (headers | sized).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = _respond

    def log_message(self, *_):
        """Keep requests out of the test's output."""
