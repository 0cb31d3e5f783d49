import numpy as np

from onnx_graph import Graph, floats

SIZES = [{"n": 1, "m": 3}, {"n": 3, "m": 5}]


def test_matrix_products(doppio):
    g = Graph()
    x = g.input("n", 4)
    g.op("Gemm", x, g.weight(5, 4), g.weight(5), transB=1, alpha=0.5, beta=2.0)
    g.op("Gemm", x, g.input("n", "m"), transA=1)
    g.op("Gemm", x, g.weight(4, 1), floats(np.nan), beta=0.0)
    g.op("MatMul", g.input(2, 1, "n", 4), g.input(3, 4, "m"))
    g.op("MatMul", x, g.weight(4))
    g.check(doppio, *SIZES)


def test_einsum(doppio):
    g = Graph()
    x, square = g.input("n", "m", 4), g.input("m", 2, "m")
    g.op("Einsum", x, x, equation="bik, bjk -> bji")
    g.op("Einsum", x, g.weight(4, 3), equation="...k,ka")
    g.op("Einsum", x, square, g.weight(2), equation="bik,iaj,a->jk")
    g.op("Einsum", square, equation="iai->ai")
    g.op("Einsum", g.input("n"), g.input(3), equation="j,i")
    g.check(doppio, *SIZES)


def test_attention(doppio):
    g = Graph(opset=24)
    q, k, past = g.input("n", 4, "m", 8), g.input("n", 2, "m", 8), g.input("n", 2, 3, 8)
    g.op("Attention", q, k, k, None, past, past, is_causal=1, outputs=3)
    g.op("Attention", q, k, k, g.input("m", "m", dtype=bool, low=0), softcap=2.0)
    flat = g.input("n", "m", 16)
    g.op("Attention", flat, flat, flat, q_num_heads=2, kv_num_heads=2, scale=0.2)
    positions = g.input("n", "m", dtype=np.int64, low=0, high=9)
    g.op("RotaryEmbedding", q, g.weight(9, 4), g.weight(9, 4), positions)
    table = g.input("n", "m", 2)
    g.op("RotaryEmbedding", flat, table, table, num_heads=2, interleaved=1, rotary_embedding_dim=4)
    g.check(doppio, *SIZES, reference=True)


def test_quantization(doppio):
    g = Graph()
    scale, zero = np.float32(2**-5), np.uint8(120)
    q = g.op("QuantizeLinear", g.input("n", 2, 4, 4, low=-5, high=5), scale, zero)
    weights = g.random.integers(0, 256, (4, 2, 4, 3)).astype(np.uint8)
    g.op("DequantizeLinear", q, floats(0.5, 2), np.array([3, 200], np.uint8))
    g.op("DynamicQuantizeLinear", g.input(9), outputs=3)
    g.op("MatMulInteger", q, weights[0], zero, zero)
    g.op("ConvInteger", q, weights, zero, pads=[1, 1, 1, 1])
    result = np.float32(1), zero
    g.op("QLinearMatMul", q, scale, zero, weights[0], scale, zero, *result)
    g.op("QLinearConv", q, scale, zero, weights, scale, zero, *result, np.arange(4, dtype=np.int32))
    g.check(doppio, *SIZES)


def test_signals(doppio):
    g = Graph()
    g.op("DFT", g.input("n", "m", 2), inverse=1)
    g.op("DFT", g.input("n", 6, 3, 1), np.int64(8), np.int64(1), onesided=1)
    for kind in ["HannWindow", "HammingWindow", "BlackmanWindow"]:
        g.op("STFT", g.input("n", 20, 1), np.int64(3), g.op(kind, np.int64(8)))
    g.check(doppio, *SIZES)
