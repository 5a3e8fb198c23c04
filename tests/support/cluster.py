"""A whole deployment on loopback: PostgreSQL, an S3 server, a scheduler, two workers and two replicas."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import httpx
from distributed import Security
from obstore.store import S3Store

from tests.support.postgres import running_postgres
from tests.support.service import PATIENCE, Command, Service, eventually, free_port


@contextmanager
def running_cluster(folder):
    """Each process has a data folder of its own, so that nothing is shared by accident."""
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres())
        environment = stack.enter_context(_running_s3())
        temporary, certificate, port = Security.temporary(), folder / "cluster.pem", free_port()
        certificate.write_text(temporary.tls_client_key + temporary.tls_client_cert)
        shared = {"cluster_certificate": certificate, "scheduler": f"tls://127.0.0.1:{port}", "threads": 1}
        shared |= {"storage_url": "s3://bucket/treeserve", "environment": environment}

        scheduler = Command(folder / "scheduler", "scheduler", "--port", str(port), **shared)
        workers = [Command(folder / f"worker{n}", "worker", **shared) for n in range(2)]
        replicas = [Service(folder / f"replica{n}", database_url=postgres.url, **shared) for n in range(2)]
        for command in (scheduler, *workers, *replicas):
            stack.callback(command.launch().stop)
        for replica in replicas:
            replica.wait_until_ready()
        bucket = S3Store("bucket", prefix="treeserve", **_as_options(environment))
        yield SimpleNamespace(postgres=postgres, bucket=bucket, scheduler=scheduler, workers=workers, replicas=replicas)


def _as_options(environment):
    names = ("AWS_ENDPOINT", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
    return {"config": {name.lower(): environment[name] for name in names}, "client_options": {"allow_http": True}}


@contextmanager
def _running_s3():
    """Gives the variables by which a process finds it."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    environment = {"AWS_ENDPOINT": url, "AWS_ENDPOINT_URL": url, "AWS_ALLOW_HTTP": "true", "AWS_REGION": "us-east-1"}
    environment |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}

    def has_bucket():
        with suppress(httpx.TransportError):
            return httpx.put(f"{url}/bucket", trust_env=False, timeout=PATIENCE).is_success

    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(has_bucket, pause=0.2)
            yield environment
        finally:
            server.kill()
