"""A numba value that is a few 16-wide image rows, held in vector registers.

numba's own vectoriser keeps an accumulator in memory between weights, which costs more than the
multiplication. These few operations let the sparse kernel keep it in registers on any processor.
"""

from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument

WIDTH = 16
ROWS = 8 if binding.get_host_cpu_features().get("avx512f") else 4
"""A tile fills eight registers."""

_SIZE = WIDTH * ROWS
_VECTOR = ir.VectorType(ir.FloatType(), _SIZE)


class _Tile(types.Type):
    pass


TILE = _Tile("tile")


@register_model(_Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """The given lanes of `vector`; lane `_SIZE` is zero."""
    indices = ir.Constant(ir.VectorType(ir.IntType(32), _SIZE), lanes)
    return builder.shuffle_vector(vector, ir.Constant(_VECTOR, None), indices)


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return _pick(builder, first, [0] * _SIZE)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """A tile of one value."""
    return TILE(types.float32), lambda context, builder, signature, args: _splat(builder, args[0])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The tile that starts at array[index]."""
    return TILE(array, types.intp), lambda *at: at[1].load(_address(*at), align=4)


@intrinsic
def store(typing: Any, array: Any, index: Any, tile: Any) -> Any:
    """Write a tile at array[index]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, TILE), generate


@intrinsic
def multiply_add(typing: Any, tile: Any, factor: Any, addend: Any) -> Any:
    """tile·factor + addend."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{_SIZE}f32")
        return builder.call(fused, [args[0], _splat(builder, args[1]), args[2]])

    return TILE(TILE, types.float32, TILE), generate


@intrinsic
def at_least(typing: Any, tile: Any, floor: Any) -> Any:
    """max(tile, floor)."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floor = _splat(builder, args[1])
        return builder.select(builder.fcmp_ordered(">", args[0], floor), args[0], floor)

    return TILE(TILE, types.float32), generate


@intrinsic(prefer_literal=True)
def shifted(typing: Any, tile: Any, step: Any) -> Any:
    """Each pixel replaced by the one `step` to its right, and by zero past the row's end."""
    step_by = step.literal_value
    lanes = [i + step_by if 0 <= i % WIDTH + step_by < WIDTH else _SIZE for i in range(_SIZE)]
    return TILE(TILE, step), lambda context, builder, _, args: _pick(builder, args[0], lanes)
