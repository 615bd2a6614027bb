"""A run on two hosts, which are network namespaces joined by a veth pair. The link is cut once, amid calls.

    python -m tests.runs.cluster.two_hosts

It needs root, iproute2 and PostgreSQL's programs, and exits with 77 without them. The first host has Ray's head, the
driver, a worker, the database and two model servers, one of them on loopback. The second has a worker. Neither has
a route to anything else.
"""

import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

from tests.checkpoints.postgres import PASSWORD, programs, throwaway

NEAR, FAR = "10.213.0.1", "10.213.0.2"
KEY = "sk-key-that-must-not-leak"
ITEMS, CONCURRENCY, LEASE_SECONDS, SKIPPED = 40, 6, 10, 77
SELF = [sys.executable, "-m", "tests.runs.cluster.two_hosts"]


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


def remove(namespace):
    """Only this script has started processes in it."""
    for pid in subprocess.check_output(["ip", "netns", "pids", namespace]).split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    ip(f"netns delete {namespace}")


def hosts():
    near, far = (f"debategraph-{os.getpid()}-{name}" for name in ("near", "far"))
    with ExitStack() as held:
        folder = held.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))  # Ray's sockets need a short path
        for namespace in (near, far):
            if not (programs() and shutil.which("ip")) or subprocess.call(["ip", "netns", "add", namespace]):
                print("Skipped: this needs the right to make network namespaces, and PostgreSQL's programs.")
                return SKIPPED
            held.callback(remove, namespace)
        ip(f"-n {near} link add name wire type veth peer name wire netns {far}")
        for namespace, address in ((near, NEAR), (far, FAR)):
            for line in (f"address add {address}/24 dev wire", "link set wire up", "link set lo up"):
                ip(f"-n {namespace} {line}")
        environment = {**os.environ, "RAY_TMPDIR": folder, "HOME": folder, "RAY_worker_niceness": "0"}
        environment |= {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_enable_metrics_collection": "0",
            "RAY_AUTH_MODE": "disabled",
        }
        environment.pop("OPENAI_API_KEY", None)

        def on(namespace, *args, **options):
            return subprocess.run(["ip", "netns", "exec", namespace, *SELF, *args], env=environment, **options)

        start = [
            "ray",
            "start",
            "--num-cpus=1",
            "--num-gpus=0",
            "--object-store-memory=100000000",
            "--disable-usage-stats",
        ]
        quietly = {"check": True, "stdout": subprocess.DEVNULL}
        on(near, *start, "--head", "--port=6379", "--include-dashboard=false", f"--node-ip-address={NEAR}", **quietly)
        on(far, *start, f"--address={NEAR}:6379", f"--node-ip-address={FAR}", **quietly)
        return on(near, "run", folder, far, timeout=600).returncode


def start_ray():
    from ray.scripts.scripts import cli

    from debategraph.runs.cluster.session import offline

    # Even when they are told their address, `ray start` and the agent that it starts look for a route to a public one.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # for the agent: this process has read its settings
    with offline(), patch("ray._private.services.get_node_ip_address", lambda *_: sys.argv[-1].partition("=")[2]):
        cli(sys.argv[2:])


def run(folder, far):
    import psycopg

    from debategraph.checkpoints.folder import open_store
    from debategraph.cli.main import main
    from debategraph.runs.cluster import driver
    from tests.checkpoints.command import METHODS, exported, identity, reply, run_args
    from tests.stub_server import StubServer

    driver.LEASE_SECONDS, os.environ["OPENAI_API_KEY"] = LEASE_SECONDS, KEY  # only the driver has the key
    warnings, cut, writers, most_in_flight = [], threading.Event(), set(), 0
    logging.getLogger("debategraph.runs.cluster.remote").addFilter(lambda record: warnings.append(record) or True)

    def answer(request):
        nonlocal most_in_flight
        most_in_flight = max(most_in_flight, shared.in_flight + private.in_flight)
        if request.peer == FAR and sum(one.peer == FAR for one in shared.requests) >= 10 and not cut.is_set():
            with psycopg.connect(database.url) as connection:
                writers.update(str(host) for (host,) in connection.execute("SELECT client_addr FROM pg_stat_activity"))
            ip(f"-n {far} link set wire down")
            cut.set()
            threading.Timer(LEASE_SECONDS + 5, ip, [f"-n {far} link set wire up"]).start()
        return reply(request)

    def command(out, *flags):
        models = {"stub": {"base_url": shared.url}, "private": {"base_url": private.url}}
        (folder / "models.json").write_text(json.dumps(models))
        args = [
            *run_args(folder, shared, ITEMS, out, METHODS),
            "--model",
            "private",
            "--models",
            folder / "models.json",
        ]
        return main([str(arg) for arg in (*args, *flags)])

    with StubServer(reply, host=NEAR) as shared, StubServer(reply) as private:
        assert command("calm") == 0
        calls = len(shared.requests) + len(private.requests)
    with (
        throwaway(NEAR) as database,
        StubServer(answer, delay=0.1, host=NEAR) as shared,
        StubServer(answer, delay=0.1) as private,
    ):
        began, limit = time.monotonic(), calls + 40
        flags = ["--ray", f"{NEAR}:6379", "--store", database.url, "--concurrency", CONCURRENCY, "--max-calls", limit]
        assert command("run", *flags) == 0
        requests = [*shared.requests, *private.requests]
        assert exported(folder / "run", database.url) == exported(folder / "calm")
        with open_store(folder / "run", url=database.url) as store:
            charged = sum(spent.calls + spent.unanswered for spent in store.spent().values())
    repeated = len(requests) - len(set(map(identity, requests)))
    print(
        f"{calls} calls, {repeated} repeated, {charged} charged of {limit}; at most {most_in_flight} in flight of "
        f"{CONCURRENCY}; {sum(one.peer == FAR for one in requests)} from the far host; {time.monotonic() - began:.0f} s"
    )
    assert cut.is_set() and len(warnings) == 1 and FAR in writers
    assert most_in_flight <= CONCURRENCY and repeated <= CONCURRENCY and len(requests) <= charged <= limit
    assert {request.headers["Authorization"] for request in requests} == {f"Bearer {KEY}"}
    files = [file for name in ("ray", "run") for file in (folder / name).rglob("*") if file.is_file()]
    assert not [file for file in files for secret in (KEY, PASSWORD) if secret.encode() in file.read_bytes()]
    print("Passed: the exports are equal, no limit was passed, and no file holds the key or the password.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["ray", *_]:
            start_ray()
        case ["run", folder, far]:
            run(Path(folder), far)
        case _:
            sys.exit(hosts())
