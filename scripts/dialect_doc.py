#!/usr/bin/env python3
"""Prints docs/dialect.md: mlir-tblgen's reference, by family and without its boilerplate."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LLVM = Path(os.environ.get("DOPPIO_LLVM_ROOT", "/usr/lib/llvm-22"))
FAMILIES = [
    "Constants",
    "Elementwise",
    "Movement",
    "Reduction",
    "Contraction",
    "Tiles",
    "Control",
    "Training",
    "Structure",
]
HEAD = """# The net dialect

`scripts/dialect_doc.py > docs/dialect.md` writes this page from `ir/Dialect.td` and `ir/ops/*.td`.
[inspecting.md](inspecting.md) shows how to print a model in this form."""


@dataclass
class Entry:
    """An operation, an attribute or an enumeration."""

    title: str
    text: str

    @property
    def summary(self) -> str:
        return self.text.strip().partition("\n")[0].strip("_")

    @property
    def syntax(self) -> str:
        found = re.search(r"^operation ::= (.*?)\n```", self.text, re.M | re.S)
        return " ".join(found[1].split()) if found else ""

    @property
    def description(self) -> str:
        text = self.text.strip().partition("\n")[2]
        text = re.sub(r"Syntax:\n\n```.*?```", "", text, count=1, flags=re.S)
        return re.split(r"^(?:Traits:|Interfaces:|Effects:|####)", text, flags=re.M)[0].strip()

    def column(self, table: str, number: int = 0) -> list[str]:
        rows = self.text.partition(f"#### {table}:")[2].strip().partition("\n\n")[0].splitlines()
        return [row.split("|")[1 + number].strip() for row in rows[2:]]


def split(text: str, level: str) -> tuple[str, list[Entry]]:
    """What comes before the first heading of this level, and the sections."""
    before, *parts = re.split(rf"^{level} (.*)\n", text, flags=re.M)
    return before, [Entry(*pair) for pair in zip(parts[::2], parts[1::2], strict=True)]


def as_written(summary: str, source: str) -> str:
    """mlir-tblgen starts a summary with a capital, also where it is a formula."""
    lower = summary[0].lower() + summary[1:]
    return lower if f'"{lower}"' in source else summary


def family(name: str, operations: dict[str, Entry]) -> list[str]:
    """Takes the family's operations out of `operations`. One with no description is a row."""
    source = (ROOT / f"ir/ops/{name}.td").read_text()
    about = re.match(r"(?://.*\n)*", source)
    rows, sections = [], []
    for definition in re.findall(r"^def (\w+Op)\b", source, re.M):
        operation = operations.pop(definition)
        title, summary = operation.title.split()[0], as_written(operation.summary, source)
        if operation.description:
            sections += [f"### {title}", summary.removesuffix(".") + ".", operation.description]
            if "```mlir" not in operation.description:
                sections.append(f"```text\n{operation.syntax}\n```")
        else:
            operands = ", ".join(operation.column("Operands"))
            rows.append(f"| {title} | {operands} | {summary.replace('|', chr(92) + '|')} |")
    table = "\n".join(["| operation | operands | meaning |", "|---|---|---|", *rows])
    introduction = re.sub(r"^// ?", "", about[0] if about else "", flags=re.M).strip()
    return [f"## {name}", introduction, table if rows else "", *sections]


def page() -> str:
    command = [f"{LLVM}/bin/mlir-tblgen", "-gen-dialect-doc", f"{ROOT}/ir/Ops.td"]
    text = subprocess.check_output([*command, f"-I{ROOT}", f"-I{LLVM}/include"], text=True)
    before, chapters = split(text, "##")
    entries = {chapter.title: split(chapter.text, "###")[1] for chapter in chapters}
    operations = {entry.title.split("::")[-1][:-1]: entry for entry in entries["Operations"]}

    parts = [HEAD, before.partition("_\n")[2].replace("[TOC]", "").strip()]
    parts.append(", ".join(f"[{name}](#{name.lower()})" for name in [*FAMILIES, "Attributes"]))
    for name in FAMILIES:
        parts += family(name, operations)
    if operations:
        raise SystemExit(f"FAMILIES lacks the file of {', '.join(operations)}")
    parts.append("## Attributes")
    for attribute in entries["Attributes"]:
        mnemonic = attribute.title.removesuffix("Attr").lower()
        parts += [f"### `#net.{mnemonic}`", attribute.summary + ".", attribute.description]
    for enum in entries["Enums"]:
        cases = ", ".join(f"`{case}`" for case in enum.column("Cases", 2))
        parts += [f"### {enum.title}", f"{enum.summary}: {cases}."]
    return "\n\n".join(filter(None, parts))


if __name__ == "__main__":
    print(page())
