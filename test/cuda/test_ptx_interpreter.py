"""Tests of the PTX interpreter, through the stand-in for the driver."""

import math
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from conftest import LLVM_BIN
from on_gpu import STAND_INS, require_stand_ins

# A fault lasts as long as its context, so each module runs in a process of its own.
CHILD = """
import pickle, sys
from ctypes import CDLL, addressof, byref, c_size_t, c_void_p, create_string_buffer
cuda = CDLL(sys.argv[1])
def call(function, *arguments):
    if status := getattr(cuda, function)(*arguments):
        sys.exit(f"{function} gave {status}")
ptx, launches = pickle.load(sys.stdin.buffer)
context, module, kernel, results = c_void_p(), c_void_p(), c_void_p(), []
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxPushCurrent_v2", context)
call("cuModuleLoadDataEx", byref(module), ptx.encode(), 0, None, None)
for name, blocks, threads, size, inputs in launches:
    call("cuModuleGetFunction", byref(kernel), module, name.encode())
    pointers = [c_void_p() for _ in range(len(inputs) + 1)]
    for pointer, data in zip(pointers, [*inputs, None]):
        call("cuMemAlloc_v2", byref(pointer), c_size_t(len(data) if data else size))
        if data:
            call("cuMemcpyHtoD_v2", pointer, data, c_size_t(len(data)))
    parameters = (c_void_p * len(pointers))(*map(addressof, pointers))
    call("cuLaunchKernel", kernel, blocks, 1, 1, threads, 1, 1, 0, None, parameters, None)
    call("cuStreamSynchronize", None)
    result = create_string_buffer(size)
    call("cuMemcpyDtoH_v2", result, pointers[-1], c_size_t(size))
    results.append(result.raw)
pickle.dump(results, sys.stdout.buffer)
"""


class KernelError(Exception):
    pass


def run_module(ptx, launches):
    """A launch is (kernel, blocks, threads, bytes of the result, inputs). The result comes last."""
    require_stand_ins()
    launches = [(*rest, [x.tobytes() for x in inputs]) for *rest, inputs in launches]
    done = subprocess.run(
        [sys.executable, "-S", "-c", CHILD, STAND_INS / "libcuda.so.1"],
        input=pickle.dumps((ptx, launches)),
        capture_output=True,
        timeout=120,
    )
    if done.returncode:
        raise KernelError(done.stderr.decode())
    return pickle.loads(done.stdout)


KERNEL = """.version 8.0
.target sm_90
.address_size 64
{}
.visible .entry k(.param .u64 k_in, .param .u64 k_out) {{
  .reg .b32 %t, %b, %i, %r<8>; .reg .b64 %in, %out, %s, %o, %d<4>; .reg .pred %p<2>;
  .shared .align 16 .b8 tile[256]; .local .align 4 .b8 depot[8];
  mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %i, %ntid.x; mad.lo.u32 %i, %b, %i, %t;
  ld.param.u64 %in, [k_in]; mad.wide.u32 %in, %i, 4, %in;
  ld.param.u64 %out, [k_out]; mad.wide.u32 %out, %i, 4, %out;
  mov.u64 %s, tile; mad.wide.u32 %s, %t, 4, %s;
  xor.b32 %r0, %t, 1; mov.u64 %o, tile; mad.wide.u32 %o, %r0, 4, %o; mov.b32 %r0, 0;
{}
  st.global.b32 [%out], %r0;
  ret;
}}
"""


def run(body, blocks=1, threads=64, module=""):
    """Returns each thread's %r0.

    Thread %t of block %b is number %i of all. %in points at an int32 that holds %i, %s at its word
    of shared memory, and %o at that of its neighbour.
    """
    numbers = np.arange(blocks * threads, dtype=np.int32)
    launch = ("k", blocks, threads, numbers.nbytes, [numbers])
    return np.frombuffer(run_module(KERNEL.format(module, body), [launch])[0], np.int32)


