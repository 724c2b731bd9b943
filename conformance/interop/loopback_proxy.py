"""A proxy in front of the tests' own servers."""

import hashlib
import hmac
import http.client
import os
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ALGORITHM = "AWS4-HMAC-SHA256"
AUTHORIZATION = re.compile(r"Credential=([^/]+)/([^,]+), *SignedHeaders=([^,]+)")


def sign_again(method: str, target: str, headers: dict[str, str]) -> str:
    """Returns an Authorization header for the headers that are left, as the old one covers those taken out."""
    [(access_key, scope, signed)] = AUTHORIZATION.findall(headers["authorization"])
    names = [name for name in signed.split(";") if name in headers]
    path, _, query = target.partition("?")
    request = [
        method,
        path,
        "&".join(sorted(query.split("&"))),
        "".join(f"{name}:{headers[name]}\n" for name in names),
        ";".join(names),
        headers["x-amz-content-sha256"],
    ]
    digest = hashlib.sha256("\n".join(request).encode()).hexdigest()
    key = f"AWS4{os.environ['AWS_SECRET_ACCESS_KEY']}".encode()
    for part in [*scope.split("/"), "\n".join([ALGORITHM, headers["x-amz-date"], scope, digest])]:
        key = hmac.digest(key, part.encode(), "sha256")
    return f"{ALGORITHM} Credential={access_key}/{scope}, SignedHeaders={';'.join(names)}, Signature={key.hex()}"


@contextmanager
def proxy(endpoint: str, *, strip_if_none_match: bool = False) -> Iterator[str]:
    """Serves endpoint at the URL that it yields, passing on only requests that arrive whole."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError):  # the client was killed
                super().handle()

        def forward(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            length = int(headers.get("content-length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                return
            if strip_if_none_match and "if-none-match" in headers:
                del headers["if-none-match"]
                headers["authorization"] = sign_again(self.command, self.path, headers)
            with closing(http.client.HTTPConnection(endpoint.removeprefix("http://"), timeout=60)) as upstream:
                upstream.request(self.command, self.path, body or None, headers)
                reply = upstream.getresponse()
                content = reply.read()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            if reply.getheader("content-length") is None:
                self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.05,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
