"""IR that is malformed, or that describes far more than it stores."""

from hostile import TOO_MANY_CONSTANTS, TOO_MUCH_TO_VERIFY, Case, Harmless, each_of

T = "tensor<2xf32>"


def entry(body="", kind=T, result="%x", before="", attributes=""):
    arguments = f'(%x: {kind} {{net.name = "x"}}) -> ({kind} {{net.name = "y"}})'
    return (
        f"{before}\nfunc.func @run{arguments} {attributes} {{\n{body}\nreturn {result} : {kind}\n}}"
    )


def refused(make, cause):
    return Case(make, cause, inspect=False)


def with_attribute(text, before=""):
    return entry(before=before, attributes=f"attributes {{a = {text}}}")


def aliases(count, each):
    """`each` makes an alias from the one before it."""
    lines = ["#a0 = 1", *(f"#a{i + 1} = {each.format(f'#a{i}')}" for i in range(count))]
    return with_attribute(f"#a{count}", before="\n".join(lines))


def splats(count, size):
    kind = f"tensor<{size}xf32>"
    lines = [
        f"%c{i} = net.constant dense<{i}.5> : {kind}\n%v{i + 1} = net.add %v{i}, %c{i} : {kind}"
        for i in range(count)
    ]
    return entry("\n".join(lines).replace("%v0,", "%x,"), kind, f"%v{count}")


def sized(expression):
    return entry(kind=f'tensor<?xf32, #net.sizes<"{expression}">>')


BRACKETS = "brackets deep"
CASES = {
    "a cycle": refused(
        lambda: entry(f"%a = net.neg %b : {T}\n%b = net.neg %a : {T}", result="%b"),
        "does not dominate",
    ),
    "two values": refused(lambda: entry(f"%x = net.neg %x : {T}"), "redefinition"),
    "two entries": refused(lambda: entry() + entry(), "redefinition of symbol"),
    "a recursive entry": refused(
        lambda: entry(f"%y = func.call @run(%x) : ({T}) -> {T}", result="%y"), "the stages"
    ),
    "sizes that wrap": refused(lambda: entry(kind=f"tensor<{2**32}x{2**32}xf32>"), "too large"),
    "a huge rank": refused(lambda: entry(kind=f"tensor<{'1x' * 5000}f32>"), "the limit is 64"),
    "too few values": refused(
        lambda: entry(f"%c = net.constant dense<[1.0]> : {T}"), "does not match type"
    ),
    "too few bytes": refused(
        lambda: (
            entry(f"%c = net.constant dense_resource<w> : {T}", result="%c")
            + '{-# dialect_resources: { builtin: { w: "0x0400000000000000" } } #-}'
        ),
        "needs 8 bytes, but has 4",
    ),
    "a huge constant": refused(lambda: splats(1, 2**33), TOO_MANY_CONSTANTS),
    "constants that add up": refused(lambda: splats(200, 2**24), TOO_MANY_CONSTANTS),
    "a huge state": refused(
        lambda: entry(before=f'net.state @s "s" = dense<1.0> : tensor<{2**33}xf32>'),
        TOO_MANY_CONSTANTS,
    ),
    "a huge input": Harmless(
        lambda: entry(f"%y = net.neg %x : tensor<{2**40}xf32>", f"tensor<{2**40}xf32>", "%y"),
        TOO_MUCH_TO_VERIFY,
        inspect=False,
    ),
    "a size with many terms": refused(
        lambda: sized("*".join(f"(a{i} + b{i})" for i in range(60))), "too complicated"
    ),
    "a deep size": refused(lambda: sized("(" * 50_000 + "n" + ")" * 50_000), "not a size"),
    "deep regions": refused(lambda: "module {" * 100_000 + entry() + "}" * 100_000, BRACKETS),
    "a deep attribute": refused(lambda: with_attribute("[" * 100_000 + "]" * 100_000), BRACKETS),
    "a deep type": refused(lambda: with_attribute("tuple<" * 100_000 + ">" * 100_000), BRACKETS),
    "deep aliases": refused(lambda: aliases(20_000, "[{}]"), BRACKETS),
    "aliases that double": refused(lambda: aliases(60, "[{0}, {0}]"), "an alias of the IR is too"),
    "recursion without brackets": refused(
        lambda: with_attribute(f"affine_map<(d) -> ({'- ' * 2_000_000}d)>"), "nested too deeply"
    ),
}


@each_of(CASES)
def test_hostile_ir(doppio, case):
    case.check(doppio)
