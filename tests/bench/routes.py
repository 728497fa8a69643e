"""Times every route on the synthetic 90-day campaign: routes.py DIR

DIR is filled by build/tests/bench/synthetic_store unless it exists. It fails if the server spends
100 ms of processor time on any route; the time on the clock also counts whatever else is running.
"""

import json
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
LIMIT_MILLISECONDS = 100
REPEATS = 5
# Beside each list's defaults and orders: rare searches, and pages far from the start.
HARD = """timeline?points=2000 workers?q=node39 workers?present=true workers?offset=50000
    workers?sort=name&offset=50000 crashes?all=true&q=nowhere crashes?q=array&offset=2000
    crashes?limit=500 corpus?offset=490000 corpus?raises=true&sort=edges&offset=100000
    corpus?q=nowhere corpus?q=sort&sort=edges types?q=heap attributes?q=sort
    attributes?succeeded=false&sort=chosen attributes?sort=chosen&offset=15000 signatures?q=nowhere
    signatures?q=sort signatures?owner=Array0 signatures?offset=180000 hints?q=pack
    coverage?limit=500 coverage/functions?q=sort export/corpus?after=400000""".split()


def processor_milliseconds(process):
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e6


class Server:
    def __init__(self, folder):
        self.process = subprocess.Popen(
            [BUILD / "specular", "dashboard", "--dir", folder, "--http", "127.0.0.1:0"],
            stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().rstrip("/\n")
        self.headers = {"Authorization": f"Bearer {(folder / 'http-token').read_text()}"}

    def ask(self, path, body=None):
        request = urllib.request.Request(self.url + path, body, self.headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read()

    def measure(self, path, body):
        """The medians of processor time and of time on the clock."""
        samples = []
        for _ in range(REPEATS):
            processor, clock = processor_milliseconds(self.process), time.monotonic()
            self.ask(path, body)
            samples.append((processor_milliseconds(self.process) - processor,
                            1000 * (time.monotonic() - clock)))
        return map(statistics.median, zip(*samples))


def requests_of(server):
    name = json.loads(server.ask("/api/v1/campaigns"))["campaigns"][0]["name"]
    base = f"/api/v1/campaigns/{name}/"
    first = {part: json.loads(server.ask(base + part))[part][0] for part in ("crashes", "corpus")}
    for template, methods in json.loads(server.ask("/api/v1/openapi.json"))["paths"].items():
        subject = first["crashes" if "crashes" in template else "corpus"]["id"]
        paths = {template.format(campaign=name, id=subject, type="Array0", what=what)
                 for what in ("corpus", "crashes", "knowledge")}
        for path in sorted(paths):
            if "get" in methods:
                yield path, None
            elif path.endswith("/state"):
                yield path, b'{"state": "reported"}'
            for parameter in methods.get("get", {}).get("parameters", []):
                if parameter.get("name") == "sort":
                    yield from ((f"{path}?sort={order}", None)
                                for order in parameter["schema"]["enum"][1:])
    yield from ((base + path, None) for path in HARD)
    # The first pages of the other parts of the knowledge.
    yield from ((f"{base}export/knowledge?after={part << 50}", None) for part in (1, 2, 3))


def main(folder):
    if not folder.exists():
        subprocess.run([BUILD / "tests/bench/synthetic_store", folder, "synthetic"], check=True)
    server = Server(folder)
    slow = 0
    try:
        print("processor     clock  (milliseconds)")
        for path, body in requests_of(server):
            processor, clock = server.measure(path, body)
            slow += processor >= LIMIT_MILLISECONDS
            print(f"{processor:9.1f} {clock:9.1f}  {path}", flush=True)
    finally:
        server.process.terminate()
        server.process.wait()
    return f"{slow} routes took {LIMIT_MILLISECONDS} ms or more" if slow else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
