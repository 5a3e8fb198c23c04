"""How the service's child processes behave: they give way to predictions, and never outlive their parent."""

import gc
import logging
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from app.monitoring.logs import configure_logs
from app.settings import settings

_SECONDS_TO_STOP = 5


def exit_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its children, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, name="parent watch", daemon=True).start()


def give_way() -> None:
    """Lower the priority of this thread, and of those that it starts, so that predictions get a core at once."""
    os.setpriority(os.PRIO_PROCESS, 0, max(settings().niceness, os.getpriority(os.PRIO_PROCESS, 0)))


@contextmanager
def kept_running(function: str, *arguments: object) -> Iterator[None]:
    """Call "module:name" in a child process for as long as the block lasts, and start it again whenever it ends."""
    done = threading.Event()

    def keep() -> None:
        spawn = multiprocessing.get_context("spawn")
        while not done.is_set():
            child = spawn.Process(target=_run_child, args=(os.getpid(), function, arguments))
            child.start()
            done.wait(1)  # One that cannot start is not tried again at once.
            while child.is_alive() and not done.is_set():
                child.join(0.2)
            child.terminate()
            child.join(_SECONDS_TO_STOP)
            child.kill()

    keeper = threading.Thread(target=keep, name="keeper")
    keeper.start()
    try:
        yield
    finally:
        done.set()
        keeper.join()


def exit_cleanly_when_terminated() -> None:
    """Make SIGTERM unwind the main thread, so that its `finally` blocks run."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def _run_child(parent: int, function: str, arguments: tuple[object, ...]) -> None:
    os.setpgrp()  # Ctrl-C reaches only the parent, which then stops things in order.
    configure_logs()
    exit_with_parent(parent)
    exit_cleanly_when_terminated()
    try:
        gc.disable()  # What imports make is never garbage, and looking through it takes a fifth of their time.
        run = pkgutil.resolve_name(function)
        gc.freeze()
        gc.enable()
        run(*arguments)
    except Exception:
        logging.getLogger(__name__).exception("%s failed, and will be started again", function)
    finally:
        os._exit(0)  # Its threads may be inside kernels, which nothing can interrupt.
