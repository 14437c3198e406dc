"""What Quarto's pages still lack: links from names, a link to the notebook, a menu for the keyboard, and a phone's contents and line breaks."""

import ast
import copy
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, NavigableString, Tag

from .names import Names, definitions


def uses(tree: ast.Module) -> Iterator[tuple[str, int, int]]:
    """The name, line and byte column of each use of a global name."""
    for statement in tree.body:
        nodes = list(ast.walk(statement))
        local = {node.arg for node in nodes if isinstance(node, ast.arg)}
        local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        for node in nodes:
            if isinstance(node, ast.Name) and node.id not in local:
                yield node.id, node.lineno, node.col_offset
            elif isinstance(node, ast.alias):
                yield node.name, node.lineno, node.col_offset


def fragment(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")


class Page:
    def __init__(self, html: str, address: str) -> None:
        self.soup = BeautifulSoup(html, "html.parser")
        self.main = self.soup.main
        self.address = address

    def link_to(self, address: str) -> Tag:
        href = posixpath.relpath(address, posixpath.dirname(self.address) or ".")
        return self.soup.new_tag("a", attrs={"href": href, "class": "name"})

    def link_in_line(self, line: Tag, column: int, name: str, address: str) -> None:
        start = len(line.get_text().encode()[:column].decode())
        for text in line.find_all(string=True):
            if start < len(text):
                if text[start:].startswith(name):
                    link = self.link_to(address)
                    link.string = name
                    text.replace_with(NavigableString(text[:start]), link, NavigableString(text[start + len(name) :]))
                return
            start -= len(text)

    def link_code(self, names: Names) -> None:
        known = names.in_code(self.address)
        unmarked = set(names.exported[self.address])
        for block in self.main.select("pre.python > code"):
            try:
                tree = ast.parse(block.get_text())
            except SyntaxError:  # a signature, or a fragment
                continue
            lines = block.find_all("span", recursive=False)
            known |= names.imported(tree)
            for name, number, column in uses(tree):
                if name in known:
                    self.link_in_line(lines[number - 1], column, name, known[name])
            for name, number in definitions(tree):
                if name in unmarked:
                    unmarked.remove(name)
                    lines[number - 1].insert(1, self.soup.new_tag("span", id=f"def-{name}"))

    def link_prose(self, names: Names) -> None:
        known = names.in_prose(self.address)
        for code in self.main.select("code:not(pre *, a *, h1 *, h2 *, h3 *, dt *)"):
            named = re.fullmatch(r"(?:metriclearn\.|metric\.|model\.)?([\w.]+)(\(.*)?", code.get_text(), re.DOTALL)
            if named and named[1] in known and known[named[1]] != self.address:
                code.wrap(self.link_to(known[named[1]]))

    def hold_punctuation(self) -> None:
        """A browser may break the line after any formula, so a comma or full stop that follows goes inside it."""
        for formula in self.main.select(".math.inline"):
            following = formula.next_sibling
            if isinstance(following, NavigableString) and (marks := re.match(r"[,.;:?)]+", following)):
                formula.string = rf"{formula.get_text()}\text{{{marks[0]}}}"
                following.replace_with(following[marks.end() :])

    def allow_breaks_in_names(self) -> None:
        """In a narrow column, a long name breaks between its words."""
        for label in self.soup.select("#TOC a, .menu-text, .nav-page-text, .quarto-secondary-nav-title"):
            if label.string and len(words := re.split(r"(?<=_)(?=\w)|(?<=[a-z])(?=[A-Z])", label.string)) > 1:
                label.string = words[0]
                for word in words[1:]:
                    label.extend([self.soup.new_tag("wbr"), word])

    def add_contents(self) -> None:
        """Quarto hides its contents on a narrow screen."""
        if (sections := self.soup.select_one("#TOC > ul")) is None:
            return
        sections = copy.copy(sections)
        for tag in [sections, *sections.find_all()]:
            if tag.name in ("a", "ul"):
                tag.attrs = {"href": tag["href"]} if tag.name == "a" else {}
        fold = fragment('<details class="contents"><summary>On this page</summary></details>')
        fold.details.append(sections)
        self.main.header.insert_after(fold)

    def fold_by_buttons(self) -> None:
        """Quarto folds the sidebar by links with no address, which the keyboard cannot reach."""
        for toggle in self.soup.select("a.sidebar-item-toggle"):
            label = toggle.find_previous_sibling("a").extract()
            toggle.insert(0, label.span)
            toggle.name = "button"
            toggle.i["aria-hidden"] = "true"
            toggle["aria-controls"] = toggle["data-bs-target"][1:]
            del toggle["role"], toggle["aria-label"]
        self.soup.body.insert(0, fragment(f'<a class="skip" href="#{self.main["id"]}">Skip to the text</a>'))

    def add_search(self) -> None:
        button = '<button class="search" aria-label="Search"><i class="bi bi-search"></i><span>Search</span></button>'
        self.soup.select_one(".sidebar-menu-container").insert_before(fragment(button))
        self.soup.select_one(".quarto-secondary-nav > div").append(fragment(button))
        self.soup.body.append(self.soup.new_tag("script", type="module", src=self.link_to("search.js")["href"]))

    def offer(self, notebook: str) -> None:
        link = self.soup.new_tag("a", attrs={"href": notebook, "download": notebook, "class": "download"})
        link.string = "Download this notebook"
        self.main.header.append(link)


def finish(site: Path, path: Path, names: Names) -> BeautifulSoup:
    page = Page((site / path).read_text(encoding="utf-8"), path.as_posix())
    page.link_code(names)
    page.link_prose(names)
    page.hold_punctuation()
    page.allow_breaks_in_names()
    page.add_contents()
    page.fold_by_buttons()
    page.add_search()
    if (notebook := site / path.with_suffix(".ipynb")).exists():
        page.offer(notebook.name)
    (site / path).write_text(str(page.soup), encoding="utf-8")
    return page.soup
