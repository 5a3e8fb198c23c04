"""Let threads share steps of a few microseconds without leaving a kernel.

The leader posts a step, and each of its tasks goes to the first thread that claims it. Nobody waits for a thread, only
for a task that was begun: where cores are scarce and a helper does not run, the leader does the whole step itself.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from core.arrays import Longs
from core.intrinsics import instruction
from core.jit import inlined, kernel

Board = Longs  # (2 + n_tasks, _LINE): the notice, the tasks done, and the last notice under which each task was claimed

LEADER = 0
DISMISSED = 0  # the step that sends helpers home

_LINE = 16  # Each counter has its own pair of cache lines.
_NOTICE, _DONE, _CLAIMS = 0, _LINE, 2 * _LINE
_SERIAL_SHIFT, _STEP_SHIFT = 24, 16  # A notice is a serial number, a step and a count of tasks.
_SPINS = 100_000  # Tens of microseconds. To yield sooner can cost a time slice for a task that was nearly done.
_YIELDS = 2_000
_NAP_MICROSECONDS = 100


def new_board(n_tasks: int) -> Board:
    return np.zeros((2 + n_tasks, _LINE), np.int64)


@kernel
def dismiss(board: Board) -> None:
    post(board, DISMISSED, 0)


@inlined
def post(board: Board, step: int, n_tasks: int) -> int:
    """Everything that the leader wrote before is seen by whoever claims a task."""
    serial = (_load(board, _NOTICE) >> _SERIAL_SHIFT) + 1
    notice: int = serial << _SERIAL_SHIFT | step << _STEP_SHIFT | n_tasks
    _raise_to(board, _NOTICE, notice)
    return notice


@inlined
def read(notice: int) -> tuple[int, int]:
    """The step and its number of tasks."""
    return (notice & ((1 << _SERIAL_SHIFT) - 1)) >> _STEP_SHIFT, notice & ((1 << _STEP_SHIFT) - 1)


@inlined
def claim(board: Board, notice: int, task: int) -> bool:
    """A helper that comes late with an old notice finds all of its tasks claimed."""
    counter = _CLAIMS + task * _LINE
    return bool(_load(board, counter) < notice and _raise_to(board, counter, notice) < notice)


@inlined
def report_done(board: Board) -> None:
    _add(board, _DONE, 1)


@inlined
def await_notice(board: Board, last: int) -> int:
    return _await_above(board, _NOTICE, last)


@inlined
def await_tasks(board: Board, n_tasks: int) -> None:
    _await_above(board, _DONE, n_tasks - 1)
    _add(board, _DONE, -n_tasks)


@inlined
def _await_above(board: Board, counter: int, bound: int) -> int:
    tries = 0
    value: int = _load(board, counter)
    while value <= bound:
        tries += 1
        if tries > _SPINS + _YIELDS:
            _usleep(_NAP_MICROSECONDS)
        elif tries > _SPINS:
            _sched_yield()
        value = _load(board, counter)
    return value


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


def _atomic(operation: str) -> Any:
    """An instruction that changes the counter at a flat index, and gives its former value."""

    def define(typing: Any, board: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, _address(context, builder, signature, args), args[2], "acq_rel")

        return types.int64(board, types.int64, types.int64), emit

    return instruction(define)


@instruction
def _load(typing: Any, board: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8, typ=ir.IntType(64))

    return types.int64(board, types.int64), emit


_add, _raise_to = _atomic("add"), _atomic("max")
_sched_yield = types.ExternalFunction("sched_yield", types.int32())
_usleep = types.ExternalFunction("usleep", types.int32(types.uint32))
