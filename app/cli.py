"""The `treeserve` command. Each subcommand imports what it needs, so that every one starts quickly."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
DataDir = Annotated[Path | None, typer.Option(help="Where to keep data.", show_default="your user data folder")]

TableFile = Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, Excel, Parquet, JSON or ARFF.")]
Url = Annotated[str, typer.Option(envvar="TREESERVE_URL", help="Where the service is.")]
Key = Annotated[str | None, typer.Option(envvar="TREESERVE_KEY", help="An API key, if the service asks for one.")]
Read = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="How the file is written: decimal=comma.")]

_LOCAL_SERVICE = "http://127.0.0.1:8000"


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


@cli.command("compile")
def compile_ahead() -> None:
    """Compile the engine's kernels now, which the first start would otherwise do."""
    from app.compiling import compile_kernels

    _settle()
    compile_kernels()


@cli.command()
def train(
    file: TableFile,
    target: Annotated[str, typer.Option(help="The column to predict.")],
    algorithm: Annotated[str, typer.Option(help="Such as c50, random_forest or gradient_boosting.")] = "cart",
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A parameter: max_depth=3.")] = None,
    task: Annotated[str | None, typer.Option(help="classification or regression.", show_default="inferred")] = None,
    ignore: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out.")] = None,
    alias: Annotated[str | None, typer.Option(help="A name for the model.")] = None,
    read: Read = None,
    url: Url = _LOCAL_SERVICE,
    key: Key = None,
) -> None:
    """Train a model on a running service, and print how well it does."""
    from app.client.connection import connect
    from app.client.pairs import json_values, query_values
    from app.client.train import train_on_file

    fields = {"target": target, "algorithm": algorithm, "task": task, "ignore": ignore, "alias": alias}
    with connect(url, key) as client:
        train_on_file(client, file, fields | {"params": json_values(param)}, query_values(read))


@cli.command()
def predict(
    model: Annotated[str, typer.Argument(help="A model's id or alias.")],
    file: TableFile,
    output: Annotated[Path | None, typer.Option(help="A .csv or .parquet file.", show_default="print CSV")] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to copy into the answer.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The probability from which the positive class wins.")] = None,
    allow_absent: Annotated[bool, typer.Option("--allow-absent", help="Read an absent column as missing.")] = False,
    read: Read = None,
    url: Url = _LOCAL_SERVICE,
    key: Key = None,
) -> None:
    """Predict each row of a file with a model on a running service."""
    from app.client.connection import connect
    from app.client.pairs import query_values
    from app.client.predict import predict_file

    options = {"keep": keep, "threshold": threshold, "allow_absent": allow_absent}
    with connect(url, key) as client:
        predict_file(client, model, file, output, query_values(read) | options)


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
