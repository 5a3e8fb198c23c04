"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.service import free_port


@pytest.fixture(scope="session")
def postgres_url():
    with running_postgres() as server:
        yield server.url


class Postgres:
    def __init__(self, pg_ctl, folder, user):
        self._pg_ctl, self._folder, self._user = pg_ctl, folder, user
        self._port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._control("init", "-o", "--username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync")

    def start(self):
        self._control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {self._port} -k '' -F -c jit=off")

    def stop(self):
        """As a crash would."""
        self._control("stop", "-m", "immediate")

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _control(self, *arguments):
        command = [self._pg_ctl, "--silent", "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True)


@contextmanager
def running_postgres():
    """Skips the test where PostgreSQL is not installed."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join([os.environ["PATH"], *debian]))
    if pg_ctl is None:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, user)
        server = Postgres(pg_ctl, folder, user)
        server.start()
        try:
            yield server
        finally:
            server.stop()
