"""The `treeserve` command. Each subcommand imports what it needs, so that every one starts quickly."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
DataDir = Annotated[Path | None, typer.Option(help="Where to keep data.", show_default="your user data folder")]


@cli.callback()
def main() -> None:
    """Train decision trees and ensembles on a table, serve their predictions, and see why."""


@cli.command()
def serve(
    host: Host = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8000")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, typer.Option(help="Processes that answer requests.", show_default="1")] = None,
) -> None:
    """Run the service."""
    gc.disable()  # until the service is ready: collecting while modules load takes a fifth of its start
    from app.serve import run_service

    _settle(host=host, port=port, data_dir=data_dir, workers=workers)
    run_service()


@cli.command()
def scheduler(host: Host = None, port: Annotated[int, typer.Option(help="The port to listen on.")] = 8786) -> None:
    """Run the scheduler that several replicas and workers share."""
    from app.jobs.nodes import run_scheduler

    _settle(host=host, port=port)
    run_scheduler()


@cli.command()
def worker(
    scheduler: Annotated[str | None, typer.Option(help="The scheduler's address, such as tls://host:8786.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Add this machine's cores to a cluster."""
    from app.jobs.nodes import run_worker

    _settle(scheduler=scheduler, data_dir=data_dir)
    run_worker()


def _settle(**options: object) -> None:
    """Put the options given into the environment, where child processes find them too, and check all settings."""
    from pydantic import ValidationError

    from app.monitoring.logs import configure_logs
    from app.settings import PREFIX, settings

    os.environ.update({PREFIX + name.upper(): str(value) for name, value in options.items() if value is not None})
    try:
        settings()
    except ValidationError as error:
        faults = [f"{PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()]
        raise SystemExit("\n".join(faults)) from None
    configure_logs()