FIRST = "ld.param.u64 %d0, [k_in];"
FILL = "st.shared.b32 [%s], %t;"
SYNC = "bar.sync 0;"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("frob.b32 %r0, %r0;", "PTX line 13: unknown instruction 'frob.b32'"),
        ("add.fast.f32 %r0, %r0, %r0;", "unknown modifier '.fast'"),
        ("div.f32 %r0, %r0, %r0;", "unknown form"),
        ("add.s32 %r0, %r0, %r0, %r0;", "too many operands"),
        ("add.s32 %r0, %r0, %d0;", "does not have its type"),
        ("mov.b32 %r8, 0;", "unknown name '%r8'"),
        ("{ .reg .b32 inner; } mov.b32 inner, 0;", "unknown name 'inner'"),
        ("bra nowhere;", "unknown label 'nowhere'"),
        ("call.uni __nv_sinf, ();", "unresolved function '__nv_sinf'"),
        (
            "ld.global.b32 %r0, [%in+4];",
            "kernel 'k', PTX line 13, block 0, thread 63: .* offset 256 is out of bounds",
        ),
        ("ld.global.b32 %r0, [%in+-4];", "thread 0: .* offset -4 is out of bounds"),
        ("st.shared.b32 [%s+4], %t;", "thread 63: .* out of bounds .* shared variable 'tile'"),
        ("st.local.b32 [depot+8], %t;", "out of bounds .* local variable 'depot'"),
        ("ld.param.b64 %d0, [k_out+8];", "out of bounds of the parameters"),
        ("ld.b32 %r0, [%s];", "not on a device"),
        ("ld.shared.b32 %r0, [%in];", "not an address in shared memory"),
        ("ld.global.b32 %r0, [%d1];", "not on a device"),
        ("ld.global.v2.b32 {%r0, %r1}, [%in];", "thread (1|33): .* misaligned"),
        ("st.shared.b16 [%s+1], %t;", "misaligned"),
        ("ld.global.b32 %r0, [%out];", "uninitialised global"),
        ("st.global.b16 [%out], %t; ld.global.b32 %r0, [%out];", "uninitialised global"),
        ("red.global.add.u32 [%out], 1;", "uninitialised global"),
        ("ld.shared.b32 %r0, [%s];", "uninitialised shared"),
        ("mov.b32 %r0, %r5;", "stores a register that was never written"),
        ("@%p0 ret;", "predicate that was never written"),
        ("ld.global.nc.b32 %r0, [%in]; st.global.b32 [%in], 99;", "reads with .nc"),
        ("st.global.b32 [%in], 99; ld.global.nc.b32 %r0, [%in];", "a .nc load reads"),
        (f"{FILL} ld.shared.b32 %r0, [%o];", "race: it reads shared memory that thread"),
        (f"{FILL} {SYNC} ld.shared.b32 %r0, [%o]; st.shared.b32 [%s], 99;", "race: it changes"),
        (f"{FILL} {SYNC} ld.shared.b32 %r0, [tile]; st.shared.b32 [%s], 99;", "race"),
        ("st.shared.b8 [tile], %t;", "race: it changes shared"),
        (f"{FIRST} st.global.b32 [%d0], %t;", "race: it changes global"),
        (f"setp.eq.u32 %p0, %t, 3; @%p0 ret; {SYNC}", "only the lanes 0xfffffff7 .* barrier"),
        (f"setp.lt.u32 %p0, %t, 32; @%p0 {SYNC}", "thread 32 does not reach this barrier"),
        (f"setp.lt.u32 %p0, %t, 32; @%p0 {SYNC} @!%p0 {SYNC}", "but another"),
        ("setp.lt.u32 %p0, %t, 8; @%p0 shfl.sync.bfly.b32 %r0, %t, 1, 31, -1;", "this shuffle"),
        ("shfl.sync.bfly.b32 %r0, %t, 1, 31, 0xffff;", "not in its shuffle's member mask"),
        ("trap;", "it traps"),
    ],
)
def test_refuses(body, message):
    with pytest.raises(KernelError, match=message):
        run(body)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"setp.eq.u32 %p0, %b, 1; @%p0 {FILL} ld.shared.b32 %r0, [%s];", "uninitialised shared"),
        (f"{FIRST} st.global.b32 [%d0], %b;", "changes global memory that another block wrote"),
        (f"{FIRST} ld.global.b32 %r0, [%d0]; {SYNC} st.global.b32 [%in], 99;", "another block"),
    ],
)
def test_refuses_what_blocks_share(body, message):
    with pytest.raises(KernelError, match=message):
        run(body, blocks=2)


