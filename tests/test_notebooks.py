"""Each notebook, run once from top to bottom as a reader would, with its exported cells read from the package's files."""

import ast
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

import metriclearn

NBS = Path(__file__).parents[1] / "nbs"
NOTEBOOKS = sorted([*NBS.glob("*.ipynb"), *NBS.glob("[!.]*/*.ipynb")])
# They download a model, so tests/site runs them.
NEED_A_MODEL = [NBS / "tutorials/embeddings.ipynb", NBS / "tutorials/retrieval.ipynb"]


def exported_cells(path):
    """The code of each cell of a module by its id, at its own line numbers so that tracebacks and coverage are right."""
    text = path.read_text(encoding="utf-8")
    return {
        cell[1]: compile("\n" * text.count("\n", 0, cell.start()) + cell[0], path, "exec")
        for cell in re.finditer(r"^# %% \S+ipynb #(\S+)\n.*?(?=^# %% |\Z)", text, flags=re.MULTILINE | re.DOTALL)
    }


def run_and_show(source, name, namespace):
    """As Jupyter does, show the value of a last expression."""
    tree = ast.parse(source)
    last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(tree, name, "exec"), namespace)
    shown = eval(compile(ast.fix_missing_locations(ast.Expression(last)), name, "eval"), namespace)
    for method in ("__repr__", "_repr_html_", "_repr_mimebundle_"):
        getattr(shown, method, lambda: None)()


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize(
    "path", [path for path in NOTEBOOKS if path not in NEED_A_MODEL], ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_notebook_runs_and_its_checks_hold(path, monkeypatch, tmp_path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    namespace, exported = {"__name__": "__main__"}, {}
    module = re.search(r"^#\| default_exp ([a-z]\S+)", "\n".join(cell.source for cell in cells), flags=re.MULTILINE)
    monkeypatch.chdir(tmp_path if module else path.parent)
    if module:
        exported = exported_cells(Path(metriclearn.__file__).parent / f"{module[1].replace('.', '/')}.py")
        assert exported.keys() == {cell.id for cell in cells if re.search(r"^#\| exports?$", cell.source, re.MULTILINE)}
        namespace["__package__"] = f"metriclearn.{module[1]}".rpartition(".")[0]
        checks = "\n".join(cell.source for cell in cells if cell.id not in exported)
        assert re.search(r"assert|pytest\.(raises|warns)", checks), "the notebook checks nothing"
    with plt.rc_context():
        for number, cell in enumerate(cells):
            if "#| eval: false" in cell.source:
                continue
            if cell.id in exported:
                exec(exported[cell.id], namespace)
            else:
                run_and_show(cell.source, f"{path.name}, code cell {number}", namespace)
    plt.close("all")


def test_no_page_shows_a_warning_or_an_error():
    for path in NOTEBOOKS:
        outputs = [output for cell in nbformat.read(path, as_version=4).cells for output in cell.get("outputs", [])]
        assert not [output for output in outputs if output.get("name") == "stderr" or "traceback" in output], path
