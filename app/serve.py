"""Start one replica: migrate the database, keep a supervisor of jobs running, and answer requests."""

import resource
from contextlib import suppress

import uvicorn
from sqlalchemy.exc import OperationalError

from app.monitoring.tally import forget_earlier_runs
from app.processes import exit_cleanly_when_terminated, kept_running
from app.settings import is_loopback, settings
from app.storage.migrate import migrate

_OPEN_FILES = 65_536


def run_service() -> None:
    given = settings()
    if not (is_loopback(given.host) or given.api_keys or given.predict_keys or given.allow_anonymous):
        raise SystemExit(
            f"Anyone who can reach {given.host} could read and delete every model. Set TREESERVE_API_KEYS, "
            "or TREESERVE_ALLOW_ANONYMOUS=true if something else guards the way."
        )
    try:
        migrate()
    except (OperationalError, OSError) as error:
        raise SystemExit(f"The database cannot be opened: {getattr(error, 'orig', error)}") from None
    forget_earlier_runs()
    _allow_many_open_files()
    exit_cleanly_when_terminated()
    with kept_running("app.jobs.supervisor:supervise"):
        uvicorn.run(
            "app.main:create_app",
            factory=True,
            host=given.host,
            port=given.port,
            workers=given.workers,
            timeout_graceful_shutdown=given.shutdown_seconds,
            timeout_keep_alive=75,  # longer than a load balancer's usual 60, so that it is the one to hang up
            timeout_worker_healthcheck=60,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
        )


def _allow_many_open_files() -> None:
    """Each array that a loaded model maps holds a file open, and the usual limit is only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
