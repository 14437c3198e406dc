"""Write, or check, the files that come from the notebooks: the package and the README."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[1]


def readme() -> str:
    """The home page as Markdown: its text, the code that it shows, and what that code printed."""
    parts = ["<!-- Generated from nbs/index.ipynb by `make export`. Edit that notebook. -->"]
    for cell in nbformat.read(ROOT / "nbs/index.ipynb", as_version=4).cells:
        if cell.cell_type == "markdown":
            parts.append(cell.source)
        elif "#| hide" not in cell.source:
            parts.append(f"```python\n{cell.source}\n```")
            parts += [f"```text\n{output.text.rstrip()}\n```" for output in cell.outputs if "text" in output]
    return "\n\n".join(parts) + "\n"


def modules(root: Path) -> dict[Path, bytes]:
    return {path.relative_to(root): path.read_bytes() for path in root.glob("metriclearn/**/*.py")}


def generated() -> dict[Path, bytes]:
    """Exported into an empty folder, so that the module of a deleted notebook does not linger."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "nbs", Path(folder) / "nbs")
        shutil.copy(ROOT / "settings.ini", folder)
        subprocess.run([Path(sys.executable).with_name("nbdev_export")], cwd=folder, check=True)
        return {**modules(Path(folder)), Path("README.md"): readme().encode()}


def main(action: str) -> None:
    wanted, present = generated(), {**modules(ROOT), Path("README.md"): (ROOT / "README.md").read_bytes()}
    stale = sorted(path for path in wanted.keys() | present.keys() if wanted.get(path) != present.get(path))
    if action == "check" and stale:
        sys.exit(f"These do not match the notebooks; run `make export`: {', '.join(map(str, stale))}")
    for path in stale:
        if path in wanted:
            (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
            (ROOT / path).write_bytes(wanted[path])
        else:
            (ROOT / path).unlink()
    print(f"{len(wanted)} generated files match the notebooks.")


if __name__ == "__main__":
    main(sys.argv[1])
