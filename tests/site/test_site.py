"""Every page, at the widths of a laptop and a phone, and the jobs that people come to do."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlparse

import nbformat
import pytest
from built import NOTEBOOKS, PAGES, PHONE, SITE
from playwright.sync_api import expect

MISFITS = Path(__file__).with_name("misfits.js").read_text(encoding="utf-8")
PROSE = """() => {
    const copy = document.querySelector('main').cloneNode(true);
    copy.querySelectorAll('pre, code, .katex').forEach(node => node.remove());
    return copy.textContent;
}"""


@cache
def anchors_in(path):
    return set(re.findall(r' id="([^"]+)"', path.read_text(encoding="utf-8")))


@pytest.mark.parametrize("name", PAGES)
def test_page(name, page, address):
    assert page.goto(address + name).ok
    assert page.locator("#quarto-sidebar a.active").count() == 1, "the page is not in the sidebar"
    assert not page.locator(".katex-error, .math:not(:has(.katex))").all_text_contents()
    assert not re.findall(r".{0,30}(?:\$|\\[a-z]{2,}).{0,30}", page.evaluate(PROSE)), "raw TeX"
    assert not page.locator(".cell-output-stderr, .cell-output-error").all_text_contents()
    assert not page.evaluate(
        "[...document.images].filter(image => !image.naturalWidth || !image.alt).map(image => image.src)"
    )
    for link in page.evaluate("[...document.querySelectorAll('a[href]:not([download])')].map(link => link.href)"):
        if link.startswith(address):
            parts = urlparse(link)
            target = SITE / re.sub("/$", "/index.html", parts.path)[1:]
            assert target.suffix == ".html", link
            assert target.exists(), link
            assert not parts.fragment or unquote(parts.fragment) in anchors_in(target), link

    if (notebook := name.replace(".html", ".ipynb")) in NOTEBOOKS:
        link = page.get_by_role("link", name="Download this notebook").evaluate("link => link.href")
        assert link == address + notebook
        nbformat.validate(nbformat.reads(page.request.get(link).text(), as_version=4))

    page.evaluate("document.fonts.ready")
    on_a_laptop = page.evaluate(MISFITS)
    page.set_viewport_size(PHONE)
    misfits = [*(f"laptop: {each}" for each in on_a_laptop), *(f"phone: {each}" for each in page.evaluate(MISFITS))]
    assert not misfits, "\n".join(misfits)
    if page.locator("#TOC a").count():
        assert page.locator("details.contents a:visible").count() == page.locator("#TOC a").count()


@pytest.mark.parametrize(
    ("style", "complaint"),
    [
        (".katex { font-size: 3em !important }", "formula overflows"),
        ("main div.sourceCode { background: none !important }", "DIV is clipped"),
    ],
)
def test_a_misfit_would_be_noticed(style, complaint, page, address):
    page.set_viewport_size(PHONE)
    page.goto(address + "course/04_lmnn.html")
    page.add_style_tag(content=style)
    assert any(found.startswith(complaint) for found in page.evaluate(MISFITS))


def test_an_equation_number_over_its_formula_would_be_noticed(page, address):
    page.set_viewport_size(PHONE)
    page.goto(address + "course/04_lmnn.html")
    render = "(node, tex) => katex.render(tex, node, {displayMode: true})"
    page.locator(".math.display").first.evaluate(render, r"{a + b + c + d + e + f + g + h + i + j + k} \tag{12}")
    assert any(found.startswith("number collides") for found in page.evaluate(MISFITS))


def test_a_name_leads_to_its_definition(page, address):
    page.goto(address + "course/04_lmnn.html")
    page.locator("pre a.name:visible", has_text=re.compile("^spectrum$")).first.click()
    expect(page.locator("pre span:has(> :target)")).to_contain_text("def spectrum(")

    page.goto(address + "tutorials/tables.html")
    page.locator("p a.name", has_text="AutoMetric").first.click()
    expect(page.locator("h1.title")).to_have_text("AutoMetric")

    page.goto(address + "reference/Sketch.html")
    page.locator("a.source").first.click()
    expect(page.locator("pre span:has(> :target)")).to_contain_text("class Sketch")
    expect(page.locator("pre span:has(> :target)")).to_be_in_viewport()


def test_a_tap_enlarges_a_figure(page, address):
    page.set_viewport_size(PHONE)
    page.goto(address + "course/04_lmnn.html")
    figure, enlarged = page.locator("main img").first, page.locator("dialog img")
    figure.click()
    assert enlarged.bounding_box()["width"] > 1.8 * figure.bounding_box()["width"]
    page.get_by_role("button", name="Close").click()
    expect(enlarged).to_be_hidden()

    page.locator("main img").first.press("Enter")
    expect(enlarged).to_be_visible()
    page.keyboard.press("Enter")
    expect(enlarged).to_be_hidden()


def test_a_block_to_copy_holds_one_command(page, address):
    for name in ("index.html", "contributing.html"):
        page.goto(address + name)
        commands = page.locator("pre.sh").all_inner_texts()
        assert commands
        assert not [command for command in commands if "\n" in command.strip()]


LECTURES = [name for name in PAGES if re.match(r"course/0[1-7]", name)]


@pytest.mark.parametrize("name", LECTURES)
def test_a_lecture_plays_and_keeps_its_solutions_folded(name, page, address):
    page.goto(address + name)
    player = page.locator(".player").first
    picture, caption = player.locator("img").first, player.locator("output")
    first_picture, first_caption = picture.get_attribute("src"), caption.text_content()
    player.get_by_role("slider").press("End")
    expect(picture).not_to_have_attribute("src", first_picture)
    expect(caption).not_to_have_text(first_caption)
    player.get_by_role("slider").press("Home")
    player.get_by_role("button", name="Play").click()
    expect(caption).not_to_have_text(first_caption)
    player.get_by_role("button", name="Pause").click()
    expect(player.get_by_role("button")).to_have_text("Play")

    solutions = page.locator("#exercises details").all()
    assert len(solutions) >= 3
    for solution in solutions:
        expect(solution.locator("pre.sourceCode")).to_be_hidden()
        solution.locator("summary").click()
        expect(solution.locator("pre.sourceCode")).to_be_visible()


@pytest.mark.parametrize("name", LECTURES)
def test_a_player_stacks_on_a_phone_and_can_be_read(name, page, address):
    page.goto(address + name)
    panels = page.locator(".player").first.locator("img").all()
    assert len(panels) > 1
    assert len({panel.bounding_box()["y"] for panel in panels}) == 1
    page.set_viewport_size(PHONE)
    assert page.locator(".player").first.bounding_box()["height"] <= PHONE["height"]
    boxes = [panel.bounding_box() for panel in panels]
    assert len({box["y"] for box in boxes}) == len(panels)
    for panel, box in zip(panels, boxes, strict=True):
        assert box["x"] + box["width"] <= PHONE["width"]
        assert box["width"] / panel.evaluate("image => image.naturalWidth") >= 0.8  # so 10 points are 10 pixels or more
        panel.evaluate("image => image.scrollIntoView({block: 'center', behavior: 'instant'})")
        expect(panel).to_be_in_viewport(ratio=0.99)
        expect(page.get_by_role("slider").first).to_be_in_viewport()
