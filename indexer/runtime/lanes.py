"""Sixteen numbers handled as one, for numba kernels.

Numba's loop vectoriser spends more on set-up than on work in rows as short as a Shape's. These
values map straight to LLVM's portable vectors, which it lowers to whatever the processor has:
AVX-512, AVX2, NEON or plain instructions. Arithmetic wraps; nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_INT = ir.IntType(32)


class Lanes(types.Type):
    """The numba type of `WIDTH` int32 or float32 values."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


INTS, FLOATS = Lanes(types.int32), Lanes(types.float32)
_INT_VECTOR, _FLOAT_VECTOR = ir.VectorType(_INT, WIDTH), ir.VectorType(ir.FloatType(), WIDTH)


def _lanes_of(dtype: Any) -> Lanes:
    return FLOATS if isinstance(dtype, types.Float) else INTS


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array.flat[at]`, the first two arguments, as that of a vector."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = context.get_value_type(_lanes_of(signature.args[0].dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _shuffle(builder: Any, vector: Any, picks: range | list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(picks)), list(picks))
    return builder.shuffle_vector(vector, vector, mask)


def _llvm(builder: Any, name: str, returns: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments, **flags)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array.flat[at : at + WIDTH]` of a contiguous int32 or float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=1)

    return _lanes_of(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """`array.flat[at : at + WIDTH] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=1)

    return types.void(array, types.intp, _lanes_of(array.dtype)), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    lanes = _lanes_of(value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        return _shuffle(builder, builder.insert_element(empty, arguments[0], _INT(0)), [0] * WIDTH)

    return lanes(lanes.dtype), generate


@intrinsic
def paired_products(_: Any, a: Any, b: Any) -> Any:
    """Read each int32 lane as two int16 and give their dot product: one instruction on x86."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves, wide = ir.VectorType(ir.IntType(16), 2 * WIDTH), ir.VectorType(_INT, 2 * WIDTH)
        products = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in arguments))
        return builder.add(*(_shuffle(builder, products, range(i, 2 * WIDTH, 2)) for i in (0, 1)))

    return INTS(INTS, INTS), generate


@intrinsic
def load_byte_pairs(_: Any, array: Any, at: Any) -> Any:
    """`2 * WIDTH` int8 from `array.flat[at]` on, widened to two int16 in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (8, 16))
        pointer = _pointer(context, builder, signature, arguments)
        values = builder.load(builder.bitcast(pointer, narrow.as_pointer()), align=1)
        return builder.bitcast(builder.sext(values, wide), _INT_VECTOR)

    return INTS(array, types.intp), generate


def _operation(returns: Any, takes: Lanes, emit: Callable[..., Any]) -> Any:
    """An intrinsic of one operand, from a function of the IR builder and that operand."""

    @intrinsic
    def operation(_: Any, x: Any) -> Any:
        return returns(takes), lambda context, builder, signature, given: emit(builder, *given)

    return operation


to_floats = _operation(FLOATS, INTS, lambda b, x: b.sitofp(x, _FLOAT_VECTOR))
truncate = _operation(INTS, FLOATS, lambda b, x: b.fptosi(x, _INT_VECTOR))
root = _operation(FLOATS, FLOATS, lambda b, x: _llvm(b, f"sqrt.v{WIDTH}f32", x.type, x))
low_half = _operation(INTS, INTS, lambda b, x: b.ashr(b.shl(x, x.type(16)), x.type(16)))
high_half = _operation(INTS, INTS, lambda b, x: b.ashr(x, x.type(16)))
least = _operation(
    types.int32, INTS, lambda b, x: _llvm(b, f"vector.reduce.smin.v{WIDTH}i32", _INT, x)
)


def smaller(a: Any, b: Any) -> Any:
    """The lesser value in each lane. Only kernels can call this."""


def larger(a: Any, b: Any) -> Any:
    """The greater value in each lane. Only kernels can call this."""


def _pairwise(function: Any, on_ints: Any, on_floats: Any = None) -> None:
    """Give `function` of two operands of one type a meaning, from IR builder methods."""
    emitters = {INTS: on_ints, FLOATS: on_floats}

    @type_callable(function)
    def _type(_: Any) -> Any:
        return lambda a, b: a if a == b and emitters.get(a) else None

    @lower_builtin(function, Lanes, Lanes)
    def _lower(_: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return emitters[signature.return_type](builder, *operands)


for _function, _test in ((smaller, "<"), (larger, ">")):
    _pairwise(
        _function,
        lambda b, x, y, test=_test: b.select(b.icmp_signed(test, x, y), x, y),
        lambda b, x, y, test=_test: b.select(b.fcmp_ordered(test, x, y), x, y),
    )
_pairwise(operator.add, ir.IRBuilder.add, ir.IRBuilder.fadd)
_pairwise(operator.sub, ir.IRBuilder.sub, ir.IRBuilder.fsub)
_pairwise(operator.mul, ir.IRBuilder.mul, ir.IRBuilder.fmul)
_pairwise(operator.and_, ir.IRBuilder.and_)
_pairwise(operator.or_, ir.IRBuilder.or_)
_pairwise(operator.lshift, ir.IRBuilder.shl)