def test_refuses_a_write_to_a_constant():
    with pytest.raises(KernelError, match="constant memory"):
        run("st.global.b32 [table], 1;", module=".const .align 4 .u32 table[1] = {7};")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{FILL} {SYNC} ld.shared.b32 %r0, [%o]; {SYNC} st.shared.b32 [%s], 9;", lambda t: t ^ 1),
        ("st.shared.b32 [tile], 5; ld.shared.b32 %r0, [tile];", lambda t: 5),
        (f"{FIRST} st.volatile.global.b32 [%d0], %i;", lambda t: 0),
        (f"{FILL} cvta.shared.u64 %d0, %s; ld.b32 %r0, [%d0];", lambda t: t),
        ("mov.b32 %r1, %r5; selp.b32 %r0, %t, %r1, 1;", lambda t: t),
        ("shfl.sync.bfly.b32 %r0, %t, 4, 31, -1;", lambda t: t ^ 4),
        ("shfl.sync.down.b32 %r0, %t, 3, 31, -1;", lambda t: t + 3 * (t % 32 < 29)),
        ("shfl.sync.idx.b32 %r0, %t, 2, 0x181f, -1;", lambda t: t // 8 * 8 + 2),
        (
            "shfl.sync.up.b32 %r1|%p0, %t, 1, 0, -1; selp.b32 %r0, %r1, -1, %p0;",
            lambda t: t - 1 if t % 32 else -1,
        ),
        (
            "again: add.s32 %r0, %r0, 3; setp.lt.s32 %p0, %r0, %t; @%p0 bra again;",
            lambda t: max(3, -(-t // 3) * 3),
        ),
        # The odd lanes come to the shuffle from behind it.
        (
            """and.b32 %r1, %t, 1; setp.ne.b32 %p0, %r1, 0; @%p0 bra odd;
            join: shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1; bra done;
            odd: mov.b32 %r0, %t; bra join; done:""",
            lambda t: 0 if t % 2 else t + 1,
        ),
        (
            """and.b32 %r1, %t, 1; both: .branchtargets even, odd; brx.idx %r1, both;
            even: mov.b32 %r0, 7; odd:""",
            lambda t: 0 if t % 2 else 7,
        ),
        ("prmt.b32 %r0, 0x80030201, %t, 0x0b24;", lambda t: 0x01FF0300 + t),
        ("bfe.s32 %r0, %t, 2, 3;", lambda t: ((t >> 2 & 7) ^ 4) - 4),
        ("bfi.b32 %r0, %t, -1, 4, 2;", lambda t: -0x31 | (t & 3) << 4),
        ("shl.b32 %r0, 1, %t; shr.u32 %r0, %r0, %t;", lambda t: t < 32),
        ("sub.cc.u32 %r1, 5, %t; subc.u32 %r0, 0, 0;", lambda t: -(t > 5)),
        ("mul.lo.s32 %r1, %t, -5; cvt.sat.s8.s32 %r0, %r1;", lambda t: max(-5 * t, -128)),
        ("cvt.rzi.s32.f32 %r0, 0f7F000000;", lambda t: 2**31 - 1),
        ("add.rp.f32 %r0, 0f3F800000, 0f00800000;", lambda t: 0x3F800001),
        ("add.rm.f32 %r1, %t, %t; add.f32 %r0, 0f3F800000, 0f80800000;", lambda t: 0x3F800000),
        ("min.s16x2 %r0, 0x0005ffff, %t;", lambda t: 0xFFFF),
        ("add.u16x2 %r0, 0x0005ffff, %t;", lambda t: 0x50000 + (t - 1) % 2**16),
        ("mov.b32 %r1, 0xb8003c00; fma.rn.relu.f16x2 %r0, %r1, %r1, %r1;", lambda t: 0x4000),
        ("add.ftz.f32 %r0, %t, %t;", lambda t: 0),
        ("cvt.rz.f16x2.f32 %r0, 0f7F000000, 0f3F801FFF;", lambda t: 0x7BFF3C00),
    ],
)
def test_computes(body, expected):
    assert run(body, blocks=2).tolist() == [expected(t) for t in range(64)] * 2


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("red.global.max.s32 [%d0], %i;", 63),
        ("neg.s32 %r1, %i; red.global.min.s32 [%d0], %r1;", -63),
        ("red.relaxed.gpu.global.add.f32 [%d0], 0f3F800000;", 0x42800000),
        ("atom.global.exch.b32 %r1, [%d0], 9;", 9),
        (
            """ld.global.b32 %r1, [%d0];
            again: add.s32 %r2, %r1, 2; atom.global.cas.b32 %r3, [%d0], %r1, %r2;
            setp.ne.b32 %p0, %r3, %r1; mov.b32 %r1, %r3; @%p0 bra again;""",
            128,
        ),
    ],
)
def test_atomics(update, expected):
    assert set(run(f"{FIRST} {update} {SYNC} ld.global.b32 %r0, [%d0];")) == {expected}


