"""What the site's search looks through: each section's prose, the reference's parameters and methods, and the definitions."""

import copy
import inspect
import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag

from .names import Names, anchor_of, by_precedence, docs_of, members, settings_of

LEFT_OUT = ("parameters", "attributes", "methods-and-properties", "references")  # the first three go in by name


def prose(section: Tag) -> str:
    """Without its heading and subsections, and without code, outputs or any formula that needs TeX."""
    own = copy.copy(section)
    for tag in own.select(
        "section, h1, h2, h3, h4, pre, .player, table.dataframe, summary, a.download, .contents, style"
    ):
        tag.extract()
    for formula in own.select(".math"):
        plain = re.sub(r"\\text\{(\W+)\}$", r"\1", formula.get_text())  # the punctuation that it holds
        formula.string = "…" if re.search(r"[\\_^]", plain) else plain
    for tag in own.select("p, li, td, th, dt, dd"):
        tag.append(" ")
    return " ".join(own.get_text().split())


def sections_of(page: BeautifulSoup, address: str) -> Iterator[dict]:
    """A page belongs to the part of the sidebar that holds it."""
    parts = page.select_one("#quarto-sidebar a.active").find_parents(class_="sidebar-item-section")
    title = page.select_one("h1.title").get_text().strip()
    common = {"part": parts[-1].select_one(".menu-text").get_text() if parts else "Home", "page": title}
    yield {**common, "href": address, "heading": title, "text": prose(page.main)}
    for section in page.main.select("section[id]"):
        if not any(tag.get("id") in LEFT_OUT for tag in (section, section.parent)):
            heading = section.select_one("h2, h3, h4").get_text().strip()
            yield {**common, "href": f"{address}#{section['id']}", "heading": heading, "text": prose(section)}


def _members_of(name: str) -> Iterator[tuple[str, str, str]]:
    """The anchor, heading and text of each."""
    yield from ((setting, f"{name}.{setting}", text) for setting, text in settings_of(name).items())
    for member, value in members(name).items():
        summary = " ".join(docs_of(value)["Summary"])
        yield anchor_of(name, member), f"{name}.{member}", summary
        for argument in [] if isinstance(value, property) else inspect.signature(value).parameters:
            if argument not in ("self", "X", "y"):
                yield f"{member}.{argument}", f"{name}.{member}({argument})", summary


def reference_entries() -> Iterator[dict]:
    """Many classes share a parameter or a method. Ties go to the earlier entry."""
    for name in by_precedence():
        for anchor, heading, text in _members_of(name):
            entry = {"href": f"reference/{name}.html#{anchor}", "heading": heading, "text": text.replace("`", "")}
            yield {"part": "Reference", "page": name, "member": True, **entry}


def definition_entries(names: Names) -> Iterator[dict]:
    for module, defined in names.modules.items():
        for name, address in defined.items():
            if name.isidentifier() and name[0] != "_" and name not in names.public:
                yield {
                    "part": "Internals",
                    "page": module,
                    "member": True,
                    "href": address,
                    "heading": name,
                    "text": "",
                }
