"""How the service's child processes behave: they give way to predictions, and never outlive their parent."""

import os
import threading
import time

from app.settings import settings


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
