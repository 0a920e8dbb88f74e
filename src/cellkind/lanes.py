"""32 numbers, floats or int32, that a kernel treats as one value.

Numba's vectoriser keeps an array of running sums in memory. A `Lanes` value stays in registers,
and LLVM splits it into whatever vectors the processor has. Lanes never mix, so the width of those
cannot change a result. These names work only in kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 32
_CACHE_LINE = 64


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.holds_floats = dtype, isinstance(dtype, types.Float)
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH)
        super().__init__(manager, lanes, vector)


_FLOATS = Lanes(types.float64)


@intrinsic
def full(_: Any, number: Any) -> Any:
    """One float as lanes of its type, or one integer as int32 lanes."""
    lanes = Lanes(number if isinstance(number, types.Float) else types.int32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zeros, index = context.get_value_type(lanes)(None), ir.IntType(32)
        first = builder.insert_element(zeros, args[0], index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))

    return lanes(lanes.dtype), emit


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous array, read as `WIDTH` wide. uint16 becomes int32."""
    is_narrow = array.dtype == types.uint16
    lanes = Lanes(types.int32 if is_narrow else array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = builder.load(_row(context, builder, array, *args), align=2)
        return builder.zext(row, context.get_value_type(lanes)) if is_narrow else row

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Overwrite a row of a contiguous array, read as `WIDTH` wide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _row(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def floats(_: Any, narrow: Any) -> Any:
    """int32 or float32 lanes as float64 lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        widen = builder.fpext if narrow.holds_floats else builder.sitofp
        return widen(args[0], context.get_value_type(_FLOATS))

    return _FLOATS(narrow), emit


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, total: Any) -> Any:
    """first x second + total. Some processors round in between, which only exact products hide."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        name = f"llvm.fmuladd.v{WIDTH}f{total.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return total(total, total, total), emit


@intrinsic
def below(_: Any, values: Any, limits: Any) -> Any:
    """One bit for each lane of floats, set where it is under its limit (so never for NaN)."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, values), emit


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """For use outside kernels. A load that straddles two cache lines costs double."""
    size = math.prod(shape)
    spare = np.zeros(size + _CACHE_LINE, dtype)
    skip = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


def lower(first: Any, second: Any) -> Any:
    """The smaller number in each lane."""
    raise TypeError("Lanes exist only in kernels.")


def higher(first: Any, second: Any) -> Any:
    """The larger number in each lane."""
    raise TypeError("Lanes exist only in kernels.")


def _row(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    first = builder.gep(data, [builder.mul(row, row.type(WIDTH))])
    return builder.bitcast(first, context.get_value_type(Lanes(array_type.dtype)).as_pointer())


def _define(function: Any, on_floats: Callable[..., Any], on_integers: Callable[..., Any]) -> None:
    def result_type(first: Any, second: Any) -> Any:
        return first if isinstance(first, Lanes) and first == second else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return (on_floats if signature.return_type.holds_floats else on_integers)(builder, *args)

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, Lanes, Lanes)(emit)


def _pick(compare: Callable[..., Any], symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(compare(builder, symbol, a, b), a, b)


_BUILD = ir.IRBuilder
_define(operator.add, _BUILD.fadd, _BUILD.add)
_define(operator.iadd, _BUILD.fadd, _BUILD.add)
_define(operator.sub, _BUILD.fsub, _BUILD.sub)
_define(operator.mul, _BUILD.fmul, _BUILD.mul)
_define(operator.truediv, _BUILD.fdiv, _BUILD.sdiv)
_define(lower, _pick(_BUILD.fcmp_ordered, "<"), _pick(_BUILD.icmp_signed, "<"))
_define(higher, _pick(_BUILD.fcmp_ordered, ">"), _pick(_BUILD.icmp_signed, ">"))