def test_threads_run_out_of_order():
    tickets = run(f"{FIRST} atom.global.add.u32 %r0, [%d0], 1;", blocks=5, threads=100)
    assert sorted(tickets) == list(range(500))
    for firsts in tickets[::100], tickets[:100:32], tickets[:32]:
        assert firsts.tolist() != sorted(firsts)


# What LLVM makes of an operation, against NumPy.

IR_TYPES = {"float16": "half", "float32": "float", "float64": "double"}


def ir_type(dtype):
    return IR_TYPES.get(np.dtype(dtype).name, f"i{np.dtype(dtype).itemsize * 8}")


def run_ir(bodies, x, y, result, lanes=1, libdevice=None):
    """Each body computes %z from elements %x and %y of type T, whose result has type R."""
    source, target = (
        ir_type(t) if lanes == 1 else f"<{lanes} x {ir_type(t)}>" for t in (x.dtype, result)
    )
    text = 'target triple = "nvptx64-nvidia-cuda"\n'
    for index, body in enumerate(bodies):
        text += f"""define ptx_kernel void @k{index}(ptr %a, ptr %b, ptr %c) {{
          %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %ai = getelementptr T, ptr %a, i32 %i
          %bi = getelementptr T, ptr %b, i32 %i
          %ci = getelementptr R, ptr %c, i32 %i
          %x = load T, ptr %ai
          %y = load T, ptr %bi
          {body.replace("; ", chr(10))}
          store R %z, ptr %ci
          ret void
        }}\n"""
        if called := re.search(r"call (R @__nv_.*)", body):
            text += f"declare {called[1]}\n"
    code = re.sub(r"\bR\b", target, re.sub(r"\bT\b", source, text)).encode()
    link = ["llvm-link", "-", "--only-needed", "--internalize", libdevice]
    for tool, *flags in ([link, ["opt", "-O2"]] if libdevice else []) + [["llc", "-mcpu=sm_90"]]:
        done = subprocess.run([LLVM_BIN / tool, *flags], input=code, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        code = done.stdout
    size = x.size * np.dtype(result).itemsize
    launches = [(f"k{i}", 1, x.size // lanes, size, [x, y]) for i in range(len(bodies))]
    return [np.frombuffer(data, result) for data in run_module(code.decode(), launches)]


def operands(dtype):
    """All pairs of some edge cases, and random values."""
    random = np.random.default_rng(0)
    if np.issubdtype(dtype, np.integer):
        info = np.iinfo(dtype)
        edges = [0, 1, 2, 3, 7, info.max, info.max - 1, info.min, info.min + 1]
        rest = random.integers(info.min, info.max, (2, 919), dtype)
        rest[1, ::2] >>= info.bits // 2
    else:
        info = np.finfo(dtype)
        edges = [0, -0.0, 1, -2.5, info.max, info.smallest_subnormal, np.inf, -np.inf, np.nan]
        rest = random.normal(size=(2, 919)) * 10 ** random.uniform(-3, 3, (2, 919))
    pairs = np.reshape(np.meshgrid(*[np.array(edges, dtype)] * 2), (2, -1))
    return np.concatenate([pairs, rest.astype(dtype)], axis=1)


def check_ir(cases, x, y, result, lanes=1):
    found = run_ir(list(cases), x, y, result, lanes)
    for (body, expected), values in zip(cases.items(), found, strict=True):
        np.testing.assert_array_equal(values, np.asarray(expected).astype(result), body)


def binary(operation):
    return f"%z = {operation} T %x, %y"


def intrinsic(name, arguments="T %x, T %y"):
    return f"%z = call R @llvm.{name}({arguments})"


def selection(comparison, lanes):
    mask = "i1" if lanes == 1 else f"<{lanes} x i1>"
    return f"%p = {comparison} T %x, %y; %z = select {mask} %p, T %x, T %y"


INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = [np.dtype(name) for name in IR_TYPES]


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_arithmetic(dtype, lanes):
    x, y = operands(dtype)
    sign, bits = "u" if dtype.kind == "u" else "s", dtype.itemsize * 8
    y[(y == 0) | (y == -1)] = 5
    remainder, amount = np.fmod(x, y), y & (bits - 1)

    def constant(value):
        return value if lanes == 1 else f"splat (i{bits} {value})"

    def shift(operation):
        return f"%n = and T %y, {constant(bits - 1)}; %z = {operation} T %x, %n"

    cases = {
        binary("add"): x + y,
        binary("sub"): x - y,
        binary("mul"): x * y,
        binary("xor"): x ^ y,
        binary(f"{sign}div"): (x - remainder) // y,
        binary(f"{sign}rem"): remainder,
        f"%z = {sign}rem T %x, {constant(7)}": np.fmod(x, 7),
        shift("shl"): x << amount,
        shift("lshr" if sign == "u" else "ashr"): x >> amount,
        intrinsic(f"{sign}min"): np.minimum(x, y),
        intrinsic(f"{sign}max"): np.maximum(x, y),
        intrinsic("ctpop", "T %x"): [(int(v) % 2**bits).bit_count() for v in x],
        intrinsic("ctlz", "T %x, i1 0"): [bits - (int(v) % 2**bits).bit_length() for v in x],
        selection(f"icmp {sign}ge", lanes): np.maximum(x, y),
    }
    if sign == "s":
        cases[intrinsic("abs", "T %x, i1 0")] = np.abs(x)
    check_ir(cases, x, y, dtype, lanes)


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@np.errstate(all="ignore")
def test_float_arithmetic(dtype, lanes):
    x, y = operands(dtype)
    cases = {
        binary("fadd"): x + y,
        binary("fsub"): x - y,
        binary("fmul"): x * y,
        binary("fdiv"): x / y,
        "%z = fneg T %x": -x,
        intrinsic("minnum"): np.fmin(x, y),
        intrinsic("maximum"): np.maximum(x, y),
        intrinsic("copysign"): np.copysign(x, y),
        selection("fcmp olt", lanes): np.where(x < y, x, y),
        selection("fcmp uge", lanes): np.where(x < y, y, x),
        selection("fcmp one", lanes): np.where((x < y) | (x > y), x, y),
        selection("fcmp uno", lanes): np.where(np.isnan(x) | np.isnan(y), x, y),
    }
    for name in "sqrt", "fabs", "floor", "ceil", "trunc", "rint":
        cases[intrinsic(name, "T %x")] = getattr(np, name)(x)
    check_ir(cases, x, y, dtype, lanes)


@pytest.mark.parametrize("real", FLOATS, ids=str)
@np.errstate(all="ignore")
def test_conversions(real):
    for integer in INTEGERS:
        sign, info = "u" if integer.kind == "u" else "s", np.iinfo(integer)
        x, y = operands(integer)
        check_ir({f"%z = {sign}itofp T %x to R": x}, x, y, real)
        x = operands(real)[0].astype(np.float64)
        x = np.where((x >= info.min) & (x < info.max), x, 0).astype(real)
        check_ir({f"%z = fpto{sign}i T %x to R": x}, x, x, integer)
    x, y = operands(real)
    for other in set(FLOATS) - {real}:
        operation = "fpext" if other.itemsize > real.itemsize else "fptrunc"
        check_ir({f"%z = {operation} T %x to R": x}, x, y, other, lanes=2)


@np.errstate(all="ignore")
def test_bfloat16():
    def rounded(values):
        bits = values.view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)

    x, y = operands(np.float32)
    body = """%u = fptrunc T %x to B; %v = fptrunc T %y to B; %w = {} B %u, %v;
              %z = fpext B %w to R""".replace(";\n", "; ").replace("B", "<2 x bfloat>")
    cases = {
        body.format("fadd"): rounded(rounded(x) + rounded(y)),
        body.format("fmul"): rounded(rounded(x) * rounded(y)),
    }
    check_ir(cases, x, y, np.float32, lanes=2)


@pytest.fixture
def libdevice():
    require_stand_ins()
    commands = (STAND_INS.parent.parent / "compile_commands.json").read_text()
    for include in set(re.findall(r"-isystem (\S+/include) ", commands)):
        if (path := Path(include).parent / "nvvm/libdevice/libdevice.10.bc").exists():
            return path
    pytest.fail("the build names no CUDA toolkit")


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
@np.errstate(all="ignore")
def test_libdevice_matches_libm(dtype, libdevice):
    x, y = operands(dtype)
    # The slow path of the trigonometric functions.
    x[-200:] *= 10 ** np.linspace(0, np.log10(np.finfo(dtype).max) - 5, 200)
    wide = x.astype(np.longdouble)
    suffix = "f" if dtype == np.float32 else ""
    unary = "sin cos tan sinh cosh tanh exp expm1 log log1p sqrt floor ceil rint fabs"
    expected = {name: getattr(np, name)(wide) for name in unary.split()}
    for name in "sin", "cos", "tan", "sinh", "cosh", "tanh":
        expected[f"a{name}"] = getattr(np, f"arc{name}")(wide)
    expected["erf"] = np.array([math.erf(v) for v in x])
    cases = {f"%z = call R @__nv_{name}{suffix}(T %x)": z for name, z in expected.items()}
    for name, function in ("pow", np.power), ("fmod", np.fmod), ("copysign", np.copysign):
        cases[f"%z = call R @__nv_{name}{suffix}(T %x, T %y)"] = function(wide, y)

    info = np.finfo(dtype)
    found = run_ir(list(cases), x, y, dtype, libdevice=libdevice)
    for (body, z), values in zip(cases.items(), found, strict=True):
        np.testing.assert_allclose(
            values, z.astype(dtype), 4 * info.eps, 2 * info.smallest_subnormal, err_msg=body
        )
