"""A copy of each notebook that runs on its own, in any folder."""

import ast
import posixpath
import re
import sys
from pathlib import Path

import nbformat

RECORDED = re.compile(r'Path\("([./]+benchmarks/results/(\w+)\.json)"\)\.read_text\(\)')
TO_ANOTHER_PAGE = re.compile(r"\[([^\[\]]+)\]\(([\w./]+)\.(?:ipynb|qmd)(?:#[^)]*)?\)")
COMES_WITH_THE_PACKAGE = {
    *sys.stdlib_module_names,
    *("metriclearn", "numpy", "scipy", "sklearn", "numba", "threadpoolctl", "joblib", "psutil", "tqdm", "matplotlib"),
    *("seaborn", "pandas", "narwhals", "cycler", "IPython"),
}


def what_it_needs(code: list[str]) -> str:
    nodes = [node for source in code for node in ast.walk(ast.parse(source))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    others = {module.partition(".")[0] for module in modules} - COMES_WITH_THE_PACKAGE
    target = '".[dev]"' if others or any("PrivateSketch(" in source for source in code) else "."
    return f"To run this, install metriclearn from a clone: `pip install {target}`."


def without_links(text: str, folder: str) -> str:
    """The other pages do not come along, so a link to one says which it is."""
    return TO_ANOTHER_PAGE.sub(lambda link: f"{link[1]} (page `{posixpath.normpath(f'{folder}/{link[2]}')}`)", text)


def write_download(source_folder: Path, name: Path, site: Path) -> None:
    path = source_folder / name
    notebook = nbformat.read(path, as_version=4)
    is_tutorial = path.parent.name == "tutorials"  # it says what it needs
    hides_only_checks = is_tutorial or path.parent.name == "guide"  # and our style
    left_out = ("#| default_exp", "#| hide") if hides_only_checks else "#| default_exp"
    title, *cells = [cell for cell in notebook.cells if not cell.source.startswith(left_out)]
    code = [cell for cell in cells if cell.cell_type == "code"]
    needs = [] if is_tutorial else [nbformat.v4.new_markdown_cell(what_it_needs([cell.source for cell in code]))]

    recorded = dict(found for cell in code for found in RECORDED.findall(cell.source))
    for file, suite in recorded.items():
        text = (path.parent / file).read_text(encoding="utf-8")
        source = f"# The recorded measurements\n{suite}_json = r'''{text}'''"
        needs.append(nbformat.v4.new_code_cell(source, metadata={"jupyter": {"source_hidden": True}}))
    for cell in code:
        cell.source = re.sub(r"^#\| .*\n", "", RECORDED.sub(r"\2_json", cell.source), flags=re.MULTILINE)

    notebook.cells = [title, *needs, *cells]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = without_links(cell.source, name.parent.as_posix())
    nbformat.write(notebook, site / name)
