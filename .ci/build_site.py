"""Build the site into _docs/ from the notebooks' stored outputs."""

import json
import shutil
import subprocess
from pathlib import Path

from website.downloads import write_download
from website.finishing import finish
from website.names import Names
from website.pages import as_page
from website.programs import quarto, scripts
from website.reference import write_reference
from website.search import definition_entries, reference_entries, sections_of

ROOT = Path(__file__).parents[1]
NBS, SOURCE, SITE = ROOT / "nbs", ROOT / "_proc", ROOT / "_docs"


def main() -> None:
    for folder in (SOURCE, SITE):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(NBS, SOURCE, ignore=shutil.ignore_patterns(".*", "api.ipynb"))
    for name, folder in scripts().items():
        shutil.copytree(
            folder, SOURCE / name, ignore=shutil.ignore_patterns("contrib", "*.md", "*.mjs", "*.ttf", "*.ts")
        )
    notebooks = [path.relative_to(SOURCE) for path in sorted(SOURCE.rglob("*.ipynb"))]
    names = Names(NBS, notebooks)
    for notebook in notebooks:
        as_page(
            SOURCE / notebook, fold=notebook.parts[0] not in ("guide", "tutorials", "index.ipynb", "contributing.ipynb")
        )
    write_reference(SOURCE / "reference", names)

    subprocess.run([*quarto(), "render", str(SOURCE), "--no-execute", "--log-level", "warning"], check=True)
    shutil.move(SOURCE / "_site", SITE)

    for notebook in notebooks:
        write_download(NBS, notebook, SITE)
    entries = [*reference_entries(), *definition_entries(names)]
    for path in sorted(page.relative_to(SITE) for page in SITE.rglob("*.html")):
        entries += sections_of(finish(SITE, path, names), path.as_posix())
    (SITE / "search.json").write_text(json.dumps(entries), encoding="utf-8")
    print("The site is in _docs/. To read it: python3 -m http.server --directory _docs --bind 127.0.0.1")


if __name__ == "__main__":
    main()
