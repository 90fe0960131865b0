"""The bits of sixteen int32 lanes, read as 32 shorts or 64 bytes.

Narrow numbers do two or four times the work in one instruction. They travel as the integer values
of `lanes`, whose `load`, `store` and `spread` serve them too. Arithmetic wraps.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from indexer.runtime.lanes import INTS, WIDTH

SHORTS = 2 * WIDTH

_INT = ir.IntType(32)
_INTS, _HALF = ir.VectorType(_INT, WIDTH), ir.VectorType(ir.IntType(16), WIDTH)
_SHORTS, _BYTES = ir.VectorType(ir.IntType(16), SHORTS), ir.VectorType(ir.IntType(8), 2 * SHORTS)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())


def _pick(builder: Any, a: Any, b: Any, places: range) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT, len(places))(list(places)))


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def load_halves(_: Any, array: Any, first: Any, second: Any) -> Any:
    """The 32 bytes from `array.flat[first]` on, and then those from `array.flat[second]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves = (
            builder.load(_address(context, builder, array, arguments[0], at, _HALF), align=1)
            for at in arguments[1:]
        )
        return builder.bitcast(_pick(builder, next(halves), next(halves), range(SHORTS)), _INTS)

    return INTS(array, types.intp, types.intp), generate


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to bring `array.flat[at]` into the cache. Any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments[0], arguments[1], ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))

    return types.void(array, types.intp), generate


def _has_avx2(context: Any) -> bool:
    return "+avx2" in context.codegen().magic_tuple()[2]


@intrinsic
def byte_products(_: Any, unsigned: Any, signed: Any) -> Any:
    """For each short, the dot product of its two bytes in each operand, which must fit a short."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _has_avx2(context):  # LLVM does not find this instruction in the portable form
            operands = [builder.bitcast(x, _BYTES) for x in arguments]
            low, high = (
                _call(
                    builder,
                    "llvm.x86.avx2.pmadd.ub.sw",
                    _HALF,
                    *(_pick(builder, x, x, range(at, at + SHORTS)) for x in operands),
                )
                for at in (0, SHORTS)
            )
            return builder.bitcast(_pick(builder, low, high, range(SHORTS)), _INTS)
        (a, b), byte = (builder.bitcast(x, _SHORTS) for x in arguments), _SHORTS(8)
        low = builder.mul(builder.and_(a, _SHORTS(0xFF)), builder.ashr(builder.shl(b, byte), byte))
        high = builder.mul(builder.lshr(a, byte), builder.ashr(b, byte))
        return builder.bitcast(builder.add(low, high), _INTS)

    return INTS(INTS, INTS), generate


def _unary(kind: Any, emit: Callable[..., Any], returns: Any = INTS) -> Any:
    """An intrinsic from a function of the IR builder and one operand, which is read as `kind`."""

    @intrinsic
    def operation(_: Any, x: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            result = emit(builder, builder.bitcast(arguments[0], kind))
            return builder.bitcast(result, context.get_value_type(returns))

        return returns(INTS), generate

    return operation


def _binary(kind: Any, emit: Callable[..., Any]) -> Any:
    """Likewise, for two operands."""

    @intrinsic
    def operation(_: Any, x: Any, y: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (builder.bitcast(argument, kind) for argument in arguments)
            return builder.bitcast(emit(builder, *operands), _INTS)

        return INTS(INTS, INTS), generate

    return operation


def _high_product(builder: Any, x: Any, y: Any) -> Any:
    wide = ir.VectorType(_INT, SHORTS)
    product = builder.mul(builder.zext(x, wide), builder.zext(y, wide))
    return builder.trunc(builder.lshr(product, wide(16)), _SHORTS)


# Bytes are signed.
add_bytes = _binary(_BYTES, ir.IRBuilder.add)
smaller_bytes = _binary(_BYTES, lambda b, x, y: b.select(b.icmp_signed("<", x, y), x, y))
larger_bytes = _binary(_BYTES, lambda b, x, y: b.select(b.icmp_signed(">", x, y), x, y))
absolute_bytes = _unary(
    _BYTES, lambda b, x: b.select(b.icmp_signed("<", x, x.type(0)), b.neg(x), x)
)

# Shorts are unsigned.
add_shorts = _binary(_SHORTS, ir.IRBuilder.add)
subtract_shorts = _binary(_SHORTS, ir.IRBuilder.sub)
smaller_shorts = _binary(_SHORTS, lambda b, x, y: b.select(b.icmp_unsigned("<", x, y), x, y))
scale_shorts = _binary(_SHORTS, _high_product)  # x * y / 65536, rounded down
least_short = _unary(
    _SHORTS,
    lambda b, x: b.zext(_call(b, f"llvm.vector.reduce.umin.v{SHORTS}i16", x.type.element, x), _INT),
    types.int32,
)
