"""Each notebook's checks, run against the exported module in place of the notebook's own copy of the code."""

import importlib
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

NBS = Path(__file__).parents[1] / "nbs"
EXPORTS = re.compile(r'^\s*"#\| default_exp [a-z]', flags=re.MULTILINE)  # at the start of a line of a cell
NOTEBOOKS = sorted(
    path
    for path in NBS.rglob("*.ipynb")
    if ".ipynb_checkpoints" not in path.parts and EXPORTS.search(path.read_text(encoding="utf-8"))
)


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_checks_hold_for_the_exported_module(path, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    cells = [cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    (module,) = re.findall(r"^#\| default_exp (\S+)", "\n".join(cells), flags=re.MULTILINE)
    namespace = {**vars(importlib.import_module(f"metriclearn.{module}")), "__name__": "__main__"}
    checks = [cell for cell in cells if not re.search(r"^#\| export[si]?$", cell, flags=re.MULTILINE)]
    assert any(re.search(r"assert|pytest\.(raises|warns)", cell) for cell in checks), "the notebook checks nothing"
    with plt.rc_context():
        for number, cell in enumerate(checks):
            exec(compile(cell, f"{path.name}, check {number}", "exec"), namespace)
    plt.close("all")


def test_no_page_shows_a_warning_or_an_error():
    for path in [*NBS.glob("*.ipynb"), *NBS.glob("[!.]*/*.ipynb")]:
        outputs = [output for cell in nbformat.read(path, as_version=4).cells for output in cell.get("outputs", [])]
        assert not [output for output in outputs if output.get("name") == "stderr" or "traceback" in output], path
