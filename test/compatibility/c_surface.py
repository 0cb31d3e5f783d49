"""What a C program sees of a model: its header's declarations and layouts, and its symbols."""

import json
import re

from conftest import LLVM_BIN, execute

# A caller tells the library how long its own copy of these is, or is told.
GROWING = {
    "doppio_custom_call",
    "doppio_entry_info",
    "doppio_functions",
    "doppio_instance_options",
    "doppio_model_info",
    "doppio_step",
    "doppio_tensor_info",
}
PUBLIC = re.compile(r"(doppio_(?!private_|model_tiny_h$)|tiny_)", re.IGNORECASE)


def clang(*arguments):
    return execute(LLVM_BIN / "clang", "-std=c99", "-xc", *arguments)


def declarations(header):
    """Each fact as a format for printf, and the expressions that it takes."""
    tree = json.loads(clang("-fsyntax-only", "-Xclang", "-ast-dump=json", header))
    for node in tree["inner"]:
        name, kind, members = node.get("name", ""), node["kind"], node.get("inner", [])
        if kind == "EnumDecl":
            constants = [each["name"] for each in members if PUBLIC.match(each.get("name", ""))]
            yield from ((f"{constant}: %zu", constant) for constant in constants)
        elif not PUBLIC.match(name):
            continue
        elif kind != "RecordDecl":
            yield (f"{name}: {node['type']['qualType']}",)
        elif members:
            if name not in GROWING:
                yield f"sizeof({name}): %zu", f"sizeof({name})"
            for field in (each for each in members if each["kind"] == "FieldDecl"):
                yield (
                    f"{name}.{field['name']}: %zu bytes at %zu, {field['type']['qualType']}",
                    f"sizeof((({name} *)0)->{field['name']})",
                    f"offsetof({name}, {field['name']})",
                )


def header_facts(header):
    lines = [
        f'printf("{text}\\n"{"".join(f", (size_t){value}" for value in values)});'
        for text, *values in declarations(header)
    ]
    source, program = header.with_name("facts.c"), header.with_name("facts")
    source.write_text(f"#include <stdio.h>\nint main(void) {{ {' '.join(lines)} }}\n")
    clang("-include", header, source, "-o", program)
    yield from execute(program).splitlines()
    macros = re.findall(r"^#define (\w+)(\S*) ?(.*)", clang("-E", "-dM", header), re.MULTILINE)
    for name, parameters, value in macros:
        if PUBLIC.match(name):
            yield f"{name}: takes {parameters.count(',') + 1}" if parameters else f"{name}: {value}"


def surface(shared, static):
    yield from header_facts(shared.with_suffix(".h"))
    for library, which in [(shared, "--dynamic"), (static, "--extern-only")]:
        listing = execute(LLVM_BIN / "llvm-nm", which, "--defined-only", library)
        for symbol in re.findall(r"^\w+ \w (.*)", listing, re.MULTILINE):
            yield f"a {library.suffix} exports {symbol}"
