"""A page for each public name, laid out from its docstring, and what the search needs to find its parts."""

import ast
import doctest
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import metriclearn

from .names import Names, anchor_of, docs_of, members, names_in
from .pages import front_matter

PHONE_COLUMNS = 42  # characters of code that fit across 390 px
GROUPS = {
    "tasks": "Start here",
    "metric": "Metric learners",
    "sketch": "Sketches",
    "compressive": "Learning from a sketch",
    "tools": "Judging and drawing",
}
# The lecture with the idea behind a name. Any other has its ground in the first or, for sketches, the sixth.
LECTURES = {
    "02_sdp": {"Certificate", "plot_gap", "POLA", "ITML", "SDML", "LSML"},
    "03_pgdm": {"PGDM"},
    "04_lmnn": {"LMNN", "SCML"},
    "05_dml_eig": {"DMLEig"},
    "06_sketching": {"Sketch", "PrivateSketch", "plot_drift"},
    "07_clomp": {"AutoCluster", "CompressiveKMeans", "CompressiveGaussianMixture", "plot_clusters", "plot_elbow"},
}


def arguments(function: object) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]


def signature(name: str, function: object) -> list[str]:
    """On one line if a phone can show it, and otherwise an argument to a line."""
    parts = [str(each) for each in arguments(function)]
    keywords = [place for place, each in enumerate(arguments(function)) if each.kind is each.KEYWORD_ONLY]
    if keywords:
        parts.insert(keywords[0], "*")
    call = f"{name}({', '.join(parts)})"
    if len(call) > PHONE_COLUMNS:
        call = "\n".join([f"{name}(", *(f"    {part}," for part in parts), ")"])
    return ["```python", call, "```", ""]


def linked(kind: str) -> str:
    """A type as Markdown, in which each of our classes is a link."""
    classes = "|".join(name for name in metriclearn.__all__ if name[0].isupper())
    return re.sub(rf"\b({classes})\b", r"[\1](\1.qmd)", kind)


def item_list(items: list, prefix: str = "") -> Iterator[str]:
    for item in items:
        terms = ", ".join(f"[`{name}`]{{#{prefix}{name}}}" for name in names_in(item))
        yield from (f"{terms} *{linked(item.type)}*" if item.type else terms, f":   {' '.join(item.desc)}", "")


def example(lines: list[str]) -> str:
    """A docstring's example as a program, with its imports, and with what it shows as comments."""
    steps = doctest.DocTestParser().get_examples("\n".join(lines))
    code = "".join(step.source + "".join(f"# {line}\n" for line in step.want.splitlines()) for step in steps)
    used = sorted(
        {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)} & {*metriclearn.__all__}
    )
    imports = ["import numpy as np"] * ("np." in code) + [f"from metriclearn import {', '.join(used)}"]
    return "\n".join([*imports, code.rstrip()])


def method_section(member: str, anchor: str, value: object, names: Names) -> Iterator[str]:
    doc = docs_of(value)
    yield from (f"### {member} {{#{anchor}}}", "")
    if not isinstance(value, property):
        described = {each for item in doc["Parameters"] for each in names_in(item)}
        yield "".join(f"[]{{#{member}.{each.name}}}" for each in arguments(value) if each.name not in described)
        yield from ("", *signature(member, value))
    yield from (*doc["Summary"], "", *doc["Extended Summary"], "")
    yield from item_list(doc["Parameters"], f"{member}.")
    yield from (f"[Source](../{names.source_of(value)}){{.source}}", "")


def page(name: str, names: Names) -> Iterator[str]:
    thing = getattr(metriclearn, name)
    doc = docs_of(thing)
    source = names.source_of(thing)
    usual = "06_sketching" if ".sketch." in thing.__module__ else "01_mahalanobis"
    lecture = next((lecture for lecture, taught in LECTURES.items() if name in taught), usual)
    options = {
        "toc-expand": True,
        "from": "markdown-smart",
    }  # without "smart", a quoted value can be pasted into Python
    yield from (front_matter(title=name, **options), "", *doc["Summary"], "", *doc["Extended Summary"], "")
    yield f"[Source](../{source}){{.source}} · [How it works](../{source.partition('#')[0]}) ·"
    yield from (f"[Background: lecture {lecture[1]}](../course/{lecture}.html){{.lecture}}", "")
    yield from ("## Example", "", "```{.python .example}", example(doc["Examples"]), "```", "")
    if not (inspect.isclass(thing) and issubclass(thing, Warning)):  # a warning is filtered, and never called
        yield from ("## Parameters", "", *signature(name, thing), *item_list(doc["Parameters"]))
    for section in ("Returns", "Attributes"):
        if doc[section]:
            yield from (f"## {section}", "", *item_list(doc[section], "returns." * (section == "Returns")))
    if members(name):
        yield from ("## Methods and properties", "")
    for member, value in members(name).items():
        yield from method_section(member, anchor_of(name, member), value, names)
    if doc["See Also"]:
        yield from ("## See also", "")
    for others, description in doc["See Also"]:
        yield from (", ".join(f"[`{other}`]({other}.qmd)" for other, _ in others), f":   {' '.join(description)}", "")
    if doc["References"]:
        yield from ("## References", "", *doc["References"], "")


def write_reference(folder: Path, names: Names) -> None:
    rows = defaultdict(list)
    for name in metriclearn.__all__:
        (folder / f"{name}.qmd").write_text("\n".join(page(name, names)), encoding="utf-8")
        thing = getattr(metriclearn, name)
        group = GROUPS.get(thing.__module__.split(".")[1], "Others")
        rows[group].append(f"[`{name}`]({name}.qmd)\n:   {' '.join(docs_of(thing)['Summary'])}\n")
    with (folder / "index.qmd").open("a", encoding="utf-8") as index:
        for group in (*GROUPS.values(), "Others"):
            index.write("\n".join(["", f"## {group}", "", *rows[group]]))
