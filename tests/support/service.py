"""Real `treeserve` processes on loopback, for tests."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

ROOT = Path(__file__).parents[2]
PATIENCE = 500  # seconds; the first job on a machine waits for the compiler

# One worker spares memory, and at a low priority it would starve on a busy test machine.
DEFAULTS = {"concurrent_jobs": 1, "niceness": 0, "threads": 2}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=120, pause=0.05):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(pause)
    return value


def table(**columns):
    """The `data` of a request, written by column."""
    return {"columns": list(columns), "rows": [list(row) for row in zip(*columns.values(), strict=True)]}


STEP = table(x=[1, 2, 8, 9], y=["a", "a", "b", "b"])

# The fields of a job that takes hours and little memory: every fold of every candidate grows 2,000 levels.
ENDLESS = {
    "data": table(x=range(2000), y=["a", "b"] * 1000),
    "validation": {"folds": 1000},
    "search": {"grid": {"random_state": list(range(500))}},
}


# The same tree, for a few seconds.
SLOW = {"data": ENDLESS["data"], "validation": {"folds": 150}}


def have_ended(processes):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_running, processes))


def _is_spawned(process):
    with suppress(psutil.NoSuchProcess):  # A killed one stays a child until its parent has noticed.
        return "spawn_main" in str(process.cmdline())
    return False


class Command:
    """A `treeserve` subcommand. Keyword arguments are settings, such as `max_trees=5`."""

    def __init__(self, folder, *arguments, environment=None, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = Path(settings.get("data_dir", self.folder / "data"))
        self.arguments, self.environment = arguments, environment or {}
        self.settings = {**DEFAULTS, "data_dir": self.data_dir, **settings}
        self.process = None

    def launch(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TREESERVE_")}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # Each of its processes would compile all of the source.
        own = {f"TREESERVE_{name.upper()}": str(value) for name, value in self.settings.items()}
        command = [sys.executable, "-c", "from app.cli import cli; cli()", *self.arguments]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=ROOT, env=inherited | own | self.environment, stdout=log, stderr=log
            )
        return self

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def descendants(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def spawned(self, depth):
        """Its children (1), such as the supervisor and the serving processes, or theirs (2), such as workers."""
        level = [psutil.Process(self.process.pid)]
        for _ in range(depth):
            level = [child for parent in level for child in parent.children() if _is_spawned(child)]
        return level

    @contextmanager
    def disk_full(self):
        """No process can write to a file: a limit of theirs stands in for a disk, which a test cannot fill."""

        def allow(size):
            for process in [psutil.Process(self.process.pid), *self.descendants()]:
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

        allow(0)
        try:
            yield
        finally:
            allow(psutil.RLIM_INFINITY)

    def kill(self):
        """As `kill -9` does: only the process itself."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()


class Service(Command):
    """`treeserve serve`, with an httpx `client` for it."""

    def __init__(self, folder, **settings):
        super().__init__(folder, "serve", **{"port": free_port(), **settings})
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.client = httpx.Client(base_url=self.url, timeout=PATIENCE + 30, trust_env=False)

    def start(self):
        return self.launch().wait_until_ready()

    def wait_until_ready(self):
        eventually(self._is_ready, PATIENCE, pause=0.1)
        return self

    def train(self, data, target="y", **fields):
        """The ready Model. `data` is a file's path, JSON data such as `table(...)` gives, or a dataset's id."""
        response = self.submit(data, target, wait=PATIENCE, **fields)
        assert response.status_code == 201, response.text
        return response.json()

    def submit(self, data, target="y", wait=0, **fields):
        """The response of POST /models, whatever it is."""
        url, fields = f"/models?wait={wait}", {"target": target, **fields}
        if isinstance(data, Path):
            form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
            return self.client.post(url, data=form, files={"data": (data.name, data.read_bytes())})
        return self.client.post(url, json={"dataset" if isinstance(data, str) else "data": data, **fields})

    def predict(self, model, rows, **options):
        """The JSON of a 200. `model` is a Model, an id or an alias."""
        name = model if isinstance(model, str) else model["id"]
        response = self.client.post(f"/models/{name}/predict", json=rows, params=options)
        assert response.status_code == 200, response.text
        return response.json()

    def ended(self, model_id):
        """The Model once its job has ended."""
        return self.client.get(f"/models/{model_id}", params={"wait": PATIENCE}).json()

    def wait_until_running(self, model_id):
        eventually(lambda: self.client.get(f"/models/{model_id}").json()["status"] != "queued", PATIENCE, pause=0.1)

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.client.get("/ready").status_code == 200
