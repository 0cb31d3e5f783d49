"""Products of matrices, and what the compiler folds into them or moves across them."""

from random_graphs.builder import Builder, Motif, require
from random_graphs.graph import I32, Value
from random_graphs.motifs.movement import cut
from random_graphs.sizes import Shape, Size, broadcast, least, most, product

# The evaluator and the stand-ins take some nanoseconds for each.
MOST_TERMS_PER_ELEMENT = 200


def afford(net: Builder, *sizes: Size) -> None:
    require(most(product(sizes)) <= MOST_TERMS_PER_ELEMENT * net.most_elements)


def swap_last(net: Builder, x: Value) -> Value:
    return net.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


def multiply(net: Builder, a: Value, b: Value) -> Value:
    columns = b.shape[-1:] if b.rank > 1 else ()
    shape = (*broadcast(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns)
    afford(net, *shape, a.shape[-1])
    return net.add("MatMul", a, b, shape=shape)


def epilogue(net: Builder, y: Value, axis: int) -> Value:
    """Scales and biases, mostly along the channels' `axis`, which fold into constant weights."""
    for _ in range(net.choose(0, 0, 1, 2, 3) if y.rank else 0):
        along = axis % y.rank if net.chance(0.85) else net.between(0, y.rank - 1)
        shape = net.choose((y.shape[along], *[1] * (y.rank - along - 1)), (), y.shape)
        operands = net.some([y, net.weight(y.dtype, shape)], 2)
        y = net.add(net.choose("Add", "Add", "Mul", "Mul", "Sub"), *operands)
    return net.add("Relu", y) if y.kind == "f" and net.chance(0.3) else y


def matmul(net: Builder) -> None:
    a = net.pick("fi", (1, 2, 2, 2, 3, 3, 4), "MatMul")
    if a.rank > 1 and net.chance(0.25):
        a = swap_last(net, a)
    depth, columns = a.shape[-1], net.size(1024)
    batch: Shape = ()
    if net.chance(0.4):
        batch = tuple(net.choose(size, size, 1) for size in a.shape[:-2]) or (net.size(8),)
    if net.chance(0.05):
        b = net.weight(a.dtype, (depth,), depth)
    elif net.chance(0.3):
        b = swap_last(net, net.shaped(a.dtype, (*batch, columns, depth)))
    else:
        b = net.weight(a.dtype, (*batch, depth, columns), depth)
    y = epilogue(net, multiply(net, a, b), -1)
    if y.rank > 1 and net.chance(0.15):
        swap_last(net, y)
    elif y.rank > 1 and net.chance(0.2):
        # Only some rows are read, perhaps behind more work on rows.
        if y.kind == "f" and net.chance(0.5):
            y = net.add("Softmax", y, axis=net.choose(-1, -1, -2))
        start = net.between(0, least(y.shape[-2]))
        cut(net, y, (net.choose(-2, -2, -1, 0), start, start + net.between(1, 3), 1))


def gemm(net: Builder) -> None:
    a = net.pick("f", (2,))
    flips_a, flips_b = net.between(0, 1), net.between(0, 1)
    rows, depth = a.shape[:: 1 - 2 * flips_a]
    columns = net.size(1024)
    afford(net, rows, depth, columns)
    b = net.weight(a.dtype, (depth, columns)[:: 1 - 2 * flips_b], depth)
    shape: Shape = net.choose((), (columns,), (rows, 1), (rows, columns))
    c = net.weight(a.dtype, shape) if net.chance(0.7) else None
    alpha, beta = net.choose(1.0, 1.0, -0.5), net.choose(1.0, 1.0, 2.0, 0.0)
    shape = (rows, columns)
    net.add("Gemm", a, b, c, shape=shape, transA=flips_a, transB=flips_b, alpha=alpha, beta=beta)


def einsum(net: Builder) -> None:
    a = net.pick("f", (1, 2, 3, 4), "Einsum")
    sizes = dict(zip("abcd", a.shape, strict=False))
    left = "".join(sizes)
    sizes |= {letter: net.size(32) for letter in "xy"[: net.between(0, 2)]}
    right = "".join(net.some([*net.some(left, 0), *list(sizes)[a.rank :]]))
    result = "".join(net.some(sorted({*left, *right}), 0))
    afford(net, *sizes.values())
    b = net.shaped(a.dtype, tuple(map(sizes.__getitem__, right)))
    shape = [sizes[letter] for letter in result]
    net.add("Einsum", a, b, shape=shape, equation=f"{left},{right}->{result}")


def integer_matmul(net: Builder) -> None:
    """Both are unsigned, as ONNX Runtime saturates pairs of u8 by i8 products on AVX2."""
    byte = net.dtype("u")
    require(byte.itemsize == 1)
    a = net.cast(net.pick("iu", (2, 3)), byte)
    b = net.weight(byte, (a.shape[-1], net.size(256)))
    shape = (*a.shape[:-1], b.shape[1])
    afford(net, *shape, b.shape[0])
    net.add("MatMulInteger", a, b, net.choose(0, 3), net.choose(0, 128), shape=shape, dtype=I32)


MOTIFS: dict[Motif, int] = {matmul: 14, gemm: 3, einsum: 2, integer_matmul: 2}
