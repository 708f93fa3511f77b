"""Servers on the loopback address for the tests of remote reading, and faults to put into them."""

import contextlib
import hashlib
import http.client
import http.server
import os
import re
import socket
import subprocess
import sys
import threading
import time
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest

from feedline._core.cache_folder import cache_root

HOST = "127.0.0.1"
KEY_ID, SECRET = "TESTKEYID", "test-secret-key"


@contextlib.contextmanager
def isolated(home):
    """Hide the machine's own cloud settings, so that a test can reach only what it names.

    A request for any other host would go to a proxy here, which fails the test.
    """
    hidden = r"AWS_|BOTO_|GOOGLE_|GCE_|CLOUDSDK_|SERVICE_ACCOUNT|FEEDLINE_RE|\w+_PROXY$"
    with pytest.MonkeyPatch.context() as patch, Server(home) as dead_end:
        patch.setenv("FEEDLINE_CACHE_DIR", str(cache_root()))  # it would move with the home folder
        for name in list(os.environ):
            if re.match(hidden, name.upper()):
                patch.delenv(name)
        for name in ("HOME", "USERPROFILE", "APPDATA"):
            patch.setenv(name, str(home))
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "AWS_METADATA_ENDPOINT"):
            patch.setenv(name, dead_end.url)
        for name in ("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"):
            patch.setenv(name, f"{HOST}:{dead_end.server_port}")
        patch.setenv("NO_PROXY", HOST)
        patch.setenv("BOTO_CONFIG", str(home / "boto"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield
        assert not dead_end.seen


@contextlib.contextmanager
def s3_server():
    """Run moto's S3 server, and yield its port."""
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"MOTO_S3_DEFAULT_MAX_KEYS": "7"}  # so that listings have pages
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            for _ in range(1200):
                assert process.poll() is None, "moto's server has ended"
                with contextlib.suppress(OSError), socket.create_connection((HOST, port), 1):
                    break
                time.sleep(0.1)
            yield port
        finally:
            process.kill()


class Seen(NamedTuple):
    method: str
    target: str  # the path and the query
    headers: dict

    @property
    def range(self):
        found = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("range", ""))
        return found and (int(found[1]), int(found[2]) + 1)


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _forwarded(self, request):
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server.behind, 30)) as link:
            link.request(request.method, request.target, headers=request.headers)
            answer = link.getresponse()
            kept = "etag", "last-modified", "content-range", "content-length"
            headers = {k.lower(): v for k, v in answer.getheaders() if k.lower() in kept}
            return answer.status, headers, answer.read()

    def _from_folder(self, request):
        path = self.server.behind / unquote(urlsplit(request.target).path).lstrip("/")
        if not path.is_file():
            return 404, {}, b""
        data = path.read_bytes()
        headers = {"etag": f'"{hashlib.sha256(data).hexdigest()}"'}
        if not request.range:
            return 200, headers, data
        start, stop = request.range[0], min(request.range[1], len(data))
        if start >= len(data):
            return 416, {}, b""
        headers["content-range"] = f"bytes {start}-{stop - 1}/{len(data)}"
        return 206, headers, data[start:stop]

    def do_GET(self):
        server = self.server
        target = self.requestline.split()[1]  # `self.path` has lost any "//" at its start
        request = Seen(self.command, target, {k.lower(): v for k, v in self.headers.items()})
        server.seen.append(request)
        fault = server.fault(request)
        asked = dict(request.headers)
        if fault == "no ranges":
            asked.pop("range", None)
        elif fault == "wrong range":
            asked["range"] = f"bytes={request.range[0] + 1}-{request.range[1]}"
        fetch = self._forwarded if isinstance(server.behind, int) else self._from_folder
        if isinstance(fault, tuple):
            status, headers, body = fault
        elif isinstance(fault, int):  # as real servers do, it quotes the request
            status, headers = fault, {}
            body = f"<Error><Code>Injected</Code>{request}</Error>".encode()
        elif fault and fault.startswith("http"):
            status, headers, body = 302, {"location": fault + request.target}, b""
        else:
            status, headers, body = fetch(request._replace(headers=asked))
        if fault == "short":
            body, headers["content-length"] = body[:-1], len(body) - 1
        self.close_connection = fault in ("cut", "dropped")
        if fault == "dropped":
            return
        self.send_response(status)
        for name, value in ({"content-length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if request.method == "GET":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_PUT = do_CONNECT = do_GET


class Server(http.server.ThreadingHTTPServer):
    """Serves a folder, or passes requests on to a port.

    `fault` sees each request first. It may wait, and may return a status, a server to redirect
    to, a way to misbehave, or a whole answer: a status, headers and a body.
    """

    request_queue_size = 256

    def __init__(self, behind, tls=None):
        super().__init__((HOST, 0), _Handler)
        self.behind, self.seen, self.fault = behind, [], lambda request: None
        self.url = f"{'https' if tls else 'http'}://{HOST}:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        if not isinstance(sys.exception(), OSError):  # clients hang up when they like
            super().handle_error(*_)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
