"""Starts and stops the servers that tests and benchmarks need. Nothing listens beyond loopback."""

import itertools
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

LOOPBACK = "127.0.0.1"
ON_LOOPBACK = ["--host", LOOPBACK, "--dashboard-address", f"{LOOPBACK}:0", "--no-dashboard"]


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def wait_until(ready, seconds=90):
    deadline = time.monotonic() + seconds
    while not ready():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def process(*arguments, env=None, cwd=None, python=sys.executable):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [python, *arguments], env=os.environ | (env or {}), cwd=cwd, **quiet
    ) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def dask_cluster(folder, workers, env=None):
    from distributed import Client

    port = free_port()
    address = f"tcp://{LOOPBACK}:{port}"
    env = (env or {}) | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with ExitStack() as stack:

        def start(module, *arguments):
            child = process(
                "-m", f"distributed.cli.{module}", *arguments, *ON_LOOPBACK, env=env, cwd=folder
            )
            return stack.enter_context(child)

        start("dask_scheduler", "--port", str(port))
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        children = [start("dask_worker", address, *options) for _ in range(workers)]
        wait_until(lambda: listening(port))
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        wait_until(lambda: len(client.nthreads()) == workers)
        yield SimpleNamespace(address=address, workers=children, client=client)


@contextmanager
def s3_server():
    import boto3

    port, key, secret = free_port(), "TESTKEYID", "test-secret-never-shown"
    endpoint = f"http://{LOOPBACK}:{port}"
    env = {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with process("-m", "moto.server", "-H", LOOPBACK, "-p", str(port), env=env):
        wait_until(lambda: listening(port))
        session = boto3.Session(key, secret, region_name="us-east-1")
        yield SimpleNamespace(
            env=env, secret=secret, client=session.client("s3", endpoint_url=endpoint)
        )


@contextmanager
def refusing(s3, matches, only=None):
    """The environment for a way to `s3` that answers 403 to some requests, or only the nth."""
    seen, port = itertools.count(1), int(s3.env["AWS_ENDPOINT_URL"].rpartition(":")[2])

    class Gate(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if matches(self.requestline) and only in (None, next(seen)):
                return self.send_error(403)
            with closing(HTTPConnection(LOOPBACK, port)) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                answer = server.getresponse()
                self.send_response(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer.read())

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer((LOOPBACK, 0), Gate) as gate:
        threading.Thread(target=gate.serve_forever, daemon=True).start()
        endpoint = f"http://{LOOPBACK}:{gate.server_port}"
        try:
            yield s3.env | {"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint}
        finally:
            gate.shutdown()
