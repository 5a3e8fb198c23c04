"""Eight float64 values that kernels compute on at once, with the operators of a plain number.

LLVM maps each operation to the widest vector instructions of the CPU. Every one is exactly rounded, so the
answer does not depend on that width. Only kernels can use these.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from core.arrays import Floats
from core.intrinsics import instruction
from core.jit import inlined

WIDTH = 8

Lanes = Any  # Beside a Lanes, a float stands for itself in every lane.

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


class _Vector(types.Type):  # type: ignore[misc]
    pass


_LANES, _MASK = _Vector("lanes"), _Vector("mask")
_LAYOUTS = {_LANES: _DOUBLES, _MASK: _BITS}
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LAYOUTS[kind]))


def empty_lanes(count: int) -> Floats:
    """A flat array of `count` Lanes, each in a cache line of its own."""
    room = np.empty((count + 1) * WIDTH)
    skip = -room.ctypes.data % (WIDTH * room.itemsize) // room.itemsize
    return room[skip : skip + count * WIDTH]


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(_DOUBLES(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))


def _define(operators: list[Any], operand: Any, result: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    pairs = [(operand, operand), (operand, types.float64), (types.float64, operand)]

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, _spread(builder, args[0]), _spread(builder, args[1]))

    for function in operators:
        type_callable(function)(lambda context: lambda a, b: result if (a, b) in pairs else None)
        for kinds in ((_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)):
            lower_builtin(function, *kinds)(lower)


_define([operator.add, operator.iadd], _LANES, _LANES, ir.IRBuilder.fadd)
_define([operator.sub], _LANES, _LANES, ir.IRBuilder.fsub)
_define([operator.mul], _LANES, _LANES, ir.IRBuilder.fmul)
_define([operator.truediv], _LANES, _LANES, ir.IRBuilder.fdiv)
_define([operator.gt], _LANES, _MASK, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define([operator.ge], _LANES, _MASK, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))
_define([operator.eq], _LANES, _MASK, lambda builder, a, b: builder.fcmp_ordered("==", a, b))
_define([operator.and_, operator.iand], _MASK, _MASK, ir.IRBuilder.and_)
_define([operator.or_], _MASK, _MASK, ir.IRBuilder.or_)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, args[1], builder.sdiv(array.nitems, cgutils.intp_t(WIDTH)))
    return builder.gep(builder.bitcast(array.data, _DOUBLES.as_pointer()), [args[1]])


@instruction
def load(typing: Any, array: Any, index: Any) -> Any:
    """The index-th run of WIDTH elements of a flat float64 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return _LANES(array, types.int64), emit


@instruction
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(_spread(builder, args[2]), _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, lanes), emit


@instruction
def spread(typing: Any, value: Any) -> Any:
    """A number in every lane."""
    return _LANES(types.float64), lambda context, builder, signature, args: _spread(builder, args[0])


@instruction
def from_bytes(typing: Any, word: Any) -> Any:
    """The bytes of a uint64, from the lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.uitofp(builder.bitcast(args[0], _BYTES), _DOUBLES)

    return _LANES(types.uint64), emit


@instruction
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], _spread(builder, args[1]), _spread(builder, args[2]))

    return _LANES(mask, chosen, otherwise), emit


@instruction
def any_lane(typing: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.icmp_unsigned("!=", builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))

    return types.boolean(mask), emit


@instruction
def _frexp(typing: Any, lanes: Any) -> Any:
    """Of positive normal numbers, the mantissas in [sqrt(1/2), sqrt(2)) and the powers of two that go with them."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        least, shift = _WORDS([int(np.sqrt(0.5).view(np.int64))] * WIDTH), _WORDS([52] * WIDTH)
        bits = builder.bitcast(args[0], _WORDS)
        exponent = builder.ashr(builder.sub(bits, least), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), _DOUBLES)
        return context.make_tuple(builder, signature.return_type, [mantissa, builder.sitofp(exponent, _DOUBLES)])

    return types.UniTuple(_LANES, 2)(_LANES), emit


@inlined
def log2(x: Lanes) -> Lanes:
    """Finite at zero, so that 0 log 0 is 0. A call to the C library for each lane would take ten times as long."""
    mantissa, exponent = _frexp(x)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    series = spread(0.0)
    for power in range(19, 0, -2):  # ln m = 2 artanh z, and later terms fall below the last bit
        series = series * (z * z) + 2 / math.log(2.0) / power
    return series * z + exponent
