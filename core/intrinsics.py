"""Single machine instructions that Numba does not expose. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Instruction = Callable[..., Any]

# A cast to int64 that mypy reads as int. It also stops a literal argument from compiling its callee a second time.
signed = cast(Callable[[Any], int], np.int64)


def instruction(definition: Callable[..., Any]) -> Instruction:
    return cast(Instruction, intrinsic(definition))


@instruction
def float_bits(typing: Any, value: Any) -> Any:
    """A float64's bits as an int64. For values of 0 or more the order is kept, and an integer maximum vectorises."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.IntType(64))

    return types.int64(types.float64), emit


@instruction
def bits_float(typing: Any, bits: Any) -> Any:
    """The inverse of `float_bits`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.int64), emit


@instruction
def trailing_zeros(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a uint64 that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.Constant(ir.IntType(1), 1))

    return types.uint64(types.uint64), emit


@instruction
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading the element at a flat index of a contiguous array. An index out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, keep_in_all_caches, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(function, [address, for_reading, keep_in_all_caches, is_data])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


@instruction
def reserve(typing: Any, counter: Any, count: Any) -> Any:
    """Add to the first element of an int64 array that threads share, and give what it held before."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, args[1], "monotonic")

    return types.int64(counter, types.int64), emit


@instruction
def stay_out_of_line(typing: Any) -> Any:
    """Keep LLVM from inlining the caller. A loop over rows is a third shorter with the registers to itself."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.discard("alwaysinline")  # which a subroutine inherits from an inlined caller
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.void(), emit
