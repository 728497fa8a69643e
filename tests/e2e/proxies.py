"""What may stand at a port in place of a master, or before it. All of it is on loopback."""

import contextlib
import http.client
import http.server
import json
import ssl
import subprocess
import threading

from conftest import PATIENCE


class Handler(http.server.BaseHTTPRequestHandler):
    def respond(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, answer = self.server.answer(self, body)
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(answer, port=0, tls=None):
    """Gives the port at which `answer(request, body)` answers."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.answer = answer
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True,
                                            do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextlib.contextmanager
def successor(port):
    """Another program on a port that a master had. Gives the Authorization headers that it gets."""
    heard = []

    def answer(request, _):
        if "Authorization" in request.headers:
            heard.append(request.headers["Authorization"].removeprefix("Bearer "))
        refusal = json.dumps({"error": "who is it?", "challenge": "0"}).encode()
        return 401, [("Content-Type", "application/json")], refusal

    with serving(answer, port):
        yield heard


@contextlib.contextmanager
def tls_proxy(folder, port):
    """Gives its URL, which has a prefix. It makes itself a certificate in the folder."""
    certificate = folder / "proxy.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                    "-subj", "/CN=proxy", "-keyout", certificate, "-out", certificate],
                   check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)

    def answer(request, body):
        if not request.path.startswith("/fuzzing/"):
            return 404, [], b""
        headers = {**request.headers, "Host": f"127.0.0.1:{port}", "X-Forwarded-For": "127.0.0.1"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE)) as master:
            master.request(request.command, request.path.removeprefix("/fuzzing"), body, headers)
            reply = master.getresponse()
            return reply.status, reply.getheaders(), reply.read()

    with serving(answer, tls=tls) as own_port:
        yield f"https://127.0.0.1:{own_port}/fuzzing/"
