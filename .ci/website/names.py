"""Where each name of the package is defined, and what a name means on a given page."""

import ast
import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import nbformat
from numpydoc.docscrape import NumpyDocString

import metriclearn

# There, `fit` means any estimator's, and not that of one which a check imports.
BELOW_THE_ESTIMATORS = ("core/", "geometry/", "supervision/", "solvers/", "course/09", "course/10")


def definitions(tree: ast.Module) -> Iterator[tuple[str, int]]:
    """The name and line of each function, class, method and constant."""
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node.lineno
        if isinstance(node, ast.ClassDef):
            methods = [member for member in node.body if isinstance(member, ast.FunctionDef)]
            yield from ((f"{node.name}.{method.name}", method.lineno) for method in methods)
        if isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                yield from ((name.id, node.lineno) for name in ast.walk(target) if isinstance(name, ast.Name))


def docs_of(thing: object) -> NumpyDocString:
    return NumpyDocString(inspect.getdoc(thing) or "")


def names_in(item) -> list[str]:
    return item.name.split(", ") if item.name else []


def settings_of(name: str) -> dict[str, str]:
    """The parameters and fitted attributes of a public name, with their descriptions."""
    doc = docs_of(getattr(metriclearn, name))
    return {each: " ".join(item.desc) for item in (*doc["Parameters"], *doc["Attributes"]) for each in names_in(item)}


def anchor_of(name: str, member: str) -> str:
    """A property may have the name of a parameter, which keeps the plain anchor."""
    return f"property.{member}" if member in settings_of(name) else member


def by_precedence() -> list[str]:
    """The public names, with those of `tasks/` first, and `Sketch` before `PrivateSketch`."""
    return sorted(
        metriclearn.__all__, key=lambda name: (".tasks." not in getattr(metriclearn, name).__module__, len(name))
    )


def members(name: str) -> dict[str, object]:
    """The methods and properties that a public class has from this package. Fitted attributes are in its docstring."""
    thing = getattr(metriclearn, name)
    return {
        member: value
        for member, value in (inspect.getmembers(thing) if inspect.isclass(thing) else [])
        if "_" not in (member[0], member[-1]) and not member.startswith("set_")
        if str(getattr(getattr(value, "fget", value), "__module__", "")).startswith("metriclearn")
    }


class Names:
    """All addresses are from the site's root."""

    def __init__(self, folder: Path, notebooks: list[Path]) -> None:
        self.modules: dict[str, dict[str, str]] = defaultdict(dict)
        self.exported: dict[str, dict[str, str]] = defaultdict(dict)  # the same, by page
        self._code: dict[str, list[ast.Module]] = defaultdict(list)
        for notebook in notebooks:
            self._read(folder / notebook, notebook.with_suffix(".html").as_posix())

        self.public = {name: f"reference/{name}.html" for name in metriclearn.__all__}
        for name in metriclearn.__all__:
            for member in members(name):
                self.public[f"{name}.{member}"] = f"reference/{name}.html#{anchor_of(name, member)}"

        homes = defaultdict(list)
        for defined in self.modules.values():
            for name, address in defined.items():
                homes[name].append(address)
        # In prose, a plain word such as `loss`, a private name or an entry of a file may mean something else.
        nodes = [node for trees in self._code.values() for tree in trees for node in ast.walk(tree)]
        keys = {getattr(node.slice, "value", None) for node in nodes if isinstance(node, ast.Subscript)}
        self._unmistakable = {
            name: found[0]
            for name, found in homes.items()
            if len(found) == 1 and re.search("_|[A-Z][a-z]", name) and name[0] != "_" and name not in keys
        }

    def _read(self, path: Path, page: str) -> None:
        cells = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
        for source in cells:
            self._code[page].append(tree := ast.parse(source))
            if source.startswith("#| export"):
                self.exported[page] |= {name: f"{page}#def-{name}" for name, _ in definitions(tree)}
        for source in cells:
            if source.startswith("#| default_exp"):
                self.modules[f"metriclearn.{source.split()[2]}"] = self.exported[page]

    def source_of(self, thing: object) -> str:
        thing = inspect.unwrap(getattr(thing, "fget", thing))
        module = thing.__globals__["__name__"] if inspect.isfunction(thing) else thing.__module__
        return self.modules[module][thing.__qualname__]

    def imported(self, tree: ast.Module) -> dict[str, str]:
        """A public name leads to the reference, and any other to its definition."""
        found = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                known = self.public if node.module == "metriclearn" else self.modules.get(node.module, {})
                found |= {each.asname or each.name: known[each.name] for each in node.names if each.name in known}
        return found

    def in_code(self, page: str) -> dict[str, str]:
        found = {}
        for tree in self._code[page]:
            found |= self.imported(tree)
        return found | self.exported[page]

    def in_prose(self, page: str) -> dict[str, str]:
        parameters = {node.arg for tree in self._code[page] for node in ast.walk(tree) if isinstance(node, ast.arg)}
        is_for_users = page.startswith(("guide/", "reference/", "tutorials/", "index", "limits"))
        elsewhere = self._settings_on(page) if is_for_users else self._unmistakable
        methods = {} if page.startswith(BELOW_THE_ESTIMATORS) else self._methods_on(page)
        guessed = elsewhere | methods | self.in_code(page)
        return {name: address for name, address in guessed.items() if name not in parameters} | self.public

    def _public_on(self, page: str) -> list[str]:
        used = self.in_code(page)
        return [name for name in by_precedence() if name in used or page == self.public[name]]

    def _methods_on(self, page: str) -> dict[str, str]:
        """A method's bare name leads to the reference, if the page's public classes agree on what it means."""
        meanings = defaultdict(dict)
        for name in self._public_on(page):
            for member, value in members(name).items():
                meanings[member].setdefault(self.source_of(value), self.public[f"{name}.{member}"])
        return {member: next(iter(found.values())) for member, found in meanings.items() if len(found) == 1}

    def _settings_on(self, page: str) -> dict[str, str]:
        """So does that of a parameter or an attribute, if it is no plain word and only one of them has it."""
        owners = defaultdict(list)
        for name in self._public_on(page):
            for setting in settings_of(name):
                owners[setting].append(f"{self.public[name]}#{setting}")
        return {setting: found[0] for setting, found in owners.items() if len(found) == 1 and "_" in setting}
