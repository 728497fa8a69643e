"""A webhook on the loopback, which keeps what it is sent."""

import contextlib
import http.server
import json
import threading


class Hook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers["Content-Type"] == "application/json"
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(self.server.status_for(body))
        self.end_headers()
        self.server.posts.append(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def mock(status_for=lambda _: 204):
    with http.server.HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.status_for, server.posts = status_for, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
