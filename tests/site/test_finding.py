"""Finding an answer: by the search, by the sidebar, and from a claim of the home page."""

import re

import pytest
from built import PHONE
from playwright.sync_api import expect

WIDTHS = pytest.mark.parametrize("size", [{"width": 1280, "height": 800}, PHONE], ids=["laptop", "phone"])
TERMS = {
    "missing values": "guide/missing_values.html",
    "how do I handle missing values": "guide/missing_values.html",
    "NaN": "guide/missing_values.html#nan-and-imputation",
    "imputat": "guide/missing_values.html#nan-and-imputation",
    "which algorithm should I use": "results/learners.html#which-algorithm-to-use",
    "what is metric learning": "course/00_overview.html#what-is-metric-learning",
    "data leakage": "guide/cross_validation.html#data-leakage",
    "cross-validation": "guide/cross_validation.html#cross-validation",
    "time series": "guide/cross_validation.html#time-series",
    "hyperparameter tuning": "guide/cross_validation.html#hyperparameter-tuning-with-gridsearchcv",
    "class imbalance": "guide/class_imbalance.html",
    "imbalanced data": "guide/class_imbalance.html",
    "feature importance": "guide/feature_importance.html",
    "SHAP": "guide/feature_importance.html#explaining-a-prediction-shapley-values",
    "regression": "guide/predicting.html#regression",
    "prediction interval": "guide/predicting.html#prediction-intervals",
    "categorical features": "guide/tables.html",
    "nearest neighbor search": "guide/embeddings.html#nearest-neighbour-search",
    "dimensionality reduction": "guide/embeddings.html#dimensionality-reduction",
    "get the distance matrix": "guide/embeddings.html#distance-matrix",
    "find similar customers": "guide/embeddings.html#nearest-neighbour-search",
    "fit is slow": "guide/predicting.html#if-a-fit-is-slow",
    "k-means": "guide/clustering.html#k-means-on-a-table",
    "number of clusters": "guide/clustering.html#number-of-clusters",
    "save a model": "guide/saving.html",
    "Dask": "guide/dask.html",
    "install": "index.html#install-run-and-test",
    "differential privacy": "tutorials/private.html",
    "semi-supervised": "tutorials/few_labels.html",
    "duality gap": "course/02_sdp.html#the-duality-gap",
    "impostor": "course/04_lmnn.html#targets-and-impostors",
}
NAMES = {
    "DMLEig.nu": "reference/DMLEig.html#nu",
    "DMLEig nu": "reference/DMLEig.html#nu",
    "Sketch.update": "reference/Sketch.html#update",
    "PrivateSketch.update": "reference/PrivateSketch.html#update",
    "LMNN triplet_weight": "reference/LMNN.html#fit.triplet_weight",
    "AutoMetric report_": "reference/AutoMetric.html#report_",
    "PrivateSketch epsilon": "reference/PrivateSketch.html#release.epsilon",
    "max_rows": "reference/AutoMetric.html#max_rows",
    "AutoMetric": "reference/AutoMetric.html",
    "compare": "reference/compare.html",
    "close_pairs": "geometry/scans.html#def-close_pairs",
}


def search(page, query):
    page.get_by_role("button", name="Search").click()
    page.get_by_role("textbox").fill(query)
    return page.locator("dialog.search ol a")


@pytest.mark.parametrize(("query", "target"), (TERMS | NAMES).items())
def test_the_first_hit_answers_the_question(query, target, page, address):
    page.goto(address + "limits.html")
    search(page, query).first.click()
    expect(page).to_have_url(address + target)


@WIDTHS
def test_a_search_by_keyboard(size, page, address):
    page.set_viewport_size(size)
    page.goto(address + "reference/RCA.html")
    page.keyboard.press("/")
    page.keyboard.type("mising values")
    hits = page.locator("dialog.search ol a")
    page.wait_for_function("() => document.querySelector('dialog.search a')?.href.endsWith('missing_values.html')")
    assert page.locator("dialog.search").evaluate("box => box.scrollWidth <= box.clientWidth")
    page.keyboard.press("ArrowDown")
    expect(hits.first).to_be_focused()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("h1.title")).to_have_text("Missing values")


def test_internals_rank_last(page, address):
    page.goto(address)
    hits = search(page, "Lanczos")
    expect(hits.first).to_be_visible()
    are_internal = [place.startswith("Internals") for place in hits.locator("small").all_inner_texts()]
    assert are_internal == sorted(are_internal)
    assert set(are_internal) == {False, True}


def test_a_search_that_finds_nothing_says_so(page, address):
    page.goto(address)
    search(page, "qqqqzzzz")
    expect(page.get_by_role("status")).to_have_text("Nothing found.")


def tab_to(page, text):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("(document.activeElement.ariaLabel ?? document.activeElement.innerText).trim()") == text:
            return
    pytest.fail(f"The keyboard does not reach {text!r}.")


@WIDTHS
def test_the_sidebar_leads_to_missing_values_by_keyboard(size, page, address):
    page.set_viewport_size(size)
    page.goto(address)
    if size == PHONE:
        tab_to(page, "Toggle sidebar navigation")
        page.keyboard.press("Enter")
    sections = page.locator("#quarto-sidebar button.sidebar-item-toggle:visible")
    expect(sections).to_have_text(["Guide", "Tutorials", "Course", "Reference", "Results", "Internals"])
    expect(page.locator(".collapsing")).to_have_count(0)
    tab_to(page, "Guide")
    page.keyboard.press("Enter")
    expect(sections.first).to_have_attribute("aria-expanded", "true")
    expect(page.locator(".collapsing")).to_have_count(0)
    tab_to(page, "Missing values")
    page.keyboard.press("Enter")
    expect(page.locator("h1.title")).to_have_text("Missing values")


def test_a_phones_menu_fits_with_every_section_open(page, address):
    page.set_viewport_size(PHONE)
    page.goto(address + "solvers/lmnn.html")
    page.get_by_role("button", name="Toggle sidebar navigation").click()
    expect(page.locator(".collapsing")).to_have_count(0)
    menu = page.locator("#quarto-sidebar")
    menu.locator("ul").evaluate_all("lists => lists.forEach(list => list.classList.add('show'))")
    box = menu.bounding_box()
    assert box["x"] + box["width"] <= PHONE["width"]
    assert menu.evaluate("menu => menu.scrollWidth <= menu.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    last = menu.locator("a").last
    last.scroll_into_view_if_needed()
    expect(last).to_be_in_viewport()


def test_the_limits_take_one_screen(page, address):
    page.goto(address + "limits.html")
    box = page.locator("main").bounding_box()
    assert box["y"] + box["height"] <= page.viewport_size["height"]


def test_each_claim_of_the_home_page_leads_to_its_table(page, address):
    page.goto(address)
    claims = page.locator(":is(#how-good, #how-fast) li").all()
    links = [claim.locator("a:not(.name)").evaluate("link => link.href") for claim in claims]
    assert len(links) > 5
    for link in links:
        page.goto(link)
        assert re.search(r"/results/\w+\.html#.", link)
        expect(page.locator("section:target table.dataframe").first).to_be_visible()
