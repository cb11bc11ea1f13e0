"""Explicit vectors for numba. LLVM lowers them to AVX-512, AVX2 or NEON.

Invariant: arrays are contiguous, and long enough for a whole vector at every offset that is used.
They are addressed by flat offset and never bounds-checked.

A vector has TILE lanes, one for each row, or STRIP lanes, one for each feature. A scalar operand
is broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from driftmeans.kernels.compiler import CPU_FEATURES, intrinsic

# Rows in a tile: two registers of float32 on x86, four on NEON.
TILE = 32 if "+avx512f" in CPU_FEATURES else 16
# Features of one row that are handled at once.
# It is the same on every CPU, so sums round alike.
STRIP = 8
# Whether the CPU has `dot_bytes`, which does four times the work of a float32 multiply-add.
HAS_DOT_BYTES = ("+avx512vnni" if TILE == 32 else "+avxvnni") in CPU_FEATURES

Vec = Any
_I32 = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _indices(values: Any) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, value, _I32(0))
    return builder.shuffle_vector(first, empty, _indices([0] * lanes))


def _operands(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    return [
        value
        if isinstance(kind, Vector)
        else _broadcast(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _call(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on the vector type it returns."""
    element = "f32" if returns.element == ir.FloatType() else "f64"
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    name = f"llvm.{name}.v{returns.count}{element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _lanewise(emit: Callable[..., Any], *kinds: Any, returns: Any = None) -> Any:
    """The signature and generator of an operation whose operands are all of one vector type."""
    vector = next(kind for kind in kinds if isinstance(kind, Vector))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_operands(context, builder, vector, signature.args, args))

    return (returns or vector)(*kinds), generate


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def infer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, types.Any)  # type: ignore[untyped-decorator]
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = _operands(context, builder, signature.args[0], signature.args, args)
        return getattr(builder, instruction)(*operands)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _emit_min(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _emit_max(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _loader(lanes: int) -> Any:
    def load(_: Any, array: Any, offset: Any) -> Any:
        vector = Vector(array.dtype, lanes)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, array, *args)
            pointer = builder.bitcast(address, context.get_value_type(vector).as_pointer())
            return builder.load(pointer, align=1)

        return vector(array, types.intp), generate

    return intrinsic(load)


def _splatter(lanes: int) -> Any:
    def splat(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _broadcast(builder, args[0], lanes)

        return Vector(value, lanes)(value), generate

    return intrinsic(splat)


def _reducer(combine: Callable[..., Any]) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        while half := value.type.count // 2:
            low = builder.shuffle_vector(value, value, _indices(range(half)))
            high = builder.shuffle_vector(value, value, _indices(range(half, 2 * half)))
            value = combine(builder, low, high)
        return builder.extract_element(value, _I32(0))

    return intrinsic(lambda _, a: _lanewise(emit, a, returns=a.dtype))


load, load_strip = _loader(TILE), _loader(STRIP)
splat, splat_strip = _splatter(TILE), _splatter(STRIP)
# The sum and the minimum of a vector's lanes.
lane_sum, lane_min = _reducer(ir.IRBuilder.fadd), _reducer(_emit_min)
total = lane_sum


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; `b` where either is NaN."""
    return _lanewise(_emit_min, a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return _lanewise(_emit_max, a, b)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return _lanewise(lambda builder, *args: _call(builder, "fmuladd", args[0].type, *args), a, b, c)


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "sqrt", value.type, value), a)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, else `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compared = _operands(context, builder, a, signature.args[:2], args[:2])
        choices = _operands(context, builder, otherwise, signature.args[2:], args[2:])
        return builder.select(builder.fcmp_ordered("<", *compared), *choices)

    return otherwise(a, b, then, otherwise), generate


@intrinsic
def bits_not_above(_: Any, a: Any, b: Any) -> Any:
    """An integer with a bit for each lane where a ≤ b, or either is NaN."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        mask = builder.fcmp_unordered("<=", left, right)
        return builder.zext(builder.bitcast(mask, ir.IntType(left.type.count)), ir.IntType(64))

    return _lanewise(emit, a, b, returns=types.int64)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), generate


@intrinsic
def narrow(_: Any, a: Any) -> Any:
    """Round float64 lanes to float32."""

    def emit(builder: Any, value: Any) -> Any:
        return builder.fptrunc(value, ir.VectorType(ir.FloatType(), a.lanes))

    return _lanewise(emit, a, returns=Vector(types.float32, a.lanes))


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return (types.void(array, types.intp, value), generate) if array.dtype == value.dtype else None


@intrinsic
def load_widened(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """A strip as float64. Lanes from `count` on are zero, and their memory is not touched."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = context.get_value_type(Vector(array.dtype, STRIP))
        address = _address(context, builder, array, args[0], args[1])
        limit = _broadcast(builder, builder.trunc(args[2], _I32), STRIP)
        mask = builder.icmp_signed("<", _indices(range(STRIP)), limit)
        pointer = builder.bitcast(address, stored.as_pointer())
        value = _call(builder, "masked.load", stored, pointer, _I32(1), mask, stored(None))
        return builder.fpext(value, ir.VectorType(ir.DoubleType(), STRIP))

    return Vector(types.float64, STRIP)(array, types.intp, types.intp), generate


@intrinsic
def look_up(_: Any, table: Any, keys: Any, offset: Any) -> Any:
    """table[keys[offset + lane]] in each lane. Plain loads beat the gather instruction."""
    vector = Vector(table.dtype, TILE)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first_key = _address(context, builder, keys, args[1], args[2])
        result = context.get_value_type(vector)(ir.Undefined)
        for lane in range(TILE):
            key = builder.load(builder.gep(first_key, [_I32(lane)]))
            value = builder.load(_address(context, builder, table, args[0], key))
            result = builder.insert_element(result, value, _I32(lane))
        return result

    return vector(table, keys, types.intp), generate


# The three rounds of an 8×8 transpose, as (distance between partners, low picks, high picks).
_TRANSPOSE = (
    (1, (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
    (2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
    (4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
)


@intrinsic
def transpose(_: Any, strips: Any) -> Any:
    """Transpose eight strips of eight lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = cgutils.unpack_tuple(builder, args[0])
        for distance, low, high in _TRANSPOSE:
            rows = [
                builder.shuffle_vector(
                    rows[i & ~distance], rows[i | distance], _indices(high if i & distance else low)
                )
                for i in range(STRIP)
            ]
        return context.make_tuple(builder, strips, [rows[i] for i in (0, 2, 1, 3, 4, 6, 5, 7)])

    return strips(strips), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.intp), generate


@intrinsic
def copy(_: Any, source: Any, target: Any) -> Any:
    """Copy a whole array onto one of the same type and size."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, new = (context.make_array(source)(context, builder, array) for array in args)
        cgutils.raw_memcpy(builder, new.data, old.data, old.nitems, old.itemsize)

    return types.void(source, source), generate


@intrinsic
def fill(_: Any, array: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = context.make_array(array)(context, builder, args[0])
        with cgutils.for_range(builder, target.nitems) as loop:
            builder.store(args[1], builder.gep(target.data, [loop.index]))

    return types.void(array, array.dtype), generate


@intrinsic
def pack_bytes(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The lowest byte of each of four float32 lanes, side by side in one lane."""

    def emit(builder: Any, *values: Any) -> Any:
        words = ir.VectorType(_I32, TILE)
        packed = words(None)
        for position, value in enumerate(values):
            byte = builder.and_(builder.bitcast(value, words), _indices([255] * TILE))
            packed = builder.or_(packed, builder.shl(byte, _indices([8 * position] * TILE)))
        return builder.bitcast(packed, values[0].type)

    return _lanewise(emit, a, b, c, d)


@intrinsic
def dot_bytes(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each int32 lane the dot product of its four bytes with the four of `signed`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        half = TILE // 2
        words, octets = ir.VectorType(_I32, half), ir.VectorType(ir.IntType(8), 4 * half)
        kind = ir.FunctionType(words, [words, octets, octets])
        name = f"llvm.x86.avx512.vpdpbusd.{32 * half}"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        right = builder.bitcast(_broadcast(builder, args[2], half), octets)
        halves = []
        for lanes in (_indices(range(half)), _indices(range(half, TILE))):
            so_far, left = (builder.shuffle_vector(value, value, lanes) for value in args[:2])
            halves.append(builder.call(function, [so_far, builder.bitcast(left, octets), right]))
        return builder.shuffle_vector(*halves, _indices(range(TILE)))

    return sums(sums, unsigned, types.int32), generate


@intrinsic
def to_float(_: Any, a: Any) -> Any:
    """int32 lanes as float32."""

    def emit(builder: Any, value: Any) -> Any:
        return builder.sitofp(value, ir.VectorType(ir.FloatType(), a.lanes))

    return _lanewise(emit, a, returns=Vector(types.float32, a.lanes))
