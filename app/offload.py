"""Keep slow work off the event loop, and work that holds the GIL out of the serving process."""

import os
from collections.abc import Callable
from functools import cache

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from app.errors import ServiceError
from app.monitoring.logs import configure_logs
from app.processes import exit_with_parent, give_way
from app.settings import settings


async def offload[*Arguments, Result](
    function: Callable[[*Arguments], Result], *arguments: *Arguments, heavy: bool
) -> Result:
    """Call a module's function on a thread or, if it is `heavy`, in a helper process that no training job shares.

    Arguments and results must pickle. A `ServedModel` and an `Upload` do, as references to their files.
    """
    if not heavy:
        return await to_thread.run_sync(function, *arguments)
    try:
        return await to_process.run_sync(
            _run_in_helper, os.getpid(), function, arguments, cancellable=True, limiter=_helper_limit()
        )
    except (BrokenWorkerProcess, MemoryError) as error:
        raise ServiceError(503, "This request ran out of memory, or its process was stopped. Ask for less.") from error


@cache
def _helper_limit() -> CapacityLimiter:
    return CapacityLimiter(max(2, settings().threads))


def _run_in_helper[*Arguments, Result](
    parent: int, function: Callable[[*Arguments], Result], arguments: tuple[*Arguments]
) -> Result:
    _become_helper(parent)
    return function(*arguments)


@cache
def _become_helper(parent: int) -> None:
    configure_logs()
    exit_with_parent(parent)
    give_way()
