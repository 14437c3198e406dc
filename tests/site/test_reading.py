"""What a reader is told without leaving the page: the learners' pages, the tutorials and the guide."""

import re

import matplotlib.pyplot as plt
import pytest
from bs4 import BeautifulSoup
from built import PAGES, SITE

import metriclearn

PAGE_OF = {
    name: f"metric/{module.rpartition('.')[2]}.html"
    for name in metriclearn.__all__
    if (module := getattr(metriclearn, name).__module__).startswith("metriclearn.metric.")
}


def main_of(name):
    return BeautifulSoup((SITE / name).read_text(encoding="utf-8"), "html.parser").main


@pytest.mark.parametrize("name", PAGE_OF.values())
def test_a_learners_page_opens_with_when_to_choose_it(name):
    main = main_of(name)
    use, instead = main.find_all("p", recursive=False)[:2]
    assert use.get_text().startswith("Use it for")
    assert instead.get_text().startswith("Take another")
    assert instead.select("a")
    assert main.select(".math.display")


@pytest.mark.parametrize(("name", "formula"), [("NCA", r"p_{ij} = \frac"), ("ITML", r"\log\det")])
def test_a_learners_page_has_its_own_formula(name, formula):
    assert any(formula in each.get_text() for each in main_of(PAGE_OF[name]).select(".math.display"))


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("tutorials/")])
def test_a_tutorial_links_each_learner_that_its_outputs_name(name):
    main = main_of(name)
    shown = " ".join(output.get_text(" ") for output in main.select(".cell-output"))
    linked = {link["href"].removeprefix("../").partition("#")[0] for link in main.select(":is(p, li, td) a")}
    assert not [each for each, page in PAGE_OF.items() if re.search(rf"\b{each}\b", shown) and page not in linked]


def test_the_tutorial_on_privacy_explains_both_parameters():
    paragraphs = main_of("tutorials/private.html").select("#choose-epsilon-and-delta :is(p, li)")
    assert all(any(symbol in each.get_text() for each in paragraphs) for symbol in (r"\varepsilon", r"\delta"))


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("guide/")])
def test_a_page_of_the_guide_is_short_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    main = main_of(name)
    assert sum(len(each.get_text().split()) for each in main.select("p, td")) < 550
    assert main.select(".cell-output")
    exec("\n".join(block.get_text() for block in main.select(".cell pre.python")).replace("plt.show()", ""), {})
    plt.close("all")
